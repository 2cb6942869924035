import pytest

from runs.convergence.rules.findings import Location
from runs.convergence.rules.sarif import sarif_of
from tests.support.panels import OUTAGE, ScriptedPanel, finding, refuting


def run_of(panel, paths=None):
    [run] = sarif_of(panel.convene().as_json(), paths or {"brew.py": "brew.py"})["runs"]
    return run


def test_only_survivors_are_exported_at_their_lines():
    raised = [finding("A", "low"), finding("B"), finding("C", "critical")]

    run = run_of(ScriptedPanel(raised, refuting("B")))

    assert [(each["message"]["text"][0], each["level"]) for each in run["results"]] == [
        ("C", "error"),
        ("A", "note"),
    ]
    assert run["results"][0]["locations"] == [
        {"physicalLocation": {"artifactLocation": {"uri": "brew.py"}, "region": {"startLine": 2}}}
    ]
    assert run["tool"]["driver"]["rules"] == [{"id": "bug"}]


@pytest.mark.parametrize(
    ("path", "location"),
    [
        ("a b#.py", {"physicalLocation": {"artifactLocation": {"uri": "a%20b%23.py"}}}),
        (None, {"logicalLocations": [{"name": "item brew.py"}]}),
    ],
)
def test_a_file_that_was_not_examined_gives_way_to_the_item(path, location):
    panel = ScriptedPanel([finding(location=Location("../elsewhere", 9))])

    assert run_of(panel, {"brew.py": path})["results"][0]["locations"] == [location]


def test_a_models_words_become_no_link_or_placeholder():
    [result] = run_of(ScriptedPanel([finding("[Fix](target) {0}", detail="")]))["results"]

    assert result["message"]["text"] == "[Fix] (target) {{0}}"


def test_not_judged_does_not_read_as_clean():
    clean, down = run_of(ScriptedPanel([])), run_of(ScriptedPanel(OUTAGE))

    assert (clean["results"], clean["invocations"][0]["executionSuccessful"]) == ([], True)
    assert (down.get("results"), down["invocations"][0]["executionSuccessful"]) == (None, False)
