import random
from itertools import combinations, product
from math import comb

import pytest

from runs.iterations.noise.chance import Evidence, Split, shuffle, sign_flip, threshold
from runs.iterations.noise.intervals import mean_and_interval
from tests.support.simulations import covers_the_truth, how_often, names_a_winner, sees_a_change


def two_sided(totals, seen):
    tails = sum(each <= seen for each in totals), sum(each >= seen for each in totals)
    return min(1, 2 * min(tails) / len(totals))


def test_both_tests_agree_with_trying_every_permutation():
    dice = random.Random(3)
    for _ in range(40):
        differences = [dice.randint(-4, 6) for _ in range(dice.randint(0, 7))]
        flips = list(map(sum, product(*[(each, -each) for each in differences])))
        assert sign_flip(differences) == pytest.approx(two_sided(flips, sum(differences)))

        sizes = [(dice.randint(1, 3), dice.randint(1, 3)) for _ in range(2)]
        splits = [Split(dice.randint(0, a), a, dice.randint(0, b), b) for a, b in sizes]
        draws = [
            [sum(n < s.bad_before + s.bad_after for n in after) for after in picks]
            for s in splits
            for picks in [combinations(range(s.before + s.after), s.after)]
        ]
        expected = two_sided(list(map(sum, product(*draws))), sum(s.bad_after for s in splits))
        assert shuffle(splits).p_value == pytest.approx(expected)


def test_a_long_sum_is_close_to_the_binomial():
    exact = 2 * sum(comb(100, wins) for wins in range(61, 101)) / 2**100
    assert sign_flip([3] * 61 + [-3] * 39) == pytest.approx(exact, abs=0.001)


def test_only_tests_that_could_succeed_raise_the_bar():
    able, unable = Evidence(1, 0.001, False), Evidence(1, 0.5, False)
    assert threshold([able] * 4 + [unable] * 50, 0.05) == 0.05 / 4
    assert threshold([unable], 0.05) == 0


def test_single_samples_get_wilsons_interval():
    assert mean_and_interval([1] * 8 + [0] * 2) == pytest.approx((0.8, 0.4902, 0.9433), abs=1e-4)
    assert mean_and_interval([1] * 10) == pytest.approx((1, 0.7225, 1), abs=1e-4)
    assert mean_and_interval([0.8] * 10)[1] > 0.6


@pytest.mark.parametrize(
    ("trial", "size", "options"),
    [
        (names_a_winner, (30, 1), {}),
        (names_a_winner, (12, 3), {"variants": 4}),
        (names_a_winner, (10, 10), {"own_strengths": True}),
        (sees_a_change, (1, 3), {}),
        (sees_a_change, (30, 1), {}),
        (sees_a_change, (6, 5), {"variants": 2}),
    ],
)
def test_variants_that_are_the_same_are_seldom_called_different(trial, size, options):
    assert how_often(trial, 300, *size, **options) <= 0.06


@pytest.mark.parametrize("trial", [names_a_winner, sees_a_change])
def test_a_gap_of_15_points_over_200_scenarios_is_found(trial):
    assert how_often(trial, 50, 200, 1, gap=0.15) >= 0.85
    assert how_often(trial, 15, 200, 3, gap=0.15) == 1


@pytest.mark.parametrize("spread", [0.2, 20])
def test_an_interval_holds_the_true_rate_whether_or_not_repeats_agree(spread):
    assert 0.92 <= how_often(covers_the_truth, 400, 20, 5, spread=spread) <= 0.99
