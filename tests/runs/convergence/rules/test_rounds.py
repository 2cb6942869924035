import asyncio
import json

import pytest

from runs.agents.conversation import Failure
from runs.convergence.rules.items import items_of
from runs.convergence.rules.results import Outcome
from runs.convergence.rules.rounds import converge
from runs.states import ErrorCode
from tests.support.panels import (
    FILE,
    OUTAGE,
    REFUTE,
    UPHOLD,
    ScriptedPanel,
    by_round,
    by_seat,
    fates,
    finding,
    refuting,
    settings_of,
)

A, B, C = map(finding, "ABC")


def summary(result):
    return result.outcome, result.rounds, result.converged


def counts(result):
    """Of each round: items, generated, survived, refuted and the approval rate."""
    return [stats[1:6] for stats in result.round_stats]


def test_no_items_converge_without_a_round():
    panel = ScriptedPanel([A])

    result = panel.convene([])

    assert summary(result) == ("empty", 0, True)
    assert result.surviving_items == result.findings == result.round_stats == ()
    assert panel.asks == []


def test_clean_items_are_judged_and_come_back_unchanged():
    values = [{"key": "val"}, None, [], {}, [1, None, 2]]

    result = ScriptedPanel([]).convene(items_of(values))

    assert summary(result) == ("no_findings", 0, False)
    assert result.judged
    assert result.as_json()["surviving_items"] == values
    assert result.findings == result.round_stats == ()


def test_a_finding_that_is_upheld_twice_is_stable():
    result = ScriptedPanel([A]).convene(items_of(["test item"]))

    assert summary(result) == ("stable", 2, True)
    assert counts(result) == [(1, 1, 1, 0, 1.0)] * 2
    assert result.surviving_items == (A.as_json(),)
    assert [record.finding for record in result.surviving_findings] == [A]


def test_without_adversaries_every_finding_survives_with_no_vote():
    panel = ScriptedPanel([A], REFUTE)

    result = panel.convene(adversarial=False)

    assert summary(result) == ("stable", 2, True)
    assert counts(result) == [(1, 1, 1, 0, None)] * 2
    assert (fates(result), panel.votes) == ({"A": "survived"}, [])


def test_refuting_every_finding_converges_with_no_survivor():
    result = ScriptedPanel([A], REFUTE).convene()

    assert summary(result) == ("all_refuted", 1, True)
    assert counts(result) == [(1, 1, 0, 1, 0.0)]
    assert result.surviving_items == (FILE.value,)
    assert result.surviving_findings == []


def test_one_round_is_judged_but_cannot_be_stable():
    result = ScriptedPanel([A]).convene(adversarial=False, max_rounds=1)

    assert summary(result) == ("max_rounds", 1, False)
    assert result.judged
    assert (len(result.findings), result.surviving_items) == (1, (A.as_json(),))


def test_each_finding_is_listed_once_with_its_source_round_and_votes():
    panel = ScriptedPanel(by_round([A, B], [A, C]), refuting("B"))

    listed = json.loads(json.dumps(panel.convene().as_json()))["findings"]

    assert [(each["title"], each["item"], each["round"], each["fate"]) for each in listed] == [
        ("A", "brew.py", 1, "survived"),
        ("B", "brew.py", 1, "refuted"),
        ("C", "brew.py", 2, "survived"),
    ]
    assert listed[1].items() >= B.as_json().items()
    assert [(each["model"], each["vote"], each["reason"]) for each in listed[1]["votes"]] == [
        ("fake/fake-1", "refute", REFUTE.reason)
    ]


def test_every_ask_of_every_round_has_the_source():
    panel = ScriptedPanel([A])

    panel.convene()

    assert [(ask.round, ask.item) for ask in panel.asks] == [(1, FILE)] * 2 + [(2, FILE)] * 2
    assert panel.asks[2].survivor.finding == A


def test_repeating_the_survivors_does_not_multiply_them():
    result = ScriptedPanel([A, B, C]).convene(producers_per_item=3)

    assert counts(result) == [(1, 3, 3, 0, 1.0), (3, 3, 3, 0, 1.0)]
    assert [stats.findings_reported for stats in result.round_stats] == [9, 27]


def test_the_seats_take_the_models_of_their_role_in_turn():
    panel = ScriptedPanel([A])

    panel.convene(
        max_rounds=1, adversaries_per_finding=3, vote_threshold=1, adversary_models=["a/1", "b/2"]
    )

    assert [ask.model for ask in panel.asks] == ["fake/fake-1", "a/1", "b/2", "a/1"]


def test_the_votes_on_all_findings_are_asked_for_together():
    panel = ScriptedPanel([A, B, C])

    panel.convene(adversaries_per_finding=5, max_rounds=1)

    assert (panel.most_at_once, len(panel.votes)) == (6, 12)


def test_the_approval_rate_counts_only_the_votes_cast():
    panel = ScriptedPanel([A], by_seat(OUTAGE, REFUTE, UPHOLD, UPHOLD, UPHOLD))

    result = panel.convene(adversaries_per_finding=5, vote_threshold=0.6, max_rounds=1)

    assert (result.outcome, counts(result)) == ("max_rounds", [(1, 1, 1, 0, 0.75)])


def test_an_outage_of_adversaries_refutes_nothing():
    result = ScriptedPanel([A], OUTAGE).convene(adversaries_per_finding=3)

    assert summary(result) == ("undecided", 1, False)
    assert counts(result) == [(1, 1, 0, 0, None)]
    assert fates(result) == {"A": "undecided"}
    assert OUTAGE.message in result.reason


@pytest.mark.parametrize("other", [OUTAGE, [], [A]])
def test_a_producer_that_never_answered_leaves_it_undecided(other):
    result = ScriptedPanel(by_seat(other, OUTAGE), REFUTE).convene(producers_per_item=2)

    assert (result.outcome, result.converged, result.judged) == ("undecided", False, False)
    assert result.failures[-1].code == "TRANSIENT"


def test_no_producer_is_paid_if_the_cap_cannot_pay_them_all():
    panel = ScriptedPanel([])

    result = panel.convene(items_of(["a", "b"]), producers_per_item=2, max_calls=3)

    assert (result.outcome, panel.asks) == ("budget", [])
    assert result.reason == "It needs at least 4 calls; max_calls is 3."


def test_the_last_calls_decide_some_findings_rather_than_start_on_all():
    result = ScriptedPanel([A, B, C]).convene(adversaries_per_finding=5, max_calls=9)

    assert (result.outcome, result.calls) == ("budget", 9)
    assert fates(result) == {"A": "survived", "B": "survived", "C": "undecided"}


def test_a_cap_that_is_just_enough_does_not_stop_it():
    result = ScriptedPanel([A]).convene(adversaries_per_finding=5, max_calls=10)

    assert (result.outcome, result.calls) == ("stable", 10)


@pytest.mark.parametrize(
    ("code", "outcome"),
    [(ErrorCode.PROVIDER_BUDGET_EXCEEDED, "budget"), (ErrorCode.CANCELLED, "cancelled")],
)
def test_nothing_more_is_asked_once_the_money_is_spent_or_it_is_cancelled(code, outcome):
    panel = ScriptedPanel(by_seat([A], Failure(code, "Stop.")))

    result = panel.convene(producers_per_item=2)

    assert (result.outcome, result.reason, result.judged) == (outcome, "Stop.", False)
    assert (fates(result), panel.votes) == ({"A": "undecided"}, [])


def test_cancelling_the_task_stops_its_calls_and_keeps_what_was_raised():
    async def cancel_at_the_vote():
        async def pause(ask):
            if ask.role == "adversary":
                task.cancel()
                await asyncio.Event().wait()

        panel = ScriptedPanel([A], pause=pause)
        task = asyncio.create_task(converge([FILE], settings_of(), panel))
        await asyncio.wait([task])
        assert task.cancelled()
        assert len(asyncio.all_tasks()) == 1
        return panel.steps[-1].result().ended(Outcome.CANCELLED)

    assert fates(asyncio.run(cancel_at_the_vote())) == {"A": "undecided"}


def test_a_fault_in_the_panel_is_raised_and_is_no_answer():
    with pytest.raises(ZeroDivisionError):
        ScriptedPanel([A], lambda ask: 1 / 0).convene()


def test_the_panel_hears_of_each_step():
    panel = ScriptedPanel(by_round([A, B], []))

    panel.convene()

    assert [(each.round, each.step) for each in panel.steps] == [
        *((1, step) for step in ("started", "merged", "decided", "decided", "ended")),
        (2, "started"),
    ]
