"""Two Daphnes and three workers that share nothing but PostgreSQL. Starting them is slow, so one
test takes them through everything."""

import signal
import sys
import threading
from contextlib import closing

import psycopg
import pytest

from tests.support.checkouts import by_eval, statuses
from tests.support.cluster import Cluster
from tests.support.declarations import artf, review, signoff
from tests.support.holds import is_running
from tests.support.models import KEY, FakeProvider, verdict
from tests.support.postgres import Postgres, programs
from tests.support.servers import PATIENCE, eventually
from tests.support.workbench import Workbench

AN_HOUR_AHEAD = """
import runpy, time
true = time.time
time.time, time.time_ns = lambda: true() + 3600, lambda: int((true() + 3600) * 1e9)
runpy.run_module("artifactize", run_name="__main__")
"""


@pytest.fixture
def cluster(tmp_path):
    if not programs():
        pytest.skip("PostgreSQL is not installed.")
    with closing(Cluster(tmp_path, postgres=Postgres(), env={"FAKE_KEY": KEY})) as hosts:
        hosts.add_web()
        hosts.workers.append(hasty := hosts.host("hasty"))
        hasty.program = [sys.executable, "-c", AN_HOUR_AHEAD]
        hasty.launch("worker", "--slots", "1")
        hosts.add_web()
        eventually(hosts.leader)
        hosts.add_workers(2, "--slots", "1")
        yield hosts


def test_hosts_work_as_one_through_a_drain_a_restart_and_a_pause(cluster, holds, tmp_path):
    here = Workbench(cluster.webs[0], tmp_path / "here")
    there = Workbench(cluster.webs[1], tmp_path / "there", project=here.project)
    for bench in (here, there):
        bench.write({"page.md": "To be reviewed."})

    one_person_claims_a_signoff(cluster, here)
    a_provider_keeps_its_limit(cluster, here)
    run = a_run_spreads_and_another_joins(cluster, here, there, holds)
    commands_outlive_the_database(cluster, holds)
    the_leader_drains(cluster, here, holds, run)
    a_paused_worker_loses_its_mutex(cluster, there, holds)


def outcomes(run):
    return {(each["status"], each["reason"]) for each in run["requests"]}


def host_of(cluster, eval_id):
    [(pid,)] = eventually(
        lambda: cluster.query(
            "SELECT pid FROM runs_worker w JOIN runs_execution e ON e.worker = w.id "
            "JOIN runs_request r ON r.id = e.origin_id WHERE r.eval = %s AND e.state = 'RUNNING'",
            eval_id,
        )
    )
    return next(each for each in cluster.workers if each.process.pid == pid)


def one_person_claims_a_signoff(cluster, here):
    here.write({"index.artf": artf("app", {"sign": signoff()})})
    request = here.verified()["requests"][0]["id"]
    people = zip(cluster.webs, here.server.signers(2), strict=True)

    answers = [web.api(token).post(f"requests/{request}/claim") for web, token in people]

    assert [answer.status_code for answer in answers] == [200, 409]


def a_provider_keeps_its_limit(cluster, here):
    released = threading.Event()
    with FakeProvider(lambda _: released.wait(PATIENCE) and verdict("GREEN")) as fake:
        where = "--protocol", "openai-responses", "--base-url", fake.base_url()
        limits = "--key-env", "FAKE_KEY", "--max-concurrent", "2"
        assert here.server.run("provider", "add", "fake", *where, *limits).returncode == 0
        evals = {name: review(instruction=name) for name in "abc"}
        here.write({"index.artf": artf("app", evals)})
        run = here.submit()
        fake.wait_for_requests(2)
        here.until(run, {"app/a": "RUNNING", "app/b": "RUNNING", "app/c": "QUEUED"})
        assert host_of(cluster, "app/a") is not host_of(cluster, "app/b")
        assert len(fake.requests) == 2
        released.set()
        assert outcomes(here.ended(run)) == {("GREEN", "")}


def a_run_spreads_and_another_joins(cluster, here, there, holds):
    evals = {name: holds.command(name) for name in "abcd"}
    for bench in (here, there):
        bench.write({"index.artf": artf("app", evals)})
    here.submit()
    for name in "abc":
        holds.await_start(name)
    joined = there.submit()

    eventually(lambda: "joined" in by_eval(there.show(joined))["app/a"]["reason"])
    assert {host_of(cluster, f"app/{name}") for name in "abc"} == set(cluster.workers)
    return joined


def commands_outlive_the_database(cluster, holds):
    cluster.postgres.stop("immediate")
    for worker in cluster.workers:
        worker.await_output("waits for the database")
    cluster.postgres.start()
    for worker in cluster.workers:
        worker.await_output("reached the database again")

    assert all(is_running(holds.await_start(name)) for name in "abc")


def the_leader_drains(cluster, bench, holds, run):
    leader = cluster.leader()
    [own] = [name for name in "abc" if host_of(cluster, f"app/{name}") is leader]
    [(before,)] = cluster.query("SELECT max(revision) FROM runs_request")

    leader.process.terminate()

    eventually(lambda: cluster.leader() not in (leader, None))
    holds.release(own)
    assert leader.process.wait(PATIENCE) == 0
    assert statuses(bench.show(run))["app/d"] == "QUEUED"
    holds.release(*"abcd")
    assert outcomes(bench.ended(run)) == {("GREEN", "")}
    assert sorted(holds.started) == list("abcd")
    # Whoever follows the Run asks for what is newer than it has seen.
    assert not cluster.query(
        "SELECT 1 FROM runs_request WHERE run_id = %s AND revision <= %s", run, before
    )


def a_paused_worker_loses_its_mutex(cluster, bench, holds):
    """The fingerprint script shows that Huey's tasks are taken after the restart."""
    bench.write({"index.artf": artf("app", {"sign": signoff()})})
    bench.declare("db", check=holds.command("db", mutex=["db"]))
    bench.declare("other", check=holds.command("other", mutex=["db:main"]))
    run = bench.submit(select=("db", "other"))
    first_try = holds.await_start("db")
    paused = host_of(cluster, "db/check")
    [(name,)] = cluster.query("SELECT id FROM runs_worker WHERE pid = %s", paused.process.pid)

    paused.process.send_signal(signal.SIGSTOP)
    # As if it had been paused just before a commit.
    with closing(psycopg.connect(cluster.database_url, application_name=name)) as its_own:
        its_own.execute("SELECT 1 FROM runs_worker WHERE id = %s FOR UPDATE", [name])
        holds.await_start("db", 2)

    assert not is_running(first_try)
    assert "other" not in holds.started
    paused.process.send_signal(signal.SIGCONT)
    holds.release("db", "other")
    assert outcomes(bench.ended(run)) == {("GREEN", "")}
    paused.await_output("join anew")
