"""The `agent-tools` project, written for another program that reads this format."""

import json

import pytest

from runs.agents.conversation import Image, Objections
from runs.agents.review.brief import runs_commands
from tests.support.agent_tools import EXAMPLE, diagram, example_files

pytestmark = [
    pytest.mark.conformance,
    pytest.mark.skipif(not EXAMPLE.is_dir(), reason="../shared/data is absent"),
]


def test_every_tool_of_the_example_works(running):
    case = running(example_files(), "spec/review")
    assert runs_commands(case.brief)
    assert list(case.tools) == [
        "coverage_spec",
        "grep_spec",
        "read_spec",
        "section_spec",
        "view_image_spec",
        "read_requirements",
    ]
    assert json.loads(*case.data("coverage_spec")) == {
        "R1": [14],
        "R2": [8],
        "R3": [20],
        "R4": [25],
    }
    assert case.data("coverage_spec", id="R3") == ['{"R3": [20]}']
    assert "There is no R9." in case.error("coverage_spec", id="R9")
    assert "does not match" in case.error("coverage_spec", id="three")
    assert case.data("grep_spec", pattern="^## Dry") == ["spec.md:18|## Dry run"]
    assert case.data("read_spec", path="spec.md", limit=1) == ["1|# tidy specification"]
    assert case.data("section_spec", heading="Dry run")[2].startswith("20|R3: With")
    assert case.call("view_image_spec", path="diagram.png").parts == [Image("image/png", diagram())]
    assert case.data("read_requirements", path="requirements.md")[4].startswith("5|- R1")


def test_the_example_takes_a_green_only_with_its_attestation(running):
    review = running(example_files(), "spec/review").review
    with pytest.raises(Objections, match="diagramMatches"):
        review.accept({"verdict": "GREEN", "covered": ["R1"]})
    fields = {"covered": ["R1"], "diagramMatches": True}
    assert review.accept({"verdict": "GREEN", **fields}).fields == fields
