"""The ways in which a Finding may and may not leave."""

from dataclasses import replace

import pytest

from runs.convergence.rules.findings import Location, Severity
from runs.convergence.rules.items import items_of
from runs.convergence.rules.panel import Down, Memory
from runs.convergence.rules.results import Fate
from tests.support.panels import (
    OUTAGE,
    REFUTE,
    UPHOLD,
    ScriptedPanel,
    by_round,
    by_seat,
    fates,
    finding,
    refining,
    refuting,
)

A, B, BETTER = finding("A"), finding("B"), finding("Better")


class Dismissals(Memory):
    def __init__(self, *findings):
        self.findings = findings

    def why_down(self, item, finding):
        return Down(Fate.DISMISSED, "On purpose.") if finding in self.findings else None

    def down_in(self, item):
        return self.findings


def survivors(result):
    return [record.finding for record in result.surviving_findings]


def test_duplicates_are_voted_on_once_as_the_gravest_with_all_the_evidence():
    graver = finding(" a. ", "high", evidence=("return water",))
    panel = ScriptedPanel(by_seat([A, A], [graver]))

    [record] = panel.convene(producers_per_item=2, max_rounds=1).surviving_findings

    assert record.finding == replace(graver, evidence=("grams * 61", "return water"))
    assert (len(record.producers), len(panel.votes)) == (2, 1)


@pytest.mark.parametrize(
    ("false", "true"),
    [
        (A, replace(A, detail="It can overflow.")),
        (A, replace(A, kind="style")),
        (A, replace(A, location=Location("brew.py", 3))),
        (A, replace(A, location=Location("pour.py", 2))),
        (replace(A, data={"name": "grams"}), replace(A, data={"name": "water"})),
        (replace(A, location=None), replace(A, location=None, evidence=("return",))),
    ],
)
def test_different_findings_with_one_title_keep_their_own_votes(false, true):
    panel = ScriptedPanel([true, false], lambda ask: REFUTE if ask.finding == false else UPHOLD)

    assert survivors(panel.convene()) == [true]


def test_the_same_words_about_two_items_are_two_findings():
    panel = ScriptedPanel([A], lambda ask: REFUTE if ask.item.id == "1" else UPHOLD)

    assert [each.item for each in panel.convene(items_of(["x", "y"])).surviving_findings] == ["2"]


def test_a_survivor_that_no_producer_repeats_still_survives():
    result = ScriptedPanel(by_round([A], [])).convene()

    assert (result.outcome, result.rounds, result.converged) == ("no_findings", 1, False)
    assert survivors(result) == [A]


def test_refuting_all_of_a_round_is_not_all_refuted_while_a_survivor_is_left():
    result = ScriptedPanel(by_round([A], [B]), refuting("B")).convene()

    assert (result.outcome, result.rounds, survivors(result)) == ("stable", 2, [A])


def test_a_survivor_can_be_refuted_in_a_later_round():
    result = ScriptedPanel([A], by_round(UPHOLD, REFUTE)).convene()

    assert (result.outcome, fates(result)) == ("all_refuted", {"A": "refuted"})


def test_an_outage_in_a_later_round_takes_no_survivor_away():
    result = ScriptedPanel([A], by_round(UPHOLD, OUTAGE)).convene()

    assert (result.outcome, survivors(result)) == ("undecided", [A])


def test_repeating_a_survivor_cannot_make_it_milder():
    result = ScriptedPanel(by_round([A], [finding("A", "info")])).convene()

    assert survivors(result) == [A]


@pytest.mark.parametrize(("vote", "severity"), [(UPHOLD, "critical"), (REFUTE, "medium")])
def test_a_survivor_raised_again_as_graver_stands_whatever_becomes_of_that(vote, severity):
    panel = ScriptedPanel(by_round([A], [finding("A", "critical")]), by_round(UPHOLD, vote))

    assert survivors(panel.convene()) == [finding("A", severity)]


def test_a_refuted_finding_is_not_voted_on_again():
    panel = ScriptedPanel([A, B], refuting("B"))

    result = panel.convene()

    assert [ask.finding.title for ask in panel.votes] == ["A", "B", "A", "A"]
    assert [stats.findings_refuted for stats in result.round_stats] == [1, 1, 1]


@pytest.mark.parametrize("again", [finding("B", "low"), finding("B", evidence=("return",))])
def test_a_refutation_does_not_silence_another_severity_or_other_evidence(again):
    panel = ScriptedPanel(by_round([A, B], [again]), by_round(refuting("B"), UPHOLD))

    assert survivors(panel.convene()) == [A, again]


def test_a_refinement_that_survives_replaces_its_original():
    result = ScriptedPanel(by_round([A], refining(BETTER))).convene()

    assert fates(result) == {"A": "replaced", "Better": "survived"}
    assert result.findings[0].replaced_by == result.findings[1].id


@pytest.mark.parametrize("vote", [REFUTE, OUTAGE])
def test_a_refinement_that_does_not_survive_replaces_nothing(vote):
    result = ScriptedPanel(by_round([A], refining(BETTER)), by_round(UPHOLD, vote)).convene()

    assert survivors(result) == [A]


def test_a_milder_refinement_stands_beside_its_original():
    result = ScriptedPanel(by_round([A], refining(finding("Nit", "info")))).convene()

    assert [each.finding for each in result.survivors_at(Severity.MEDIUM)] == [A]
    assert fates(result)["Nit"] == "survived"


@pytest.mark.parametrize(
    ("original", "other"),
    [
        (A, replace(B, kind="style")),
        (A, replace(B, location=Location("brew.py", 3))),
        (A, replace(B, location=Location("pour.py", 2))),
        (A, replace(B, location=None)),
        (replace(A, location=None), replace(B, location=None, evidence=("return",))),
    ],
)
def test_a_finding_of_another_kind_or_place_replaces_nothing(original, other):
    result = ScriptedPanel(by_round([original], refining(other))).convene()

    assert survivors(result) == [original, other]


def test_a_refinement_may_add_the_line_that_its_original_lacked():
    result = ScriptedPanel(by_round([replace(A, location=None)], refining(BETTER))).convene()

    assert survivors(result) == [BETTER]


def test_an_original_returns_if_its_refinement_falls_later():
    producers = by_round([A], lambda ask: [*refining(BETTER)(ask), B], [BETTER])
    adversaries = by_round(UPHOLD, refuting("B"), REFUTE)

    result = ScriptedPanel(producers, adversaries).convene()

    assert (result.outcome, result.rounds, survivors(result)) == ("stable", 3, [A])


def test_two_survivors_that_refine_each_other_do_not_both_leave():
    def swap(ask):
        return refining(B if ask.survivor.finding == A else A)(ask)

    assert len(survivors(ScriptedPanel(by_round([A, B], swap)).convene())) == 1


def test_a_finding_that_refines_itself_stays():
    assert survivors(ScriptedPanel(by_round([A], refining(A))).convene()) == [A]


@pytest.mark.parametrize("adversarial", [True, False])
def test_what_the_memory_holds_stays_down_without_a_vote(adversarial):
    panel = ScriptedPanel([A])

    result = panel.convene(memory=Dismissals(A), adversarial=adversarial)

    assert (result.outcome, fates(result)) == ("all_refuted", {"A": "dismissed"})
    assert (result.findings[0].note, panel.votes) == ("On purpose.", [])
    assert panel.asks[0].down == (A,)
