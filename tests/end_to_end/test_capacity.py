from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from tests.support.checkouts import by_eval, statuses
from tests.support.declarations import artf, command, signoff
from tests.support.engine import tar_of
from tests.support.holds import is_running
from tests.support.servers import eventually
from tests.support.workbench import Workbench

CROWD = 20


def all_at_once(action, items):
    start = Barrier(len(items))

    def act(item):
        start.wait()
        return action(item)

    with ThreadPoolExecutor(len(items)) as threads:
        return list(threads.map(act, items))


def upload(bench, files):
    response = bench.api.post(f"projects/{bench.project}/snapshots", content=tar_of(files))
    return response.raise_for_status().json()["snapshot"]


def start(bench, snapshot, **options):
    return bench.call("POST", f"projects/{bench.project}/runs", snapshot=snapshot, **options)["run"]


def test_twenty_people_claiming_at_once_produce_one_claimant(bench):
    bench.declare("notes", sign=signoff())
    request = by_eval(bench.verified())["notes/sign"]["id"]
    people = [bench.server.api(token) for token in bench.server.signers(CROWD)]

    answers = all_at_once(lambda person: person.post(f"requests/{request}/claim"), people)

    codes = [answer.status_code for answer in answers]
    assert sorted(codes) == [200] + [409] * (CROWD - 1)
    assert [each["claimed_by"] for each in bench.waiting()] == [f"reviewer{codes.index(200)}"]


def test_twenty_submissions_at_once_produce_one_receipt(bench):
    bench.declare("notes", sign=signoff())
    run = bench.verified()
    bench.act("claim", run, "notes/sign").raise_for_status()

    answers = all_at_once(
        lambda verdict: bench.act("submit", run, "notes/sign", verdict=verdict),
        ["GREEN", "RED"] * (CROWD // 2),
    )

    accepted = [answer.json()["status"] for answer in answers if answer.status_code != 409]
    [receipt] = bench.receipts()
    assert accepted == [receipt["verdict"]] * (CROWD // 2)


def test_twenty_identical_runs_at_once_execute_each_eval_once(bench, holds):
    names = [f"part{number}" for number in range(8)]
    files = {
        f"{name}/index.artf": artf(name, {"check": holds.command(name, needs=names[: at // 2])})
        for at, name in enumerate(names)
    }
    snapshot = upload(bench, files | {"notes/index.artf": artf("notes", {"sign": signoff()})})
    holds.release(*names)

    runs = all_at_once(lambda lane: start(bench, snapshot, lane=f"lane{lane}"), range(CROWD))

    ended = [bench.ended(run) for run in runs]
    assert {run["status"] for run in ended} == {"YELLOW"}
    assert sorted(holds.started) == names
    assert sum(run["executions_started"] for run in ended) == len(bench.receipts()) == len(names)
    assert len(bench.waiting()) == 1


def test_one_request_key_sent_twenty_times_at_once_makes_one_run(bench):
    snapshot = upload(bench, {"index.artf": artf("app", {"check": command("true")})})

    runs = all_at_once(
        lambda jobs: start(bench, snapshot, request_key="build-7", lane="main", jobs=jobs),
        range(1, CROWD + 1),
    )

    assert len(set(runs)) == bench.call("GET", f"projects/{bench.project}/runs")["count"] == 1


def test_a_joined_execution_goes_on_when_the_run_that_owns_it_is_cancelled(bench, holds):
    snapshot = upload(bench, {"index.artf": artf("app", {"check": holds.command("app")})})
    owner = start(bench, snapshot)
    pid = holds.await_start("app")
    joined = start(bench, snapshot)
    request = eventually(lambda: (each := bench.show(joined)["requests"][0])["execution"] and each)
    assert (request["status"], owner in request["reason"]) == ("QUEUED", True)

    bench.call("POST", f"runs/{owner}/cancel")
    assert bench.ended(owner)["status"] == "ERROR"
    assert is_running(pid)

    holds.release("app")
    ended = bench.ended(joined)
    assert (ended["status"], ended["executions_started"], holds.started) == ("GREEN", 0, ["app"])


def test_cancelling_the_only_run_that_wants_a_command_kills_it(bench, holds):
    run = start(bench, upload(bench, {"index.artf": artf("app", {"check": holds.command("app")})}))
    pid = holds.await_start("app")

    bench.call("POST", f"runs/{run}/cancel")

    assert bench.ended(run)["requests"][0]["error_code"] == "CANCELLED"
    assert not is_running(pid)
    assert bench.receipts() == []


def test_a_queued_request_says_what_it_waits_for(bench, holds):
    def queued_reasons(name, count, running, mutex=(), **options):
        evals = {f"e{at}": holds.command(f"{name}{at}", mutex=mutex) for at in range(count)}
        run = start(bench, upload(bench, {"index.artf": artf(name, evals)}), **options)
        shown = bench.until(run, {f"{name}/e{at}": "RUNNING" for at in range(running)})
        return {each["reason"] for each in shown["requests"] if each["status"] == "QUEUED"}

    assert queued_reasons("db", 2, 1, ["db"]) == {"Waiting for the mutex db, which db/e0 holds."}
    assert queued_reasons("few", 3, 2, jobs=2) == {"Waiting for a job: --jobs is 2."}
    assert queued_reasons("many", 5, 3) == {"Waiting for a slot."}


def test_a_small_run_and_its_scripts_are_not_starved_by_a_huge_one(bench, holds):
    evals = {f"e{at:03}": holds.command(f"huge{at}") for at in range(200)}
    huge = start(bench, upload(bench, {"index.artf": artf("huge", evals)}))
    eventually(lambda: len(holds.started) == 6)

    bench.declare("small", check=command("true"))
    small = bench.submit()
    # Its fingerprint script runs, though no slot is free.
    eventually(lambda: bench.show(small)["requests"][0]["reason"] == "Waiting for a slot.")
    holds.release("huge0")

    assert bench.ended(small)["status"] == "GREEN"
    assert list(statuses(bench.show(huge)).values()).count("GREEN") == 1
    bench.call("POST", f"runs/{huge}/cancel")


def test_one_projects_slow_scripts_hold_up_no_other_project(bench, holds):
    script = {"command": holds.argv("script")[0], "args": holds.argv("script")[1:]}
    evals = {"check": command("true")}
    slow = upload(bench, {"index.artf": artf("app", evals, fingerprint={"script": script})})
    for _ in range(10):
        start(bench, slow)
    holds.await_start("script", times=8)

    elsewhere = Workbench(bench.server, bench.folder)
    elsewhere.declare("app", **evals)

    assert elsewhere.verified()["status"] == "GREEN"


def test_a_spent_budget_leaves_the_run_incomplete(bench):
    bench.declare("app", **{name: command("echo", name) for name in "abc"})

    ended = bench.json("verify", "--all", "--wait", "--max-executions", "2", exits=4)

    assert list(statuses(ended).values()) == ["GREEN", "GREEN", "BUDGET_EXHAUSTED"]
    assert ended["executions_started"] == 2
