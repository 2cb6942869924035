"""Hosts that have only a database and a bucket in common."""

import http.client
import json
import os
from contextlib import ExitStack, closing
from secrets import token_hex

import httpx
import pytest

from tests.support.checkouts import Checkout
from tests.support.cluster import Cluster
from tests.support.declarations import artf, command
from tests.support.postgres import Postgres, programs
from tests.support.s3 import SECRET, FakeS3
from tests.support.servers import eventually

KEY = token_hex(32)
POOL = 4
# At its own variables, its launcher's, and those of the hosts that this test has started.
LOOK_AROUND = f"""
env
for pid in $PPID $(cat /proc/{os.getpid()}/task/*/children); do cat /proc/$pid/environ; done
test $(wc -c < video) = 2000000
"""


@pytest.fixture
def cluster(tmp_path):
    if not programs():
        pytest.skip("PostgreSQL is not installed.")
    with FakeS3() as s3:
        env = s3.env | {"ARTIFACTIZE_SECRET_KEY": KEY, "ARTIFACTIZE_POOL_SIZE": str(POOL)}
        with closing(Cluster(tmp_path, postgres=Postgres(), env=env)) as hosts:
            yield hosts


def test_hosts_start_together_and_go_on_through_a_restart_of_the_database(cluster, tmp_path):
    first, second = cluster.webs = [cluster.host("first"), cluster.host("second")]
    for web in cluster.webs:
        web.launch("serve", "--no-worker")
    for web in cluster.webs:
        web.await_ready()
    assert cluster.query("SELECT username FROM projects_user") == [("owner",)]

    checkout = Checkout(first, tmp_path / "checkout")
    evals = {"look": command("sh", "-c", LOOK_AROUND)}
    checkout.write({"index.artf": artf("film", evals), "video": bytes(2_000_000)})
    run = checkout.json("verify", "--all")["run"]

    with ExitStack() as polls, second.api() as api:
        waiting = [
            polls.enter_context(closing(http.client.HTTPConnection("127.0.0.1", second.port)))
            for _ in range(3 * POOL)
        ]
        for each in waiting:
            each.request("GET", f"/api/v1/runs/{run}?wait=60", headers=dict(api.headers))
        assert api.get(f"runs/{run}").json()["status"] == "RUNNING"
        [worker] = cluster.add_workers(1, "--slots", "1")
        answers = [json.load(each.getresponse()) for each in waiting]
        assert {answer["status"] for answer in answers} == {"GREEN"}
        log = api.get(f"requests/{answers[0]['requests'][0]['id']}/logs").text
    assert "ARTIFACTIZE_OUTPUT_DIR" in log
    assert f"/proc/{worker.process.pid}/environ: Permission denied" in log
    assert not [secret for secret in (KEY, SECRET[-6:], "postgres://") if secret in log]
    assert not list(cluster.content.iterdir())

    cluster.postgres.stop()
    assert httpx.get(f"{first.url}/readyz", trust_env=False, timeout=20).status_code == 503
    cluster.postgres.start()
    for web in cluster.webs:  # One has noticed, and one has a pool full of dead connections.
        with web.api() as api:
            assert api.get(f"runs/{run}/gate").json()["status"] == "GREEN"

    stranger = cluster.host("stranger")
    refused = stranger.run("worker", env={"ARTIFACTIZE_SECRET_KEY": token_hex(32)})
    assert (refused.returncode, "ARTIFACTIZE_SECRET_KEY" in refused.stderr) == (2, True)
    eventually(lambda: first.run("doctor").returncode == 0)
    cluster.query("DELETE FROM django_migrations WHERE app = 'sessions'")
    refused = stranger.run("worker")
    assert (refused.returncode, "`artifactize serve` first" in refused.stderr) == (2, True)
    assert "workers are still running" in stranger.run("serve", "--port", 0).stderr
