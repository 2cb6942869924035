import json
from decimal import Decimal
from fractions import Fraction

import pytest

from runs.convergence.rules.settings import InvalidSettings, read_settings
from tests.support.panels import settings_of


def problems(**given):
    with pytest.raises(InvalidSettings) as refusal:
        settings_of(**given)
    return refusal.value.problems


def test_the_defaults_are_one_producer_and_one_adversary_for_three_rounds():
    usual = settings_of()

    assert (usual.adversarial, usual.vote_threshold, usual.max_rounds) == (True, Fraction(7, 10), 3)
    assert (usual.producers, usual.adversaries) == (("fake/fake-1",), ("fake/fake-1",))
    assert (usual.max_calls, usual.max_cost_usd) == (1000, None)


@pytest.mark.parametrize("threshold", [0, 1, 0.5, 1e-05, "2/3", "0.12345678901234567891"])
def test_settings_come_back_from_json_as_they_were(threshold):
    given = settings_of(
        adversarial=False,
        vote_threshold=threshold,
        max_rounds=5,
        producers_per_item=2.0,
        adversaries_per_finding=3,
        producer_models=["a/one", "b/vendor/two"],
        producer_prompt="Find typos in {item}",
        max_cost_usd=0.1,
    )

    assert read_settings(json.loads(json.dumps(given.as_json()))) == given
    assert (given.vote_threshold, given.max_cost_usd) == (Fraction(str(threshold)), Decimal("0.1"))
    assert given.models == ("a/one", "b/vendor/two")


@pytest.mark.parametrize(
    ("key", "values"),
    [
        ("adversarial", ["false", 0]),
        ("vote_threshold", [-0.1, 1.01, 70, float("nan"), True, "1/0", "1e-999999999", "", [1]]),
        ("max_rounds", [0, -1, 21, 1.5, "3", True, float("inf"), float("nan"), 10**400]),
        ("producers_per_item", [0, 26]),
        ("adversaries_per_finding", [0, -1]),
        ("max_calls", [0, 100_001]),
        ("max_cost_usd", [0, -1, float("inf"), "free", True]),
        ("model", ["", None, "gpt", "/gpt", "fake/", "fake/a\0b", "fake/a\n", 4]),
        ("producer_models", ["a/b", ["gpt"], [None], ["a/b", "c/d"]]),
        ("producer_prompt", ["Look at {finding}", 4, "{item}\0", "{item}" * 4000]),
        ("adversary_prompt", ["", "Look at {item}"]),
    ],
)
def test_a_bad_value_is_refused_by_its_key(key, values):
    for value in values:
        assert list(problems(**{key: value})) == [key], value


def test_every_problem_is_told_at_once_with_the_nearest_name():
    found = problems(adversaries=3, max_rounds=0, model="")

    assert found.keys() == {"adversaries", "max_rounds", "model"}
    assert 'Did you mean "adversaries_per_finding"?' in found["adversaries"]


def test_no_model_is_needed_if_each_role_has_its_own():
    given = read_settings({"producer_models": ["a/1"], "adversary_models": ["b/2"]})

    assert given.models == ("a/1", "b/2")
