import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from artifactize.doctor import content, machine, providers, workers
from artifactize.doctor.examination import examine
from runs.actions.providers import save_provider
from runs.models import Provider, Worker
from runs.snapshots.blobs import INLINE_BYTES, store_blobs
from runs.snapshots.models import Blob
from runs.snapshots.store import Store
from tests.support.api import Api
from tests.support.declarations import artf, command
from tests.support.servers import Server


def healths(diagnoses):
    return [each.health for each in diagnoses]


def test_work_that_no_worker_can_take_is_a_problem(team):
    evals = {"train": command("true", profile={"runs_on": "gpu"})}
    Api(team.member, team.project).submit({"index.artf": artf("model", evals)})
    nobody, label = workers.workers()
    assert nobody.detail == "No worker is taking work. Queued Requests: 1."
    assert label.fix == "Start `artifactize worker --label gpu`."

    Worker.objects.create(id="worker-1", host="a", pid=1, slots=2, labels=["gpu"])
    assert healths(workers.workers()) == ["ok"]
    Worker.objects.update(draining=True)
    assert healths(workers.workers()) == ["problem", "problem"]


def test_only_a_deep_look_finds_an_old_file_that_is_damaged(team, bucket):
    for number in range(content.NEWEST + 1):
        store_blobs(Store(team.project.pk), [bytes(INLINE_BYTES + 1 + number)])
    oldest = Blob.objects.earliest("pk").location
    del bucket.objects[oldest]

    assert healths(content.storage(deep=False)) == ["ok"]
    [found] = content.storage(deep=True)
    assert (found.health, oldest in found.detail) == ("problem", True)
    assert len(bucket.objects) == content.NEWEST
    bucket.refusal = 403, "AccessDenied"
    assert "AccessDenied" in next(content.storage(deep=False)).detail


class Models(BaseHTTPRequestHandler):
    def do_GET(self):
        has_key = self.headers["Authorization"] == "Bearer right-key"
        self.send_response(404 if self.path != "/v1/models" else 200 if has_key else 401)
        self.end_headers()


def test_each_provider_is_asked_with_its_key(db):
    with HTTPServer(("127.0.0.1", 0), Models) as server, socket.socket() as closed:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{server.server_port}"
        for name, protocol, base, key in [
            ("a", "anthropic", url, "right-key"),
            ("b", "openai-chat", f"{url}/v1", "wrong-key"),
            ("c", "openai-chat", url, "right-key"),
            ("d", "openai-chat", f"http://127.0.0.1:{closed.getsockname()[1]}", "right-key"),
        ]:
            save_provider(Provider(name=name, protocol=protocol, base_url=base), key)
        Provider.objects.create(name="e", protocol="anthropic", base_url=url, key_env="UNSET_KEY")
        found = list(providers.providers())
        server.shutdown()
    assert healths(found) == ["ok", "problem", "warning", "problem", "problem"]
    assert "refuses the key" in found[1].detail
    assert "cannot be reached" in found[3].detail
    assert "UNSET_KEY" in found[4].fix


def test_a_disk_with_little_room_is_a_problem(tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "FULL_BYTES", 2**62)
    assert set(healths(machine.disks(tmp_path / "absent"))) == {"problem"}


def test_where_there_is_no_installation_none_is_made(tmp_path, monkeypatch):
    monkeypatch.delenv("DATABASE_URL", raising=False)
    *_, (check, last) = examine(str(tmp_path / "state"))
    assert (check, last.health) == ("settings", "problem")
    assert not list(tmp_path.iterdir())


def test_a_damaged_database_is_reported_beside_the_other_checks(tmp_path):
    host = Server(tmp_path, migrated=False, database_url="unused")
    del host.env["DATABASE_URL"]
    host.state.mkdir(mode=0o700)
    (host.state / "artifactize.sqlite3").write_text("Not a database. " * 100)

    done = host.run("doctor", "--json")

    report = json.loads(done.stdout)
    assert (done.returncode, done.stderr, report["healthy"]) == (1, "", False)
    assert report["checks"][0]["check"] == "confinement"
    assert "artifactize restore" in report["checks"][-1]["fix"]
