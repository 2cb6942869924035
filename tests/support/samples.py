"""Live reports, written out or drawn by chance, with no model."""

import json

from runs.iterations.manifests.manifest import LIVE, Backend, Budget, Manifest, Scenario, Variant
from runs.iterations.noise.changes import Draw, Pair
from runs.iterations.noise.leads import Passes
from runs.iterations.reports.report import build_report
from runs.iterations.reports.report_file import read_side
from runs.iterations.reports.samples import judged_sample, live_row, unjudged_sample
from tests.support.matrices import driven

WRONG = {"category": "expectation", "severity": "error", "message": "It does not say Paris."}
WARNING = {"category": "wait", "severity": "warn", "message": "It waited."}
_DRIVEN = {
    "+": driven(latency_ms=100, cost_usd=0.01),
    "w": driven(latency_ms=100, cost_usd=0.01, warnings=1, findings=[WARNING]),
    "-": driven(latency_ms=300, cost_usd=0.01, passed=False, errors=1, findings=[WRONG]),
}


def sample(mark, repeat=1, variant=None):
    """+ passed, - failed, w warned, ? unchecked, ! broken, / skipped; or (mark, its fields)."""
    mark, fields = (mark, {}) if isinstance(mark, str) else mark
    if mark in "!/":
        outcome = "broken" if mark == "!" else "skipped"
        return unjudged_sample(repeat, outcome, "no answer") | fields
    played = _DRIVEN[mark.replace("?", "+")]
    answer = "Lyon" if mark == "-" else "Paris"
    made = judged_sample(repeat, variant or Variant("v"), played, answer=answer, spent_usd=0.02)
    return made | {"checked": mark != "?"} | fields


def live_report(columns, **settings):
    """Each variant, or its id, with its cells. In a string of marks, spaces part the cells."""
    variants = [each if isinstance(each, Variant) else Variant(each) for each, _ in columns]
    cells = [each.split() if isinstance(each, str) else each for _, each in columns]
    scenarios = [Scenario(f"s{n}", backend=Backend(LIVE)) for n in range(len(cells[0]))]
    manifest = Manifest("trial", None, None, None, None, scenarios, variants, Budget(), {})
    rows = [
        live_row(
            scenario,
            variant,
            [sample(mark, repeat, variant) for repeat, mark in enumerate(column[n], 1)],
            f"Question {n}",
        )
        for n, scenario in enumerate(scenarios)
        for variant, column in zip(variants, cells, strict=True)
    ]
    return build_report(manifest._replace(repeats=len(cells[0][0]), **settings), rows, None)


def live_side(**columns):
    return read_side("summary.json", json.dumps(live_report(columns.items())).encode())


def difficulties(dice, scenarios, mean, spread=2.0):
    """Each scenario's chance of a pass. The lower `spread`, the more its repeats agree."""
    return [dice.betavariate(spread * mean, spread * (1 - mean)) for _ in range(scenarios)]


def eased(chances, mean, gap):
    """Those of a variant that is better by `gap` on average."""
    return [chance + (1 - chance) * gap / (1 - mean) for chance in chances]


def record(dice, chances, repeats):
    return {
        n: Passes(sum([dice.random() < chance for _ in range(repeats)]), repeats)
        for n, chance in enumerate(chances)
    }


def pairs(dice, before, after, repeats):
    draws = Draw(False, 0), Draw(True, 1125)
    return [
        Pair(*([draws[dice.random() >= chance] for _ in range(repeats)] for chance in chances))
        for chances in zip(before, after, strict=True)
    ]
