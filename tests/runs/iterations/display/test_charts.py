import random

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


def test_variants_with_the_same_figures_share_a_dot_that_names_them_all():
    points = [Point(1, "a", 2, 0), Point(2, "b", 2, 0), Point(3, "c", 4, 40)]
    worse, best = scatter(points, PLAIN, PLAIN).dots
    assert (best.rank, best.label.text, best.title) == (1, "a +1", "a, b: drift 0, 2")
    assert (worse.x, worse.y, worse.label.on_left) == (100, 0, True)


def test_crowded_labels_move_aside_or_give_way_to_better_variants():
    points = [Point(rank, f"variant-{rank}", 90 + rank / 10, 90) for rank in range(1, 9)]
    labels = {dot.rank: dot.label for dot in scatter(points, PLAIN, PLAIN).dots if dot.label}
    assert 1 in labels
    assert 8 not in labels
    assert len({(label.y, label.on_left) for label in labels.values()}) == len(labels) > 1


def test_a_trend_leaves_a_gap_where_there_is_no_score():
    chart = trend([Reading(str(value), "/", value) for value in (4, 2, None, 1, None)], PLAIN)
    assert [(stop.x, stop.y) for stop in chart.stops] == [(10, 0), (30, 50), (70, 75)]
    assert chart.segments == [tuple(chart.stops[:2])]
    assert chart.latest is None
