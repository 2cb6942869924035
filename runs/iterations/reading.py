"""Stored Iterations as reports, transcripts and diffs, for pages and the API alike."""

from collections.abc import Iterable

import msgspec

from runs.errors import NotFound
from runs.iterations.audit import sweeps
from runs.iterations.audit.events import Event, read_transcript
from runs.iterations.cells import Recording, Rows, live_transcript, scores_of
from runs.iterations.models import Cell, Iteration
from runs.iterations.reports.diff import Diff, Score, Side, diff
from runs.iterations.reports.report import Overview, Report
from runs.models import Tombstone
from runs.snapshots.store import Store


def report_of(iteration: Iteration) -> Report:
    iteration.require_report()
    overview: Overview = iteration.overview
    report: Report = {**overview, "runs": list(Rows(iteration))}
    require_unpruned(iteration)
    return report


def transcript_of(cell: Cell, repeat: int = 1) -> list[Event]:
    """The events that were audited: of that sample, or with the copies of every sweep."""
    if cell.transcript is None:
        why = "It was imported without one." if cell.is_judged else "It was not judged."
        raise NotFound(f"Cell {cell.position} has no transcript. {why}", code="no_transcript")
    if cell.iteration.live and (events := live_transcript(cell, repeat)):
        return events
    if cell.iteration.live or repeat != 1:
        raise NotFound(
            f"Cell {cell.position} has no transcript for repeat {repeat}.", code="no_transcript"
        )
    recording = Recording(*cell.transcript)
    contents = Store(cell.iteration.project_id).blobs(recording.blobs)
    # Parts are read in the order of their names.
    parts = [(f"part {n:09}", contents[digest]) for n, digest in enumerate(recording.blobs)]
    return sweeps.repeat(read_transcript(parts), recording.sweeps, recording.backoff_ms)


def diff_of(
    baseline: Iteration,
    candidate: Iteration,
    baseline_variant: str | None = None,
    candidate_variant: str | None = None,
) -> Diff:
    compared = diff(_side(baseline, baseline_variant), _side(candidate, candidate_variant))
    require_unpruned(baseline, candidate)
    return compared


def require_unpruned(*read: Iteration) -> None:
    """Call it after reading cells. Some may have gone meanwhile, and a regression with them."""
    if stone := Tombstone.objects.filter(pk__in=[each.pk for each in read]).first():
        raise NotFound(f"{stone} has just been pruned.", code="pruned")


def _side(iteration: Iteration, variant: str | None) -> Side:
    iteration.require_report()
    if "live" in iteration.overview:
        scores: Iterable[Score] = (msgspec.convert(row, Score) for row in Rows(iteration))
    else:
        scores = scores_of(iteration)
    return Side(iteration.overview["id"], iteration.pk, scores, variant)
