"""Which Receipt applies, by every way that a result reaches a Run."""

from importlib import import_module

import pytest
from django.apps import apps

from runs.models import Execution, Receipt, Run
from runs.projects.models import Role
from runs.workspaces.reads import Extent, Reads
from tests.support.api import Api, answered
from tests.support.checkouts import by_eval
from tests.support.declarations import artf, command

SAYS_YES = "grep -q yes ../lib/answer"


def project(script=SAYS_YES, answer="yes", at="app", **keys):
    return {
        f"{at}/index.artf": artf("app", {"check": command("sh", "-c", script, **keys)}),
        "lib/index.artf": artf("lib", basis=True),
        "lib/answer": answer,
    }


@pytest.fixture
def api(team):
    return Api(team.member, team.project)


def outcome(run):
    return run["status"], run["executions_started"]


def forecast(api, files):
    return answered(api.post("./status", {"snapshot": api.upload(files)}))["evals"][0]


def test_each_snapshot_keeps_the_receipt_that_read_what_it_has(engine, api):
    yes, no = project(), project(answer="no")
    # Both are open at once, so the second joins the first.
    runs = [answered(api.submit(files)) for files in (yes, no, yes | {"notes": "unrelated"})]
    engine.settle()

    ended = [answered(api.get(f"runs/{run['run']}")) for run in runs]
    assert [*map(outcome, ended)] == [("GREEN", 1), ("RED", 1), ("GREEN", 0)]
    assert [api.gate(run)["status"] for run in runs] == ["GREEN", "RED", "GREEN"]
    assert not Receipt.objects.filter(flip=True).exists()
    assert outcome(api.verify(engine, yes)) == ("GREEN", 0)
    assert forecast(api, no)["state"] == "RED"
    moved = forecast(api, project(at="elsewhere"))
    assert (moved["action"], moved["changes"]) == ("execute", ["moved from app"])

    details = answered(api.get(f"requests/{ended[2]['requests'][0]['id']}"))
    read = {"path": "lib/answer", "use": "opened", "reference": "{lib}"}
    read |= {"missing": False, "changed": False}
    assert details["traced"] == {"count": 1, "inputs": [read], "references": ["{lib}"]}


def test_a_receipt_that_arrives_before_admission_is_held_to_its_trace(engine, api):
    api.verify(engine, project())
    first = Receipt.objects.get()
    Receipt.objects.update(key="not yet stored")
    late = answered(api.submit(project(answer="no")))
    Receipt.objects.update(key=first.key)
    assert api.gate(late)["status"] == "INCOMPLETE"
    engine.settle()
    assert api.gate(late)["status"] == "RED"


def test_a_receipt_that_is_known_to_have_missed_an_input_is_not_reused(engine, api):
    files = project("test ! -e ../override || grep -q yes ../override")
    unaware = api.verify(engine, files)
    assert outcome(api.verify(engine, files | {"override": "no"}, force=True)) == ("RED", 1)

    assert outcome(api.verify(engine, files | {"override": "still no"})) == ("RED", 1)
    assert api.gate(unaware)["status"] == "GREEN"


def test_a_pass_without_a_file_does_not_overrule_the_red_that_read_it(engine, api):
    files = project("test ! -e ../override || grep -q yes ../override")
    red, green = (answered(api.submit(each)) for each in (files | {"override": "no"}, files))
    engine.settle()

    assert [api.gate(run)["status"] for run in (red, green)] == ["RED", "GREEN"]
    assert forecast(api, files)["action"] == "reuse"
    assert forecast(api, files | {"override": "never"})["changes"] == ["traced override"]


def test_a_held_result_keeps_its_trace_under_the_next_leader(engine, api, holds):
    up = {"up/index.artf": artf("up", {"check": holds.command("up")})}
    ahead = answered(api.submit(project(needs=["up"]) | up, speculate=True))
    engine.step_until(Execution.objects.filter(state="HELD").exists)
    engine.restart()
    other = answered(api.submit(project(answer="no", needs=["up"]) | up))
    holds.release("up")
    engine.settle()

    assert [Run.objects.get(pk=run["run"]).status for run in (ahead, other)] == ["GREEN", "RED"]


@pytest.mark.parametrize(
    ("extent", "reused"), [(Extent.UNTRACED, ["notes"]), (Extent.WHOLE, [])], ids=str
)
def test_what_could_not_be_traced_is_assumed(engine, api, monkeypatch, extent, reused):
    real = engine.pool.run
    monkeypatch.setattr(
        engine.pool, "run", lambda *job: real(*job)._replace(reads=Reads(extent=extent))
    )
    files = project("true", needs=["lib"]) | {
        "lib/index.artf": artf("lib", {"check": command("true", needs=["base"])}),
        "base/index.artf": artf("base", basis=True),
    }
    api.verify(engine, files)
    edits = {path: forecast(api, files | {path: "new"}) for path in ("base/code", "notes")}
    assert [path for path, each in edits.items() if each["action"] == "reuse"] == reused


def test_one_file_of_an_each_answers_for_no_other(engine, api):
    check = command("sh", "-c", 'grep -q -f word "$0"', "{file}", each="*.txt")
    files = {"app/index.artf": artf("app", {"has": check}), "app/word": "a", "app/1.txt": "a"}
    assert outcome(api.verify(engine, files)) == ("GREEN", 1)
    assert outcome(api.verify(engine, files | {"app/2.txt": "ab"})) == ("GREEN", 1)
    assert outcome(api.verify(engine, files | {"app/word": "b"})) == ("RED", 1)


def test_trusted_runs_rely_on_no_members_command(engine, team, api):
    ci = Api(team.colleague, team.project, role=Role.MEMBER, ci=True)
    files = project()
    runs = [answered(each.submit(files))["run"] for each in (api, ci)]
    engine.settle()
    ended = [answered(api.get(f"runs/{run}")) for run in runs]
    assert [(run["trusted"], *outcome(run)) for run in ended][1] == (True, "GREEN", 1)

    other = project(answer="yes, again")
    api.verify(engine, other)
    assert "untrusted" not in forecast(api, other)["reason"]
    assert forecast(ci, other)["action"] == "execute"
    trusted = Api(team.maintainer, team.project).verify(engine, other)
    assert outcome(trusted) == ("GREEN", 1)
    assert outcome(ci.verify(engine, other)) == ("GREEN", 0)

    # Nor does a member's RED close their Gate.
    forced = api.verify(engine, other, force=True)
    Receipt.objects.filter(run=forced["run"]).update(verdict="RED")
    assert [api.gate(run)["status"] for run in (forced, trusted)] == ["RED", "GREEN"]


def test_receipts_from_before_trust_count_for_trusted_runs_if_a_maintainer_made_them(engine, team):
    maintainer = Api(team.maintainer, team.project)
    Api(team.member, team.project).verify(engine, project("true"))
    maintainer.verify(engine, project(":"))
    Receipt.objects.update(trusted=True)
    import_module("runs.migrations.0005_receipt_trust").distrust_members_commands(apps, None)

    assert forecast(maintainer, project(":"))["action"] == "reuse"
    assert "Only untrusted Runs" in forecast(maintainer, project("true"))["reason"]


def test_a_request_says_when_no_worker_has_its_label(engine, api):
    run = api.verify(engine, project(profile={"runs_on": "gpu"}))
    assert "worker labelled gpu. None is running" in by_eval(run)["app/check"]["reason"]
