import random
from itertools import combinations
from math import hypot

from runs.charts import Axis, Reading, Scale, trend
from runs.iterations.display.charts import Point, scatter

PLAIN = Axis(lambda value: f"{value:g}")


def test_a_scale_holds_its_values_in_a_few_steps_and_wastes_less_than_one():
    chance = random.Random(5)
    for _ in range(500):
        highest = chance.choice([1, 2, 5, chance.random() + 1]) * 10 ** chance.randint(-5, 14)
        scale = Scale.to_hold([0, highest], smallest_step=1e-6)
        assert 1 <= scale.steps <= 4
        assert 100 - 100 / scale.steps < scale.across(highest) <= 100


def test_a_chart_of_zeros_still_has_axes():
    chart = scatter([Point(1, "only", 0, 0)], PLAIN, PLAIN)
    assert [tick.label for tick in chart.rows] == ["0", "1"]
    assert [(dot.x, dot.y) for dot in chart.dots] == [(0, 100)]


def test_a_variant_steps_aside_from_a_better_one_and_points_back_to_its_place():
    points = [Point(1, "a", 2, 0), Point(2, "b", 2, 0), Point(3, "c", 4, 40)]
    worst, second, best = scatter(points, PLAIN, PLAIN).dots
    assert (best.x, best.y, best.moved_from, best.title) == (50, 100, None, "a: drift 0, 2")
    assert (second.x, second.y, second.moved_from) == (58, 100, (50, 100))
    assert (worst.x, worst.y, worst.label.on_left) == (100, 0, True)


def test_in_any_crowd_no_dot_covers_another_and_every_variant_is_named():
    chance = random.Random(9)
    for size in (2, 8, 40):
        points = [
            Point(rank, f"v{rank}", chance.choice([0, 90, 91]), chance.choice([0, 1, 90]))
            for rank in range(1, size + 1)
        ]
        dots = scatter(points, PLAIN, PLAIN).dots
        assert sum(dot.title.count("drift") for dot in dots) == size
        for one, other in combinations(dots, 2):
            # In the pixels of a phone's chart, where a dot is 20 wide.
            assert hypot((one.x - other.x) * 2.6, (one.y - other.y) * 2.08) > 20
            if one.label and other.label:
                assert (one.x, *one.label[1:]) != (other.x, *other.label[1:])


def test_a_trend_leaves_a_gap_where_there_is_no_score():
    chart = trend([Reading(str(value), "/", value) for value in (4, 2, None, 1, None)], PLAIN)
    assert [(stop.x, stop.y) for stop in chart.stops] == [(10, 0), (30, 50), (70, 75)]
    assert chart.segments == [tuple(chart.stops[:2])]
    assert chart.latest is None
