import pytest

from runs.models import Run
from runs.projects.models import Project
from tests.support.api import Api, answered, refused
from tests.support.checkouts import by_eval, statuses
from tests.support.declarations import artf, command, signoff

FILES = {
    "lib/index.artf": artf("lib", {"tests": command("grep", "works", "code.txt")}),
    "lib/code.txt": "It works.",
    "guide/index.artf": artf("guide", {"links": command("true", needs=["lib"])}),
    "guide/page.md": "Welcome.",
}
SCRIPTED = {
    "index.artf": artf(
        "guide", {"links": command("true")}, fingerprint={"script": {"command": "date"}}
    )
}


@pytest.fixture
def member(team):
    return Api(team.member, team.project)


def forecast(api, files):
    status = answered(api.post("./status", {"snapshot": api.upload(files)}))
    return {
        each["id"]: (each["state"], each["action"], each["changes"]) for each in status["evals"]
    }


def test_a_second_run_reuses_every_verdict_and_names_its_source(team, engine, member):
    first = member.verify(engine, FILES)
    assert (first["status"], first["satisfied"], first["executions_started"]) == ("GREEN", True, 2)

    second = answered(Api(team.colleague, team.project).submit(FILES))
    assert (second["status"], second["executions_started"]) == ("GREEN", 0)
    tests = by_eval(second)["lib/tests"]
    assert tests["reused"]
    assert (tests["receipt"]["run"], tests["receipt"]["author"]) == (first["run"], "member")
    assert answered(member.get(f"requests/{tests['id']}/logs"))["log"] == "It works.\n"


def test_red_blocks_dependents_and_the_gate_says_why(engine, member):
    run = member.verify(engine, FILES | {"lib/code.txt": "Broken."})
    assert statuses(run) == {"lib/tests": "RED", "guide/links": "BLOCKED"}
    gate = member.gate(run)
    assert (run["status"], run["satisfied"], gate["status"]) == ("RED", False, "RED")
    assert {each["eval"] for each in gate["blocking"]} == {"lib/tests", "guide/links"}


@pytest.mark.parametrize("files", [{}, {"notes.txt": "Nothing is declared."}])
def test_a_snapshot_that_declares_nothing_is_refused_and_never_green(member, files):
    refused(member.submit(files), 422)
    refused(member.post("./status", {"snapshot": member.upload(files)}), 422)
    assert not Run.objects.exists()


def test_an_artifact_without_evals_keeps_a_run_incomplete(member):
    run = answered(member.submit({"index.artf": artf("guide")}))
    assert (run["status"], member.gate(run)["status"]) == ("INCOMPLETE", "INCOMPLETE")


def test_the_gate_of_a_run_that_has_not_begun_is_not_green(member):
    run = answered(member.submit(FILES))
    assert (member.gate(run)["status"], member.gate(run)["open"]) == ("INCOMPLETE", True)
    assert by_eval(run)["lib/tests"]["reason"] == "Waiting for a worker. None is running."


def test_an_unknown_selector_gets_a_suggestion(member):
    assert '"guide"' in refused(member.submit(FILES, selectors=["giude"]), 422)


def test_a_request_key_returns_its_first_run(member):
    first = answered(member.submit(FILES, request_key="job-7"))
    assert answered(member.submit(FILES, request_key="job-7"))["run"] == first["run"]
    assert Run.objects.count() == 1


def test_its_submitter_cancels_a_run_and_its_gate_is_error(member):
    run = answered(member.submit(FILES))
    assert answered(member.post(f"runs/{run['run']}/cancel"))["error"] == "Cancelled by member."
    assert member.gate(run)["status"] == "ERROR"


def test_progress_lists_only_what_changed(engine, member):
    started = answered(member.submit(FILES))
    progress = f"runs/{started['run']}/progress?after="
    assert answered(member.get(f"{progress}{started['revision']}"))["requests"] == []
    engine.settle()
    news = answered(member.get(f"{progress}{started['revision']}"))
    assert statuses(news) == {"lib/tests": "GREEN", "guide/links": "GREEN"}
    assert answered(member.get(f"{progress}{news['revision']}"))["requests"] == []


def test_an_untrusted_member_reuses_a_maintainers_verdicts(team, engine, member):
    Project.objects.update(trusted=False)
    Api(team.maintainer, team.project).verify(engine, FILES)
    assert answered(member.submit(FILES))["status"] == "GREEN"


def test_status_says_so_when_scripts_have_no_worker(member):
    refused(member.post("./status", {"snapshot": member.upload(SCRIPTED)}), 503, "unavailable")


def test_status_of_new_work_starts_nothing(member):
    files = FILES | {"index.artf": artf("book", {"tone": signoff()})}
    assert forecast(member, files) == {
        "book/tone": ("UNREVIEWED", "wait", []),
        "guide/links": ("UNREVIEWED", "execute", []),
        "lib/tests": ("UNREVIEWED", "execute", []),
    }
    assert not Run.objects.exists()


def test_status_names_the_files_and_dependencies_that_changed(engine, member):
    member.verify(engine, FILES)
    assert forecast(member, FILES | {"guide/new.md": "New."}) == {
        "guide/links": ("STALE", "execute", ["+guide/new.md"]),
        "lib/tests": ("GREEN", "reuse", []),
    }
    edited = FILES | {"lib/code.txt": "It works better."}
    del edited["guide/page.md"]
    assert forecast(member, edited) == {
        "guide/links": ("STALE", "execute", ["-guide/page.md", "dependency lib: lib/code.txt"]),
        "lib/tests": ("STALE", "execute", ["lib/code.txt"]),
    }


def test_status_foresees_what_a_red_blocks(engine, member):
    broken = FILES | {"lib/code.txt": "Broken."}
    member.verify(engine, broken)
    assert forecast(member, broken)["guide/links"] == ("BLOCKED", "blocked", [])
