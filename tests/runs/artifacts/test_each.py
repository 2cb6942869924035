import random

import pytest

from runs.artifacts.problems import InvalidDeclarations
from runs.errors import Refusal
from tests.runs.artifacts.projects import (
    Executable,
    Link,
    agent,
    artf,
    changed_keys,
    checked,
    covered_paths,
    human,
    keys_of,
    plan_of,
    runtime,
)

A, B = "art/look:a.png", "art/look:deep/b.png"


def gallery(declared=None, each="*.png", **keys):
    look = (declared or human("Compare {file} of {art} with {style}.")) | {"each": each}
    return {
        "art/index.artf": artf("art", evals={"look": look}, **keys),
        "art/a.png": "a",
        "art/deep/b.png": "b",
        "art/notes.txt": "notes",
        "style/index.artf": artf("style", basis=True),
        "style/guide.md": "guide",
    }


@pytest.mark.parametrize(
    "declared", [human("{art} {style}"), agent("{art} {style}"), runtime("{file}", "{style}")]
)
def test_a_member_covers_its_file_and_what_the_eval_names(declared):
    files = gallery(declared)
    assert list(keys_of(files)) == [A, B]
    assert covered_paths(files, A) == {"art/a.png", "style/guide.md"}
    assert changed_keys(files, {"art/a.png": "new"}) == {A}
    assert changed_keys(files, {"art/a.png": Executable("a")}) == {A}
    assert changed_keys(files, {"style/guide.md": "new"}) == {A, B}
    others = {"art/notes.txt": "new", "art/c.png": "c", "art/deep/index.artf": checked("deep")}
    assert not changed_keys(files, others)
    assert not changed_keys(files, gallery(declared, each=["*.png", "*.jpg"]))
    twins = keys_of(files | {"art/twin.png": "a"})
    assert len(set(twins.values())) == 3


def test_a_command_gets_the_file_and_covers_what_it_points_at_in_its_target():
    files = gallery(runtime("{art}/notes.txt", "--in={file}", command="./check"))
    files["art/check"] = Executable("true")
    scope = plan_of(files).select([])
    arguments = scope.command(scope.evals[1], {}).arguments("/w")
    assert arguments == ["/w/art/check", "/w/art/notes.txt", "--in=/w/art/deep/b.png"]
    assert covered_paths(files, A) == {"art/a.png", "art/notes.txt", "art/check"}
    assert changed_keys(files, {"art/check": Executable("false")}) == {A, B}
    assert changed_keys(gallery(runtime("{art}", "{file}")), {"art/a.png": "new"}) == {A, B}


def test_a_link_counts_with_what_it_leads_to():
    files = gallery() | {"art/a.png": Link("../raw/l"), "raw/l": Link("x"), "raw/x": "1"}
    assert covered_paths(files, A) == {"art/a.png", "raw/l", "raw/x", "style/guide.md"}
    assert changed_keys(files, {"raw/x": "2"}) == {A}


def test_neither_a_part_nor_a_fingerprint_keeps_a_file_from_review():
    files = gallery(each="*", fingerprint={"ignore": ["*.png"]})
    files["art/a.png.artf"] = artf("a", basis=True)
    assert list(keys_of(files)) == [A, B, "art/look:notes.txt"]
    assert changed_keys(files, {"art/a.png": "new"}) == {A}


@pytest.mark.parametrize(
    ("each", "picked"),
    [
        ("/*.png", [A]),
        ("deep/*.png", [B]),
        ("deep/", [B]),
        ("**/*.png", [A, B]),
        (["*.png", "!deep/"], [A]),
        (["*.png", "!*", "b.png"], [B]),
    ],
)
def test_patterns(each, picked):
    assert list(keys_of(gallery(each=each))) == picked


def test_an_aspect_has_only_what_it_selects():
    files = gallery() | {"art/index.artf": artf("whole")}
    files["art/some.artf"] = artf("art", select=["deep"], evals={"look": human(each="*.png")})
    assert list(keys_of(files)) == [B]


def test_a_script_or_false_still_has_its_say():
    assert set(keys_of(gallery(fingerprint=False)).values()) == {None}
    files = gallery() | {"art/deep/index.artf": artf("d", fingerprint={"script": {"command": "v"}})}
    one, two = keys_of(files, d="1"), keys_of(files, d="2")
    assert (one[A] == two[A], one[B] == two[B]) == (True, False)


def test_dependants_wait_for_every_member_and_selectors_pick_all_or_one():
    plan = plan_of(gallery() | {"site/index.artf": checked("site", "{art}")})
    scope = plan.select([])
    assert [each.id for each in scope.evals] == [A, B, "site/check"]
    assert scope.gates[scope.gates[2][0]] == (0, 1)
    for selector, selected in {"art": {A, B}, "art/look": {A, B}, B: {B}}.items():
        scope = plan.select([selector])
        assert (scope.selected, scope.explicit, len(scope.evals)) == (selected, selected, 2)
    assert plan.select(["site"]).selected == {"site/check"}
    for unknown in ("art/look:c.png", "art/look:", "site/check:a.png"):
        with pytest.raises(Refusal, match="No eval is named"):
            plan.select([unknown])


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (gallery(each="*.jpg"), "No file of art matches"),
        (gallery(each=["*.png", "!*.png"]), "No file of art matches"),
        (gallery(each=[]), "at least one pattern"),
        (gallery(each="./a.png"), "'..' step"),
        (gallery(each="*.{png,jpg}"), "braces"),
        (gallery(each="deep\\*.png"), "between folders"),
        (gallery(runtime("a.png")), "must be {file}"),
        (gallery(runtime("{file}.txt")), "among other text"),
        (gallery(human("{all}")) | {"index.artf": artf("all")}, "holds all of art"),
        (gallery() | {"f/index.artf": artf("file")}, "Rename the Artifact file"),
        ({"x": "", "x.artf": artf("x", evals={"e": human(each="*")})}, "not a file"),
    ],
)
def test_what_would_pass_unseen_is_refused(files, message):
    with pytest.raises(InvalidDeclarations, match=message):
        plan_of(files).select([])


def test_a_key_changes_exactly_when_a_file_of_its_cover_does():
    chance = random.Random(7)
    paths = [f"{a}/{b}" for a in ("art", "art/deep", "style", "raw") for b in ("a.png", "c.txt")]
    for _ in range(40):
        declared = chance.choice([human(), agent("{style}"), runtime("{file}", "{art}/deep")])
        files = gallery(declared) | dict.fromkeys(paths, "old")
        files[f"art/{chance.choice(['', 'deep/'])}l.png"] = Link(chance.choice(["c.txt", "../raw"]))
        edited = chance.choice(paths)
        covering = {each for each in keys_of(files) if edited in covered_paths(files, each)}
        assert changed_keys(files, {edited: "new"}) == covering
