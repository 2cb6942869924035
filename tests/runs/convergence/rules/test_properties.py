"""Random panels, whose answers depend on the question alone."""

import asyncio
from dataclasses import replace
from random import Random

from runs.convergence.rules.items import items_of
from runs.convergence.rules.votes import Tally
from tests.support.panels import OUTAGE, REFUTE, UPHOLD, ScriptedPanel, finding

SEEDS = range(100)
ITEMS = items_of(["one", "two"])


def play(seed, *, outages=0.03, timing=None, **settings):
    def produce(ask):
        dice = Random(f"{seed} {ask.id}")
        refines = [None, ask.survivor and ask.survivor.id]
        return [
            finding(title, dice.choice(["low", "high"]), refines=dice.choice(refines))
            for title in dice.sample("ABCD", dice.randint(0, 2))
        ]

    def vote(ask):
        return UPHOLD if Random(f"{seed} {ask.id}").random() < 0.7 else REFUTE

    def unreliable(script):
        return lambda ask: OUTAGE if Random(f"{ask.id} {seed}").random() < outages else script(ask)

    async def pause(ask):
        for _ in range(Random(f"{timing} {ask.id}").randrange(8)):
            await asyncio.sleep(0)

    dice = Random(seed)
    usual = {
        "producers_per_item": dice.randint(1, 2),
        "adversaries_per_finding": dice.randint(1, 5),
        "vote_threshold": dice.choice([0.3, 0.5, "2/3", 0.7, 1]),
        "max_rounds": 4,
    }
    panel = ScriptedPanel(unreliable(produce), unreliable(vote), pause if timing else None)
    return panel.convene(ITEMS, **usual | settings), panel


def conclusions(result):
    return (
        result.outcome,
        [replace(record, votes=()) for record in result.findings],
        [stats[:5] for stats in result.round_stats],
    )


def test_stopping_votes_early_never_changes_a_result(monkeypatch):
    early = [play(seed)[0] for seed in SEEDS]
    every_seat = property(lambda tally: range(len(tally.votes), tally.seats))
    monkeypatch.setattr(Tally, "next_seats", every_seat)

    full = [play(seed)[0] for seed in SEEDS]

    assert list(map(conclusions, early)) == list(map(conclusions, full))
    assert sum(each.calls for each in early) < sum(each.calls for each in full)


def test_an_outage_or_a_cap_either_changes_nothing_or_leaves_it_not_judged():
    judged = 0
    for seed in SEEDS:
        troubled, _ = play(seed, max_calls=20 + seed)
        if troubled.judged:
            judged += bool(troubled.failures)
            assert conclusions(troubled) == conclusions(play(seed, outages=0)[0]), seed
    assert judged


def test_the_order_in_which_calls_end_changes_neither_the_asks_nor_the_result():
    for seed in SEEDS[:40]:
        cap = 5 + seed
        (first, one), (second, other) = (play(seed, timing=t, max_calls=cap) for t in (1, 2))

        assert first == second, seed
        assert {ask.id: ask for ask in one.asks} == {ask.id: ask for ask in other.asks}
        assert len({ask.id for ask in one.asks}) == len(one.asks) == first.calls <= cap


def test_a_survivor_leaves_only_by_refutation_or_for_one_that_is_as_grave():
    replaced = 0
    for seed in SEEDS:
        result, panel = play(seed)
        records = {record.id: record for record in result.findings}
        for ask in panel.asks:
            if survivor := getattr(ask, "survivor", None):
                heir = records[survivor.id]
                while heir.fate == "replaced":
                    heir, replaced = records[heir.replaced_by], replaced + 1
                as_grave = heir.finding.severity.reaches(survivor.finding.severity)
                if not (heir.fate == "survived" and as_grave):
                    later = [v.vote for v in records[survivor.id].votes if v.round >= ask.round]
                    assert "refute" in later, seed
    assert replaced
