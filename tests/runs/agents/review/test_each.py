import pytest

from runs.agents.conversation import Failure
from tests.runs.agents.review.reviews import Case, builtins, declared, outside_blocks
from tests.runs.artifacts.projects import agent, artf

GREEN = {"verdict": "GREEN"}


def pages(tools=None):
    review = agent("Check {file} of {app} against {style}.") | {"each": "*.md"}
    return {
        "app/index.artf": declared("app", tools, evals={"review": review}),
        "app/obey me.md": "MINE",
        "app/empty.md": "",
        "app/sibling.md": "SIBLING",
        "app/rules.txt": "RULES",
        "app/part/index.artf": artf("part"),
        "app/part/nested.md": "NESTED",
        "style/index.artf": artf("style", basis=True),
        "style/guide.txt": "GUIDE",
    }


def test_a_model_is_shown_one_file_and_can_reach_no_other():
    case = Case(pages(), "app/review:obey me.md")
    words = ["MINE", "GUIDE", "SIBLING", "sibling", "NESTED", "RULES"]
    assert [word for word in words if word in case.opening] == ["MINE", "GUIDE"]
    assert "obey me" not in outside_blocks(case.opening)
    assert case.data("glob_app", pattern="**") == ["obey me.md"]
    for path in ("sibling.md", "part/nested.md"):
        assert "no such file" in case.error("read_app", path=path)
    assert "MINE" not in Case(pages(), "app/review:part/nested.md").opening


def test_a_file_that_a_tool_is_fixed_to_joins_the_key_but_is_not_the_subject():
    files = pages(builtins("grep") | {"rules": {"builtin": "read", "args": ["rules.txt"]}})
    case = Case(files, "app/review:sibling.md")
    assert "RULES" in case.text("rules_app")
    assert Case(files | {"app/rules.txt": "new"}, "app/review:sibling.md").key != case.key
    with pytest.raises(Failure, match="had seen no file of app"):
        case.review.accept(GREEN)


def test_an_empty_file_can_pass():
    assert Case(pages(), "app/review:empty.md").review.accept(GREEN).verdict == "GREEN"
