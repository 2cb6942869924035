from fractions import Fraction
from itertools import product

import pytest

from runs.convergence.rules.votes import Tally
from tests.support.panels import settings_of

THRESHOLDS = [Fraction(each) for each in ("0", "0.2", "0.5", "0.6", "2/3", "0.7", "1")]


def polled(votes, threshold):
    tally = Tally(len(votes), threshold)
    while seats := tally.next_seats:
        tally = tally.after(votes[seat] for seat in seats)
    return tally


def by_full_count(votes, threshold):
    """The rule as it is stated, with every seat asked."""
    if Fraction(votes.count("uphold"), len(votes)) >= threshold:
        return "survived"
    at_best = Fraction(len(votes) - votes.count("refute"), len(votes))
    return "refuted" if at_best < threshold else "undecided"


def every_poll(most_seats, kinds):
    for seats, threshold in product(range(1, most_seats + 1), THRESHOLDS):
        for votes in product(kinds, repeat=seats):
            yield votes, threshold


@pytest.mark.parametrize(
    ("upholds", "seats", "threshold"),
    [(3, 5, 0.6), (3, 10, 0.3), (3, 20, 0.15), (7, 10, 0.7), (7, 25, 0.28), (2, 3, "2/3")],
)
def test_a_share_that_equals_the_threshold_reaches_it(upholds, seats, threshold):
    share = settings_of(vote_threshold=threshold).vote_threshold
    votes = ["uphold"] * upholds + ["refute"] * (seats - upholds)

    assert polled(votes, share).fate == "survived"
    assert polled([*votes[1:], "refute"], share).fate == "refuted"


def test_stopping_early_gives_the_fate_of_a_full_count():
    for votes, threshold in every_poll(6, ["uphold", "refute", None]):
        assert polled(votes, threshold).fate == by_full_count(votes, threshold), (votes, threshold)


def test_no_vote_is_asked_for_that_could_not_change_the_fate():
    for votes, threshold in every_poll(7, ["uphold", "refute"]):
        if asked := len(polled(votes, threshold).votes):
            but_the_last = votes[: asked - 1] + (None,) * (len(votes) - asked + 1)
            assert by_full_count(but_the_last, threshold) == "undecided", (votes, threshold)


def test_nobody_more_is_asked_once_too_many_calls_have_failed():
    assert polled([None] * 5, Fraction(7, 10)).votes == (None,) * 4
