"""A live row boiled down to counts, so that a large report's answers need not stay in memory."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

from runs.iterations.noise.intervals import mean_and_interval
from runs.iterations.noise.leads import Passes
from runs.iterations.reports.figures import Calibration, Rate
from runs.iterations.reports.ranking import Outcome
from runs.iterations.reports.samples import JUDGED
from runs.iterations.reports.scoring import Row
from runs.states import Verdict


class Tally(NamedTuple):
    scenario_id: str
    outcome: Outcome
    passed: int
    failed: int
    broken: int
    skipped: int
    reused: int
    checked: bool
    spent_usd: float
    spent_known: bool
    # The rest are of its judged samples.
    drift: int
    cost_usd: float
    cost_known: bool
    latencies: list[int]
    verdicts: list[tuple[str, str | None]]
    """The expected one and the given one."""

    @classmethod
    def of(cls, row: Row, repeats: int) -> Self:
        samples = row.get("samples", [])
        judged = [each for each in samples if each["outcome"] in JUDGED]
        outcomes = [each["outcome"] for each in samples]
        if not samples:  # It was never taken up.
            outcomes = ["skipped" if row["skipped"] else "broken"] * repeats
        return cls(
            row["scenario_id"],
            Outcome.of(row),
            passed=outcomes.count("passed"),
            failed=outcomes.count("failed"),
            broken=outcomes.count("broken"),
            skipped=outcomes.count("skipped"),
            reused=sum([each["reused"] for each in judged]),
            checked=any(each["checked"] for each in judged),
            spent_usd=sum([each["spent_usd"] for each in samples]),
            spent_known=all(each["spent_known"] for each in samples),
            drift=sum([each["drift_score"] for each in judged]),
            cost_usd=sum([each["cost_usd"] for each in judged]),
            cost_known=all(each["cost_known"] for each in judged),
            latencies=[each["latency_ms"] for each in judged],
            verdicts=[
                (expected, each["verdict"])
                for each in judged
                if (expected := each["expected_verdict"])
            ],
        )

    @property
    def judged(self) -> int:
        return self.passed + self.failed


def by_scenario(results: Iterable[tuple[str, int, int]]) -> dict[str, Passes]:
    """From a scenario's id, the samples that count for it, and those that were judged."""
    record: dict[str, Passes] = {}
    for scenario, passed, judged in results:
        if judged:
            so_far = record.get(scenario, (0, 0))
            record[scenario] = Passes(so_far[0] + passed, so_far[1] + judged)
    return record


def rate_of(record: dict[str, Passes]) -> Rate | None:
    if not record:
        return None
    rate, low, high = mean_and_interval([passed / judged for passed, judged in record.values()])
    return {"rate": rate, "low": low, "high": high}


def calibration_of(tallies: Sequence[Tally]) -> Calibration | None:
    reviews = [(each.scenario_id, *pair) for each in tallies for pair in each.verdicts]
    agreement = rate_of(by_scenario((id, given == wanted, 1) for id, wanted, given in reviews))
    if agreement is None:
        return None

    def mistakes(expected: str, mistake: str) -> Rate | None:
        those = ((id, given == mistake, 1) for id, wanted, given in reviews if wanted == expected)
        return rate_of(by_scenario(those))

    red, green = Verdict.RED.value, Verdict.GREEN.value
    pairs = Counter((wanted, given) for _, wanted, given in reviews)
    return {
        "reviews": len(reviews),
        "agreed": pairs[red, red] + pairs[green, green],
        "agreement": agreement,
        "expected_red": sum(count for (wanted, _), count in pairs.items() if wanted == red),
        "false_passes": pairs[red, green],
        "false_pass_rate": mistakes(red, green),
        "expected_green": sum(count for (wanted, _), count in pairs.items() if wanted == green),
        "false_fails": pairs[green, red],
        "false_fail_rate": mistakes(green, red),
        "no_verdict": pairs[red, None] + pairs[green, None],
    }
