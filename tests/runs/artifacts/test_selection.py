from graphlib import TopologicalSorter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runs.errors import Refusal
from tests.runs.artifacts.projects import agent, artf, checked, human, plan_of, runtime

SHOP = {
    "app/index.artf": artf("app", evals={"test": runtime("{lib}"), "sign": human()}),
    "app/ui/index.artf": checked("ui", "{api}"),
    "api/index.artf": checked("api", "{ui}"),
    "lib/index.artf": checked("lib", "{spec}", "{draft}"),
    "spec/index.artf": artf("spec", basis=True),
    "draft/index.artf": artf("draft"),
    "other/index.artf": checked("other"),
}
APP = {"app/test", "app/sign", "ui/check"}


def ids(scope):
    return [each.id for each in scope.evals]


def test_an_artifact_selects_its_parts_and_their_cycle_and_needs_its_inputs():
    scope = plan_of(SHOP).select(["app"])
    assert ids(scope) == sorted(APP | {"api/check", "lib/check"})
    assert (scope.selected, scope.explicit) == (APP | {"api/check"}, APP)
    assert scope.unreviewed == ["draft"]


def test_an_eval_selects_itself_and_needs_the_rest_of_its_artifact():
    plan = plan_of(SHOP)
    scope = plan.select(["app/test"])
    assert scope.selected == scope.explicit == {"app/test"}
    assert ids(scope) == ids(plan.select(["app"]))


def test_recursive_selects_all_that_is_needed_and_forces_no_more():
    scope = plan_of(SHOP).select(["app/test"], recursive=True)
    assert (scope.selected, scope.explicit) == (set(ids(scope)), {"app/test"})


def test_no_selector_selects_everything():
    plan = plan_of(SHOP)
    scope = plan.select([])
    assert scope.selected == scope.explicit == set(plan.evals)


@pytest.mark.parametrize(("selector", "near"), [("ap", "app"), ("app/tests", "app/test")])
def test_an_unknown_selector_gets_a_suggestion(selector, near):
    with pytest.raises(Refusal, match=f'"{selector}". Did you mean "{near}"'):
        plan_of(SHOP).select([selector])


VARIED = {
    "a/index.artf": artf(
        "a",
        evals={
            "sign": human(),
            "test": runtime() | {"profile_variants": {"full": runtime("{b}")["profile"]}},
        },
    ),
    "b/index.artf": artf("b", evals={"review": agent()}),
}


def test_a_variant_brings_its_own_inputs_and_key():
    plan = plan_of(VARIED)
    default, full = plan.select(["a"]), plan.select(["a"], profile="full")
    assert ids(full) == [*ids(default), "b/review"]
    assert full.criteria(full.evals[1])["args"] == ["{b}"]
    assert full.keys({})[0] == default.keys({})[0]
    assert full.keys({})[1] != default.keys({})[1]


@pytest.mark.parametrize(
    ("profile", "said"), [("ful", 'Did you mean "full"'), ("full", "missing from b/review")]
)
def test_a_variant_never_falls_back_to_the_default(profile, said):
    with pytest.raises(Refusal, match=said):
        plan_of(VARIED).select([], profile=profile)


def waits(scope):
    """The ids that each Eval waits for, with groups opened."""

    def opened(index):
        if index < len(scope.evals):
            return {scope.evals[index].id}
        return {each for member in scope.gates[index] for each in opened(member)}

    return {
        each.id: {other for gate in scope.gates[index] for other in opened(gate)}
        for index, each in enumerate(scope.evals)
    }


def naive_waits(evals):
    def reach(name):
        found = {name}
        while more := {i for e in evals if e.artifact in found for i in e.inputs} - found:
            found |= more
        return found

    def evals_around(name):
        return [e for e in evals if e.artifact in reach(name) and name in reach(e.artifact)]

    def outside(each):
        return [name for name in each.inputs if each.artifact not in reach(name)]

    def gates(each):
        referrers = (
            [each] if len(outside(each)) == len(each.inputs) else evals_around(each.artifact)
        )
        found = {e.id for r in referrers for name in outside(r) for e in evals_around(name)}
        if each.kind == "human":
            found |= {e.id for e in evals if e.artifact == each.artifact and e.kind != "human"}
        return found

    return {each.id: gates(each) for each in evals}


NAMES = "abcdef"
random_evals = st.lists(
    st.tuples(st.sampled_from([agent, human]), st.lists(st.sampled_from(NAMES), max_size=2)),
    max_size=3,
)


@settings(derandomize=True, database=None, deadline=None, max_examples=120)
@given(st.tuples(*[random_evals] * len(NAMES)), st.lists(st.sampled_from(NAMES), max_size=1))
def test_gates_follow_the_three_rules_and_never_loop(graph, selectors):
    files = {}
    for name, drawn in zip(NAMES, graph, strict=True):
        evals = {
            f"e{index}": kind("See " + " ".join(f"{{{each}}}" for each in inputs))
            for index, (kind, inputs) in enumerate(drawn)
        }
        files[f"{name}/index.artf"] = artf(name, evals=evals)
    plan = plan_of(files)
    scope = plan.select(selectors)
    expected = naive_waits(list(plan.evals.values()))
    assert waits(scope) == {each: expected[each] for each in ids(scope)}
    assert len(list(TopologicalSorter(dict(enumerate(scope.gates))).static_order())) == len(
        scope.gates
    )


def test_a_part_does_not_gate_its_whole():
    scope = plan_of({"index.artf": checked("app"), "lib/index.artf": checked("lib")}).select([])
    assert waits(scope) == {"app/check": set(), "lib/check": set()}


def test_gates_stay_linear_when_many_wait_for_many():
    files = {
        "down/index.artf": artf("down", evals={f"e{n}": runtime("{up}") for n in range(100)}),
        "up/index.artf": artf("up", evals={f"e{n}": runtime() for n in range(100)}),
    }
    assert sum(map(len, plan_of(files).select([]).gates)) == 200


def test_what_stands_in_for_a_trace_and_the_artifact_to_name_for_a_path():
    plan = plan_of(
        {
            "app/index.artf": checked("app", "{lib}"),
            "app/part/index.artf": artf("part", fingerprint={"files": ["src"]}),
            "lib/index.artf": checked("lib", "{core}"),
            "core/index.artf": artf("core"),
            "some.artf": artf("some", select=["core/c.py", "stray.txt"]),
            **dict.fromkeys(["stray.txt", "app/part/src/p.py", "core/c.py"], ""),
        }
    )
    scope = plan.select(["app"])
    assert scope.dependencies(scope.evals[0]) == ["app", "app/part", "core", "lib"]
    paths = ["core/c.py", "stray.txt", "unowned"]
    assert list(map(plan.artifact_at, paths)) == ["core", "some", None]
    # Naming `part`, or its whole, would stop `unlisted` from being traced.
    narrowed = ["app/part/src/p.py", "app/part/unlisted", "app/own.py"]
    assert list(map(plan.artifact_at, narrowed)) == [None] * 3
