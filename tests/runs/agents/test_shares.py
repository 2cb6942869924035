"""The division of a limit, played out by workers that look at it in any order."""

import random
from collections import Counter

import pytest

from runs.agents.shares import Share, claim, due


def test_who_wants_little_leaves_the_rest_to_the_others():
    shares = {"a": Share(wanted=1), "b": Share(wanted=10), "c": Share(wanted=10)}
    assert due(10, shares) == {"a": 1, "b": 5, "c": 4}
    assert due(10, {"a": Share(wanted=1), "b": Share(wanted=3)}) == {"a": 4, "b": 6}


@pytest.mark.parametrize(("limit", "workers"), [(1, 2), (1, 5), (2, 3), (3, 3), (8, 3), (5, 9)])
def test_the_limit_is_never_passed_and_nobody_starves(limit, workers):
    chance, names = random.Random(limit * workers), [f"w{number}" for number in range(workers)]
    shares, places, in_use, calls = {}, Counter(), Counter(), Counter()
    for name in chance.choices(names, k=1500):
        in_use[name] -= chance.randint(0, in_use[name])
        kept = max(in_use[name], places[name])
        shares[name], part = claim(limit, shares, name, kept, wanted=limit)
        places[name] = min(shares[name].held, part)
        calls[name] += (begun := max(places[name] - in_use[name], 0))
        in_use[name] += begun
        assert in_use.total() <= sum(each.held for each in shares.values()) <= limit

    assert min(calls[name] for name in names) > calls.total() / workers / 3


def test_a_lowered_limit_is_reached_as_calls_end():
    shares = {"a": Share(4, 8, 1), "b": Share(4, 8, 2)}
    assert claim(2, shares, "a", 3, 8) == (Share(3, 8, 1), 1)
