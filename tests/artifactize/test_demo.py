import json
import shlex
import shutil
from pathlib import Path

import pytest

from artifactize.demo import files
from artifactize.demo.provider import start_provider
from artifactize.demo.scenes import SCENES
from tests.support.checkouts import by_eval, statuses
from tests.support.servers import eventually


def start(server, *options):
    """Returns the sample's folder, from the command that the demo offers."""
    server.output.write_text("")
    server.start(*options, command="demo")
    return Path(shlex.split(server.await_output(r"--repo .+ verify --all"))[1])


def listed(server, things):
    with server.api() as api:
        return api.get(f"projects/pourover/{things}").json().get("items", [])


def verify(server, sample, exits):
    done = server.run("--repo", sample, "verify", "--all", "--json", "--wait")
    assert done.returncode == exits, done.stdout + done.stderr
    return json.loads(done.stdout)


@pytest.fixture
def demo(own_server):
    yield own_server
    assert "Traceback" not in own_server.output.read_text()


def test_after_its_history_a_newcomer_goes_from_yellow_to_green(demo):
    sample = start(demo)
    history = listed(demo, "runs")
    assert {run["status"] for run in history} == {"GREEN", "YELLOW", "RED", "ERROR", "INCOMPLETE"}
    with demo.api() as api:
        past = [
            each for run in history for each in api.get(f"runs/{run['run']}").json()["requests"]
        ]
    assert {each["status"] for each in past} >= {"BLOCKED", "STALE", "PROVISIONAL"}
    assert {each["error_code"] for each in past} == {None, "TIMEOUT", "SPAWN_FAILED", "SUPERSEDED"}
    assert listed(demo, "signoffs") == []
    assert "RED" in {each["status"] for each in past if each["eval"] == "guide/tone"}
    assert "The best prompt is Brief." in listed(demo, "iterations")[0]["headline"]
    panels = [each for each in listed(demo, "convergences") if not each["eval"]]
    assert [(each["outcome"], each["survivors"]) for each in panels] == [("stable", 2)]

    first = verify(demo, sample, exits=5)
    assert first["executions_started"] > 0
    assert by_eval(first)["chart/format"]["reused"]
    assert (statuses(first)["guide/tone"], first["spent"]["usd"]) == ("GREEN", 0)
    assert statuses(first)["changelog/links"] == "PROVISIONAL"

    (signoff,) = listed(demo, "signoffs")
    with demo.api(*demo.signers(1)) as api:
        api.post(f"requests/{signoff['id']}/claim").raise_for_status()
        api.post(f"requests/{signoff['id']}/submit", json={"verdict": "GREEN"}).raise_for_status()
    assert verify(demo, sample, exits=0)["executions_started"] == 0


def test_later_starts_keep_edits_and_finish_the_history(demo):
    sample = start(demo, "--no-worker")
    assert listed(demo, "runs") == []
    (sample / "glossary.txt").write_text("Mine.")
    demo.stop()

    demo.start(command="demo")
    eventually(lambda: listed(demo, "runs"))
    assert demo.stop() == 0

    assert start(demo) == sample
    assert (sample / "glossary.txt").read_text() == "Mine."
    history = listed(demo, "runs")
    assert (len(history), history[0]["status"]) == (len(SCENES), "GREEN")
    assert listed(demo, "signoffs") == []


def test_the_scripted_model_finds_the_line_that_breaks_its_rule(team, engine):
    start_provider()
    edited = files.sample_files() | {"guide/tips.md": "Tips\nObviously, stir."}
    run = engine.verify(team.member, team.project, edited, eval="guide/tone", recursive=True)
    receipt = run.receipts.get(eval="guide/tone")
    assert (receipt.verdict, receipt.fields) == ("RED", {"lines": ["tips.md:2: Obviously, stir."]})


def test_what_an_installer_does_to_the_sample_is_not_copied(tmp_path, monkeypatch):
    shipped = files.sample_files()
    installed = shutil.copytree(files.SAMPLE, tmp_path / "installed")
    (installed / "checks/__pycache__").mkdir(exist_ok=True)
    (installed / "checks/__pycache__/links.cpython-311.pyc").touch()
    (installed / "checks/links.py").chmod(0o555)
    monkeypatch.setattr(files, "SAMPLE", installed)

    files.copy_sample(copy := tmp_path / "copy")
    copied = [file for file in copy.rglob("*") if file.is_file()]
    assert {str(file.relative_to(copy)): file.read_bytes() for file in copied} == shipped
    assert {file.stat().st_mode & 0o700 for file in copied} == {0o600}


def test_the_scripted_panel_keeps_the_true_finding_and_drops_the_false(team, engine):
    start_provider()
    run = engine.verify(team.member, team.project, files.sample_files(), eval="text/clarity")
    receipt = run.receipts.get()
    fates = [each["fate"] for each in receipt.execution.convergence.state["findings"]]
    assert (receipt.verdict, fates) == ("GREEN", ["survived", "refuted"])
