"""A Convergence beside the plain procedure, with simulated agents.

Run it with `python -m tests.benchmarks.convergence`. See docs/convergence-algorithm.md.
"""

import asyncio
import sys
import time
from collections import Counter
from dataclasses import replace
from fractions import Fraction
from functools import partial
from random import Random
from unittest.mock import patch

from runs.convergence.rules.findings import Finding, Severity
from runs.convergence.rules.items import items_of
from runs.convergence.rules.rounds import converge
from runs.convergence.rules.votes import Tally
from tests.support.panels import REFUTE, UPHOLD, settings_of

SETTINGS = settings_of(producers_per_item=3, adversaries_per_finding=5, max_calls=100_000)
ITEMS = items_of([f"Module {number}" for number in range(4)])
PLANTED = [(truth, number) for truth in ("true", "false") for number in range(2)]
RAISED = {"true": 0.8, "false": 0.3}
UPHELD = {"true": 0.9, "false": 0.3}
REPEATED = 0.9
CALL_SECONDS = 0.1
AT_ONCE = 16
TRIALS = 500


class Agents:
    """A Panel whose every answer is a throw of dice, seeded by the trial and the question."""

    def __init__(self, trial, *, seconds=0, own_words=False):
        self.trial, self.seconds, self.own_words = trial, seconds, own_words
        self.calls = 0
        self._slots = asyncio.Semaphore(AT_ONCE)

    async def produce(self, ask):
        return await self.report(ask.id, ask.seat, ask.item, ask.survivor and ask.survivor.finding)

    async def vote(self, ask):
        return UPHOLD if await self.upholds(ask.id, ask.finding) else REFUTE

    async def progress(self, state):
        pass

    async def report(self, question, seat, item, survivor):
        dice = await self._call(question)
        if survivor:
            return [survivor] if dice.random() < REPEATED else []
        detail = f"As producer {seat} puts it" if self.own_words else ""
        return [
            Finding(truth, Severity.MEDIUM, f"{item.text}, {truth} {number}", detail)
            for truth, number in PLANTED
            if dice.random() < RAISED[truth]
        ]

    async def upholds(self, question, finding):
        return (await self._call(question)).random() < UPHELD[finding.kind]

    async def _call(self, question):
        self.calls += 1
        if self.seconds:
            async with self._slots:
                await asyncio.sleep(self.seconds)
        return Random(f"{self.trial} {question}")


async def ours(agents, **changes):
    result = await converge(ITEMS, replace(SETTINGS, **changes), agents)
    assert result.judged
    return [record.finding for record in result.surviving_findings]


async def plain(agents):
    """No merging, and every vote, one after another. Producers run in parallel, as ours do."""
    subjects, survivors = [(item, None) for item in ITEMS], []
    seats = range(SETTINGS.adversaries_per_finding)
    for number in range(1, SETTINGS.max_rounds + 1):
        reports = await asyncio.gather(
            *(
                agents.report((number, index, seat), seat, *subject)
                for index, subject in enumerate(subjects)
                for seat in range(SETTINGS.producers_per_item)
            )
        )
        if not (findings := [finding for report in reports for finding in report]):
            break
        survivors = []
        for index, finding in enumerate(findings):
            votes = [await agents.upholds(("vote", number, index, s), finding) for s in seats]
            if sum(votes) >= SETTINGS.vote_threshold * len(votes):
                survivors.append(finding)
        if not survivors or (number > 1 and len(survivors) == len(findings)):
            break
        subjects = [(None, finding) for finding in survivors]
    return survivors


async def with_every_vote(agents):
    with patch.object(Tally, "next_seats", property(lambda t: range(len(t.votes), t.seats))):
        return await ours(agents)


async def measure(procedure, own_words):
    """Mean calls, precision and recall over the trials, and the time of the first."""
    found, calls = Counter(), 0
    for trial in range(TRIALS):
        agents = Agents(trial, own_words=own_words)
        # A planted problem counts once, however many survivors tell of it.
        found.update({each.title: each.kind for each in await procedure(agents)}.values())
        calls += agents.calls
    started = time.perf_counter()
    await procedure(Agents(0, seconds=CALL_SECONDS, own_words=own_words))
    return {
        "calls": calls / TRIALS,
        "seconds": time.perf_counter() - started,
        "precision": found["true"] / found.total(),
        "recall": found["true"] / (TRIALS * len(ITEMS) * len(PLANTED) / 2),
    }


def row(name, procedure, *, own_words=False):
    figures = asyncio.run(measure(procedure, own_words))
    print(f"{name:<30}", *(f"{figure:>9.3f}" for figure in figures.values()), flush=True)
    return figures


def main():
    print(f"{'':<30}{'calls':>10}{'seconds':>10}{'precision':>10}{'recall':>10}")
    early = row("ours", ours)
    full = row("ours, every vote", with_every_vote)
    row("ours, nothing to merge", ours, own_words=True)
    row("ours, max_rounds 1", partial(ours, max_rounds=1))
    row("ours, vote_threshold 0.6", partial(ours, vote_threshold=Fraction(3, 5)))
    baseline = row("plain", plain)
    calls, seconds = (early[figure] / baseline[figure] for figure in ("calls", "seconds"))
    print(f"\nOurs takes {calls:.1%} of the calls and {seconds:.1%} of the time.")
    unchanged = all(early[figure] == full[figure] for figure in ("precision", "recall"))
    return unchanged and calls <= 1 / 2 and seconds <= 1 / 4


if __name__ == "__main__":
    sys.exit(0 if main() else "A goal was missed.")
