import signal

import psutil
import pytest

from tests.support.checkouts import by_eval, statuses
from tests.support.declarations import artf, command, signoff
from tests.support.holds import is_running
from tests.support.servers import eventually
from tests.support.workbench import DAY, Workbench

RECOVERY_SECONDS = 30


@pytest.fixture
def serving(own_server, tmp_path):
    def serve(*options):
        return Workbench(own_server.start("--slots", "6", *options), tmp_path / "checkout")

    return serve


def kill_worker(server):
    server.worker().kill()


def kill_server(server):
    server.stop(signal.SIGKILL)
    server.start("--slots", "6")


def kill_all_but_commands(server):
    """Nothing is left to end the commands, so the restart has to find them."""
    worker = server.worker()
    doomed = [psutil.Process(server.process.pid), worker, *worker.children()]
    for how in (signal.SIGSTOP, signal.SIGKILL):
        for process in doomed:
            process.send_signal(how)
    server.process.wait()
    server.start("--slots", "6")


@pytest.mark.parametrize("crash", [kill_worker, kill_server, kill_all_but_commands])
def test_a_restart_finishes_open_runs_keeps_receipts_and_leaves_no_orphan(serving, holds, crash):
    bench = serving()
    bench.limits(signoff_idle_grace_seconds=DAY)
    bench.reviewer = bench.server.api(bench.server.signers(1)[0])
    bench.declare("done", check=holds.command("done"), sign=signoff())
    bench.declare("busy", check=holds.command("busy", needs=["done"]))
    bench.declare("next", check=holds.command("next", needs=["busy"]))
    holds.release("done", "next")
    run = bench.submit()
    orphan = holds.await_start("busy")
    before = bench.until(run, {"busy/check": "RUNNING", "done/sign": "DEFERRED"})
    bench.act("claim", before, "done/sign").raise_for_status()
    receipts = bench.receipts()

    crash(bench.server)

    eventually(lambda: holds.started.count("busy") == 2, RECOVERY_SECONDS)
    assert not is_running(orphan)
    assert bench.receipts() == receipts
    [waiting] = bench.waiting()
    assert waiting["execution"] == by_eval(before)["done/sign"]["execution"]
    assert waiting["claimed_by"] == "reviewer0"
    holds.release("busy")
    bench.sign(before, "done/sign")
    ended = bench.ended(run)
    assert (ended["status"], ended["executions_started"]) == ("GREEN", 4)
    assert holds.started == ["done", "busy", "busy", "next"]


def test_work_that_kills_its_worker_three_times_is_given_up_and_spares_others(serving, holds):
    bench = serving()
    evals = {"fatal": holds.command("fatal"), "after": command("true")}
    bench.write({"index.artf": artf("app", evals)})
    run = bench.submit()

    for times in (1, 2, 3):
        holds.await_start("fatal", times)
        kill_worker(bench.server)

    ended = bench.ended(run)
    assert (ended["status"], statuses(ended)["app/after"]) == ("ERROR", "GREEN")
    assert by_eval(ended)["app/fatal"]["error_code"] == "OWNER_DIED"
    assert holds.started == ["fatal"] * 3
    assert [receipt["eval"] for receipt in bench.receipts()] == ["app/after"]


def test_work_that_kills_its_worker_in_a_burst_is_found_out(serving, holds):
    bench = serving()
    evals = {f"e{number:03}": command("echo", str(number)) for number in range(300)}
    evals["e250"] = holds.command("fatal")
    bench.write({"index.artf": artf("app", evals)})
    run = bench.submit()

    deaths = []

    def has_ended():
        if len(holds.started) > len(deaths):
            deaths.append(kill_worker(bench.server))
        return bench.show(run)["status"] != "RUNNING"

    eventually(has_ended, 3 * RECOVERY_SECONDS)
    ended = bench.ended(run)
    failed = {each["eval"]: each["error_code"] for each in ended["requests"] if each["error_code"]}
    assert failed == {"app/e250": "OWNER_DIED"}
    assert bench.call("GET", f"projects/{bench.project}/receipts")["count"] == 299


def test_a_fingerprint_script_that_was_running_in_a_crash_is_run_again(serving, holds):
    bench = serving()
    script = {"command": "sh", "args": ["-c", '"$@" >&2 && echo v1', "sh", *holds.argv("script")]}
    evals = {"check": command("true")}
    bench.write({"index.artf": artf("app", evals, fingerprint={"script": script})})
    run = bench.submit()
    orphan = holds.await_start("script")

    kill_worker(bench.server)

    eventually(lambda: holds.started.count("script") == 2, RECOVERY_SECONDS)
    assert not is_running(orphan)
    holds.release("script")
    assert bench.ended(run)["status"] == "GREEN"


def test_workers_share_a_run_and_the_result_of_a_lost_lease_is_ignored(serving, holds):
    bench = serving("--no-worker")
    bench.write({"index.artf": artf("app", {name: holds.command(name) for name in "ab"})})
    run = bench.submit()
    assert bench.show(run)["requests"][0]["reason"] == "Waiting for a worker. None is running."
    leader = bench.server.spawn("worker", "--slots", "1")
    first_try = holds.await_start("a")
    bench.server.spawn("worker", "--slots", "1")
    holds.await_start("b")
    holds.release("b")
    bench.until(run, {"app/b": "GREEN"})

    # The leader hangs, with a GREEN on its way that it cannot store.
    bench.server.suspend(leader)
    holds.release("a")
    eventually(lambda: not is_running(first_try))
    holds.hold_again("a")
    eventually(lambda: holds.started.count("a") == 2, RECOVERY_SECONDS)
    leader.send_signal(signal.SIGCONT)
    bench.server.await_output("join anew")
    assert statuses(bench.show(run))["app/a"] == "RUNNING"

    holds.release("a", code=1)
    assert bench.ended(run)["status"] == "RED"
    assert [(each["eval"], each["verdict"]) for each in bench.receipts()] == [
        ("app/a", "RED"),
        ("app/b", "GREEN"),
    ]


def test_a_planned_stop_ends_commands_and_is_no_death(serving, holds):
    bench = serving()
    bench.write({"index.artf": artf("app", {"check": holds.command("app")})})
    run = bench.submit()

    for times in (1, 2):
        holds.await_start("app", times)
        kill_worker(bench.server)
    pid = holds.await_start("app", 3)
    assert bench.server.stop() == 0
    assert not is_running(pid)

    holds.release("app")
    bench.server.start()
    assert bench.ended(run)["status"] == "GREEN"
