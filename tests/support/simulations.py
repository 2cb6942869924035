"""One trial each of the rules for noise, on variants whose true pass rates are known."""

from random import Random

from runs.iterations.noise.changes import changes
from runs.iterations.noise.intervals import mean_and_interval
from runs.iterations.noise.leads import behind, sure_lead
from tests.support.samples import difficulties, eased, pairs, record

MEAN = 0.6


def how_often(trial, trials, *arguments, **options):
    dice = Random(9)
    return sum(trial(dice, *arguments, **options) for _ in range(trials)) / trials


def names_a_winner(dice, scenarios, repeats, variants=2, gap=0.0, own_strengths=False):
    """With a gap, only the truly better variant counts."""
    chances = difficulties(dice, scenarios, MEAN)
    records = [record(dice, eased(chances, MEAN, gap), repeats)]
    for _ in range(variants - 1):
        theirs = difficulties(dice, scenarios, MEAN) if own_strengths else chances
        records.append(record(dice, theirs, repeats))
    leader, *rivals = sorted(records, key=lambda each: -sum(cell.passed for cell in each.values()))
    wins = all(behind([sure_lead(leader, rival, repeats) for rival in rivals]))
    return wins and (not gap or leader is records[0])


def sees_a_change(dice, scenarios, repeats, variants=1, gap=0.0):
    """With a gap, only a regression counts."""
    chances = difficulties(dice, scenarios, MEAN)
    better = eased(chances, MEAN, gap)
    found = changes({n: pairs(dice, better, chances, repeats) for n in range(variants)})
    moves = {move for each in found.values() for move in (each.pass_rate, each.drift, *each.cells)}
    return "regressed" in moves if gap else moves != {"within_noise"}


def covers_the_truth(dice, scenarios, repeats, mean=MEAN, spread=2.0):
    cells = record(dice, difficulties(dice, scenarios, mean, spread), repeats).values()
    _, low, high = mean_and_interval([cell.passed / repeats for cell in cells])
    return low <= mean <= high
