"""Declarations written for other programs that read this format."""

from pathlib import Path

import pytest

from runs.artifacts.declarations import read_declaration
from tests.runs.artifacts.projects import changed_keys, plan_of, problems_of, read_folder

DATA = Path(__file__).parents[4] / "shared/data/artf"
pytestmark = [
    pytest.mark.conformance,
    pytest.mark.skipif(not DATA.is_dir(), reason="../shared/data is absent"),
]


@pytest.mark.parametrize(
    ("page", "evals"),
    [
        ("guide/intro/page.md", {"intro/heading", "guide/terms"}),
        ("guide/usage/page.md", {"usage/heading", "guide/terms"}),
        ("glossary/terms.txt", {"guide/terms"}),
    ],
)
def test_editing_a_page_changes_the_keys_that_cover_it(page, evals):
    assert changed_keys(read_folder(DATA / "runtime-relations"), {page: "edited"}) == evals


def test_the_agent_example_offers_its_tools_and_variants():
    scope = plan_of(read_folder(DATA / "agent-tools")).select(["spec"], profile="anthropic")
    criteria = scope.criteria(scope.evals[0])
    assert criteria["backend"] == "anthropic"
    assert list(criteria["tools"]["requirements"]["agent_tools"]) == ["read"]


def test_each_single_declaration_parses():
    files = read_folder(DATA / "single")
    assert len(files) == 8
    assert {name: read_declaration(text).document.faults for name, text in files.items()} == {
        name: [] for name in files
    }


@pytest.mark.parametrize(
    ("name", "key", "instead"),
    [
        ("mounts", "mounts", "{name}"),
        ("central-path", "path", "FILE.artf"),
        ("dependency-eval", "evals.ready.profile.kind", "payload.instruction"),
    ],
)
def test_another_version_is_told_what_to_write_instead(name, key, instead):
    problems = problems_of({"index.artf": (DATA / f"other-versions/{name}.artf").read_bytes()})
    [message] = [problem.message for problem in problems if problem.key == key]
    assert instead in message
