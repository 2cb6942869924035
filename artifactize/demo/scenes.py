"""What happened in the sample Project before the newcomer arrived, oldest first."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from artifactize.demo.files import Edit
from runs.states import Kind, Verdict


class Answer(NamedTuple):
    verdict: Verdict
    fields: Mapping[str, Any]
    comment: str


class Scene(NamedTuple):
    """One Run of the previous release with some edits, and the answer to its sign-off."""

    name: str
    lane: str
    edits: Sequence[Edit] = ()
    reuse_only: Sequence[Kind] = ()
    answer: Answer | None = None


GUIDE = "guide/brewing.md"
RECIPES = "pourover/recipes.py"

# Every scene starts from this, so no Receipt of theirs settles the newcomer's own Run.
PREVIOUS_RELEASE = (
    Edit("pourover/__init__.py", '"1.1.0"', '"1.0.0"'),
    Edit("CHANGELOG.md", "## 1.1.0\n\n- The guide says what to do about a sour cup.\n\n", ""),
    Edit(GUIDE, "If the cup is sour, make the *grind* finer. ", ""),
)

# Each sign-off is answered or superseded, so that the queue ends up empty.
SCENES = (
    Scene(
        "release",
        lane="main",
        answer=Answer(Verdict.GREEN, {"brewed": True}, "Brewed two cups from it. Good to go."),
    ),
    Scene("failing-tests", lane="bigger-bloom", edits=[Edit(RECIPES, "BLOOM = 2", "BLOOM = 3")]),
    Scene(
        "endless-loop",
        lane="even-pours",
        edits=[
            Edit(RECIPES, "while poured < water:", "while poured <= water:"),
            Edit("pourover/index.artf", "timeout_ms = 60000", "timeout_ms = 500"),
        ],
    ),
    Scene(
        "missing-tool",
        lane="smaller-chart",
        edits=[Edit("guide/pours.png.artf", '"python3"', '"uninstalled-png-checker"')],
    ),
    Scene("breezy-draft", lane="shorter-guide", edits=[Edit(GUIDE, "1. Weigh", "1. Simply weigh")]),
    Scene("first-draft", lane="shorter-guide", edits=[Edit(GUIDE, "just off the boil", "hot")]),
    Scene(
        "second-draft",
        lane="shorter-guide",
        edits=[Edit(GUIDE, "just off the boil", "warm")],
        answer=Answer(
            Verdict.RED,
            {"changes": ["Say how hot the water is: warm water makes a sour cup."]},
            "Shorter is welcome, but this loses a fact.",
        ),
    ),
    Scene(
        "reuse-only",
        lane="stronger-cups",
        edits=[Edit(RECIPES, '"strong": 14', '"strong": 13')],
        reuse_only=[Kind.RUNTIME, Kind.HUMAN],
    ),
    Scene("signed-release", lane="main"),
)
