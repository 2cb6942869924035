from hypothesis import given, settings
from hypothesis import strategies as st

from runs.artifacts.plan import Planner
from runs.trees.limits import Limits
from tests.runs.artifacts.projects import (
    Executable,
    Link,
    Store,
    artf,
    changed_keys,
    human,
    keys_of,
    runtime,
)

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=120)


def declarations(title="Title"):
    def evals(instruction):
        asked = {"title": title, "payload": {"instruction": instruction}}
        return {"run": runtime() | asked, "sign": human() | asked}

    return {
        "app/index.artf": artf("app", evals=evals("Compare with {lib} and {picks}.")),
        "app/part/index.artf": artf("part", evals=evals("Look."), parts=["extra"]),
        "lib/index.artf": artf("lib", fingerprint={"ignore": ["build/"]}),
        "extra/index.artf": artf("extra"),
        "docs/index.artf": artf("docs", evals=evals("Compare with {part}.")),
        "docs/picks.artf": artf("picks", select=["picked"]),
        "docs/picked/keep": "",
    }


COVERED_BY = {
    "": set(),
    "apple/": set(),
    "app/": {"app"},
    "app/node_modules/deep/": {"app"},
    "app/part/": {"app", "part", "docs"},
    "extra/": {"app", "part", "docs"},
    "lib/src/": {"app"},
    "lib/src/build/": set(),
    "docs/": {"docs"},
    "docs/picked/": {"app", "docs"},
}
places = st.tuples(st.sampled_from(list(COVERED_BY)), st.sampled_from(["a", "b c", "é", ".h"]))
texts = st.sampled_from(["a", "b", "a\n", "a\r\n", "../a"])
# The three forms of one text differ only in the executable bit or in being a link.
contents = st.one_of(texts, texts.map(Executable), texts.map(Link))
trees = st.dictionaries(places.map("".join), contents, max_size=12)


@seeded
@given(trees, places, st.lists(st.none() | contents, min_size=2, max_size=2, unique_by=repr))
def test_a_change_to_one_file_changes_exactly_the_keys_that_cover_it(tree, place, versions):
    path = "".join(place)
    before, after = (
        keys_of({p: c for p, c in {**declarations(), **tree, path: each}.items() if c is not None})
        for each in versions
    )
    changed = {each for each in before if before[each] != after[each]}
    assert changed == {f"{name}/{e}" for name in COVERED_BY[place[0]] for e in ("run", "sign")}


@settings(seeded, max_examples=40)
@given(trees, st.text(st.characters(categories=["L", "P"]), min_size=1))
def test_no_title_changes_a_key(tree, title):
    assert changed_keys({**declarations(), **tree}, declarations(title)) == set()


@settings(seeded, max_examples=40)
@given(st.lists(st.tuples(trees, st.sampled_from(["", "*", "src"])), min_size=2, max_size=4))
def test_what_a_planner_remembers_never_shows_in_a_key(history):
    store = Store()
    planner = Planner(store, Limits())
    for tree, ignored in history:
        files = {**declarations(), **history[0][0], **tree}
        if ignored:
            files["lib/index.artf"] = artf("lib", fingerprint={"ignore": [ignored]})
        remembered = planner.plan(store.add(files)).select([]).keys({})
        assert list(remembered) == list(keys_of(files).values())
