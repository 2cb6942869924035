"""Batches end in any order, on workers that may die. The report is always a serial run's."""

import random
from datetime import timedelta

import pytest
from django.utils import timezone

from runs.host import host
from runs.iterations import actions, tasks
from runs.iterations.actions import cancel_iteration
from runs.iterations.models import Batch, Iteration
from runs.iterations.playing import batches, ending, player
from runs.iterations.playing.batches import play_batch, play_next, take_batch
from runs.iterations.reading import report_of
from runs.models import ModelTerms, Worker
from runs.projects.access import Actor
from runs.snapshots.models import Blob
from runs.states import MAX_DEATHS
from runs.trees.tree import digest_of
from tests.support.iterations import (
    CLEAN,
    UNSAFE,
    VARIANTS,
    matrix,
    play_all,
    played,
    start,
    with_usage,
)


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(batches, "BATCH_CELLS", 2)


@pytest.fixture
def worker(monkeypatch):
    """Tasks run at once, as they would on this worker."""
    monkeypatch.setattr(host, "worker_id", "worker-next", raising=False)
    monkeypatch.setattr(tasks, "play_batches", tasks.play_batches.call_local)


def outcomes(iteration):
    return list(iteration.cells.values_list("outcome", flat=True))


def ended(iteration):
    return Iteration.objects.exclude(status="RUNNING").get(pk=iteration.pk)


@pytest.mark.parametrize(
    ("budget", "judged", "reason"),
    [
        ({}, 10, None),
        ({"max_runs": 10}, 10, None),
        ({"max_runs": 5}, 5, "completed run cap 5 reached"),
        ({"max_runs": 0}, 0, "completed run cap 0 reached"),
        ({"max_cost_usd": 0.5}, 3, "cost budget $0.500000 reached (spent $0.750000)"),
        ({"max_cost_usd": 1, "max_runs": 8}, 5, "cost budget $1.000000 reached (spent $1.250000)"),
    ],
)
def test_in_any_order_the_budget_skips_what_a_serial_run_would(team, budget, judged, reason):
    files = matrix(*[with_usage(cost_usd=0.25)] * 5, variants=VARIANTS, budget=budget)
    serial = report_of(played(team.member, team.project, files))
    assert [row["skip_reason"] for row in serial["runs"]] == [None] * judged + [reason] * (
        10 - judged
    )
    assert (serial["total_cost_usd"], serial["pass"]) == (judged * 0.25, reason is None)

    iteration = start(team.member, team.project, files)
    held = list(iter(lambda: take_batch("worker-a"), None))
    assert len(held) == 5
    for batch in [held[-1], *random.Random(judged).sample(held[:-1], 4)]:
        play_batch(batch, "worker-a")
    play_all()
    assert report_of(ended(iteration)) == serial


def test_once_the_time_is_up_the_rest_is_skipped(team, monkeypatch):
    files = matrix(CLEAN, CLEAN, CLEAN, budget={"max_wallclock_ms": 60_000})
    iteration = start(team.member, team.project, files)
    play_next("worker-a")
    later = timezone.now() + timedelta(minutes=1)
    monkeypatch.setattr(timezone, "now", lambda: later)
    play_all()
    assert outcomes(iteration) == ["PASSED", "PASSED", "SKIPPED"]
    assert ended(iteration).status == "FAILED"
    assert ended(iteration).exhausted_reason == "wallclock budget 60000ms reached"


def test_a_scenario_with_more_variants_than_a_batch_holds_spans_several(team):
    variants = [{"id": f"v{number}"} for number in range(5)]
    iteration = played(team.member, team.project, matrix(CLEAN, UNSAFE, variants=variants))
    assert outcomes(iteration) == ["PASSED"] * 5 + ["FAILED"] * 5


def test_a_small_iteration_does_not_wait_for_a_large_one(team):
    large = start(team.member, team.project, matrix(*[CLEAN] * 8))
    play_next("worker-a")
    small = start(team.member, team.project, matrix(CLEAN))
    play_next("worker-a")
    play_next("worker-a")
    assert ended(small).status == "PASSED"
    assert large.batches.count() == 3


def test_a_broken_transcript_breaks_only_its_own_cells(team):
    iteration = played(team.member, team.project, matrix("not JSON\n", CLEAN))
    assert (outcomes(iteration), iteration.status) == (["BROKEN", "PASSED"], "FAILED")
    assert iteration.cells.first().reason.startswith("s0.jsonl:1: ")


def test_a_damaged_file_breaks_only_its_own_cells(team):
    iteration = start(team.member, team.project, matrix(UNSAFE, CLEAN))
    Blob.objects.filter(digest=digest_of(UNSAFE.encode())).update(content=None, location="gone")
    play_all()
    assert outcomes(iteration) == ["BROKEN", "PASSED"]


def test_a_fault_in_the_oracle_is_no_verdict(team, monkeypatch, caplog):
    monkeypatch.setattr(player, "drive", lambda *_, **__: 1 / 0)
    iteration = played(team.member, team.project, matrix(CLEAN))
    assert (outcomes(iteration), iteration.status) == (["BROKEN"], "FAILED")
    assert "ZeroDivisionError" in caplog.text


def test_tokens_are_priced_by_an_admins_terms_else_by_the_published_ones(team):
    ModelTerms.objects.create(provider="local", model="small", input_price=2, output_price=10)
    tokens = {"input_tokens": 1_000_000, "output_tokens": 100_000}
    files = matrix(
        with_usage(provider="local", model="small", **tokens),
        with_usage(model="gpt-4o-2024-08-06", **tokens),
        with_usage(provider="elsewhere", model="claude-3-5-haiku-20241022", **tokens),
    )
    cells = played(team.member, team.project, files).cells
    assert list(cells.values_list("cost_usd", flat=True)) == pytest.approx([3, 3.5, 1.2])


def test_a_model_without_a_price_is_not_taken_for_free(team):
    files = matrix(with_usage(model="unheard-of", input_tokens=5), CLEAN)
    assert played(team.member, team.project, files).rankings[0]["cost_known"] is False


@pytest.mark.parametrize("later", [0, 3])
def test_usage_without_a_price_ends_a_cost_budget_and_fails_the_report(team, later):
    unpriced = with_usage(model="unheard-of", input_tokens=5)
    files = matrix(CLEAN, unpriced, *[CLEAN] * later, budget={"max_cost_usd": 9})
    iteration = played(team.member, team.project, files)
    assert outcomes(iteration) == ["PASSED", "PASSED"] + ["SKIPPED"] * later
    assert iteration.status == "FAILED"
    assert 'some usage in "s1" has no price' in iteration.headline


def test_a_dead_workers_batch_is_played_again_and_its_late_cells_are_dropped(team, worker):
    iteration = start(team.member, team.project, matrix(CLEAN, CLEAN, UNSAFE))
    lost = take_batch("worker-dead")
    play_all()
    Batch.objects.free_from_the_dead()
    play_batch(lost, "worker-dead")
    assert outcomes(iteration) == ["FAILED"]
    Batch.objects.take("worker-dead-too")
    tasks.recover(timezone.now())
    assert outcomes(ended(iteration)) == ["PASSED", "PASSED", "FAILED"]


def test_a_batch_that_keeps_failing_ends_its_iteration_in_error(team, worker, monkeypatch):
    iteration = start(team.member, team.project, matrix(CLEAN, CLEAN, CLEAN))
    play_next("worker-a")
    monkeypatch.setattr(batches, "insert_many", lambda *_: 1 / 0)
    for _ in range(MAX_DEATHS):
        with pytest.raises(ZeroDivisionError):
            play_next("worker-a")
    tasks.recover(timezone.now())
    assert (ended(iteration).status, report_of(ended(iteration))["pass"]) == ("ERROR", False)
    assert outcomes(iteration) == ["PASSED", "PASSED", "SKIPPED"]


def test_one_worker_concludes_and_another_only_if_it_dies(team, worker):
    iteration = start(team.member, team.project, matrix(CLEAN))
    play_next("worker-a")
    concluding = Worker.objects.create(id="worker-a", host="here", pid=1, slots=1)
    take_batch(concluding.pk)
    tasks.recover(timezone.now())
    assert Iteration.objects.running().exists()
    concluding.delete()
    tasks.recover(timezone.now())
    assert ended(iteration).status == "PASSED"
    assert not Batch.objects.exists()


def test_a_large_iteration_that_is_cancelled_is_concluded_by_a_worker(team, worker, monkeypatch):
    monkeypatch.setattr(actions, "PROMPT_CELLS", 0)
    iteration = start(team.member, team.project, matrix(CLEAN))
    play_next("worker-a")
    cancel_iteration(Actor(team.member), iteration)
    assert (ended(iteration).status, report_of(ended(iteration))["pass"]) == ("CANCELLED", False)


def test_a_worker_that_stops_hands_its_batch_back_and_takes_no_other(team, worker, monkeypatch):
    start(team.member, team.project, matrix(CLEAN))
    take_batch(host.worker_id)
    monkeypatch.setattr(host, "draining", True)
    tasks.hand_back(host.worker_id)
    tasks.play_batches()
    assert list(Batch.objects.values_list("holder", "deaths")) == [("", 0)]


def test_cancelling_keeps_what_is_stored_and_skips_what_is_still_being_played(team):
    iteration = start(team.member, team.project, matrix(CLEAN, CLEAN, CLEAN))
    slow = take_batch("worker-slow")
    play_next("worker-a")
    cancel_iteration(Actor(team.member), iteration)
    play_batch(slow, "worker-slow")
    assert outcomes(iteration) == ["SKIPPED", "SKIPPED", "PASSED"]
    assert (ended(iteration).status, ended(iteration).error) == (
        "CANCELLED",
        "Cancelled by member.",
    )
    assert not report_of(ended(iteration))["pass"]


def test_an_iteration_that_has_ended_never_changes(team):
    iteration = played(team.member, team.project, matrix(CLEAN))
    before = list(Iteration.objects.values())
    cancel_iteration(Actor(team.member), iteration)
    ending.conclude(iteration.pk)
    assert list(Iteration.objects.values()) == before


def test_the_heat_maps_filters_find_failures_and_disagreements(team):
    quiet = CLEAN.replace('"tool_call"', '"unknown_kind"')
    files = matrix(quiet, CLEAN, "broken", quiet, variants=VARIANTS, budget={"max_runs": 7})
    cells = played(team.member, team.project, files).cells
    assert list(cells.failing_scenarios()) == [1, 2]
    assert list(cells.disputed_scenarios()) == [1]
