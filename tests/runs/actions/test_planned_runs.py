"""`each` and protected criteria, from submission to the Gate."""

from runs.artifacts.model import PROTECTED_CRITERIA
from runs.models import Receipt
from tests.support.api import Api, answered, refused
from tests.support.declarations import artf, command, review
from tests.support.models import calls, verdict
from tests.support.panel_models import attentive


def states(run):
    return {each["eval"]: (each["status"], each["reused"]) for each in run["requests"]}


def test_only_the_file_that_changed_is_judged_again(team, engine, provider):
    provider.respond = attentive
    panel = review(profile={"kind": "converge"}, each="*.md")
    long = "deep/" * 40 + "b.md"
    evals = {"lint": command("grep", "-q", "fine", "{file}", each="*.md"), "panel": panel}
    files = {"docs/index.artf": artf("docs", evals), "docs/a.md": "fine", f"docs/{long}": "BUG"}
    api = Api(team.member, team.project)

    first = api.verify(engine, files)
    second = api.verify(engine, files | {f"docs/{long}": "fine"})

    for name in evals:
        ids = f"docs/{name}:a.md", f"docs/{name}:{long}"
        assert [states(first)[each] for each in ids] == [("GREEN", False), ("RED", False)]
        assert [states(second)[each] for each in ids] == [("GREEN", True), ("GREEN", False)]
    assert (first["status"], second["status"]) == ("RED", "GREEN")


def test_a_models_tool_runs_after_its_setup(team, engine, provider):
    provider.respond = [calls("show_docs", {}), verdict("GREEN")]
    show = {"description": "Show.", "protocol": "plain", "command": "cat", "args": ["../made"]}
    evals = {"review": review(setup=["make"])}
    files = {
        "artifactize.toml": 'setup.make = { commands = ["tr a-z A-Z <pin >made"], inputs = "pin" }',
        "pin": "installed",
        "docs/index.artf": artf("docs", evals, views={"agent_tools": {"show": show}}),
        "docs/a.md": "fine",
    }

    assert Api(team.member, team.project).verify(engine, files)["status"] == "GREEN"
    assert "INSTALLED" in provider.requests[-1].text


def test_weakened_criteria_wait_for_a_maintainer(team, engine):
    team.project.protect_criteria = True
    team.project.save()
    member = Api(team.member, team.project, can_sign=True)
    maintainer = Api(team.maintainer, team.project, can_sign=True)
    files = {"app/index.artf": artf("app", {"test": command("grep", "fine", "a")}), "app/a": "fine"}

    asking = member.verify(engine, files)
    request = asking["requests"][-1]
    assert (member.gate(asking)["status"], request["eval"]) == ("YELLOW", PROTECTED_CRITERIA)
    refused(member.post(f"requests/{request['id']}/claim"), 403)
    answered(maintainer.sign(request, "GREEN"))

    assert member.verify(engine, files | {"app/a": "still fine"})["status"] == "GREEN"
    weakened = member.verify(engine, files | {"app/index.artf": artf("app", basis=True)})
    assert member.gate(weakened)["status"] == "YELLOW"
    assert Receipt.objects.filter(eval=PROTECTED_CRITERIA).count() == 1
