"""The end of an Iteration: its last cells are skipped, and its variants are ranked."""

from django.db import transaction
from django.utils import timezone

from runs.database import batches, insert_many
from runs.iterations.cells import Rows, Spot, columns_of, outcomes_of
from runs.iterations.manifests.manifest import Manifest
from runs.iterations.models import Cell, Iteration, Status
from runs.iterations.reports.headline import headline
from runs.iterations.reports.report import Overview, summarise, summarise_live
from runs.iterations.reports.scoring import skipped_row
from runs.projects.models import User

ENDING_COLUMNS = "status", "overview", "headline", "done", "ended_at"


def finish_playing(iteration: Iteration) -> None:
    """Call it with the row locked. A Batch that is being played will store nothing."""
    iteration.batches.all().delete()
    iteration.batches.create(start=0, stop=0, fixtures=[])


@transaction.atomic(durable=True)
def stop(iteration_id: str, error: str, cancelled_by: User | None = None) -> None:
    """Keep the cells that are stored, and have the rest skipped. The first reason stands."""
    if iteration := Iteration.objects.lock_running(iteration_id):
        finish_playing(iteration)
        if not iteration.error:
            iteration.error, iteration.cancelled_by = error, cancelled_by
            iteration.announce("error", "cancelled_by")


def conclude(iteration_id: str) -> None:
    """Once playing has finished. It may be interrupted or done twice; its reads hold no lock."""
    played = Iteration.objects.running().filter(pk=iteration_id).first()
    if played is None:
        return
    manifest = Manifest.from_json(played.manifest)
    if played.done < played.total:
        _skip_the_rest(played, manifest)
    reason = played.exhausted_reason or None
    if manifest.is_live:
        overview = summarise_live(manifest, Rows(played), reason)
    else:
        overview = summarise(manifest, outcomes_of(played), reason)
    with transaction.atomic(durable=True):
        if iteration := Iteration.objects.lock_running(iteration_id):
            iteration.batches.all().delete()
            end(iteration, overview)
            iteration.announce(*ENDING_COLUMNS)


def end(iteration: Iteration, overview: Overview) -> None:
    """Set the ENDING_COLUMNS."""
    if iteration.error:
        overview = {**overview, "pass": False}
        iteration.status = Status.CANCELLED if iteration.cancelled_by_id else Status.ERROR
    else:
        iteration.status = Status.PASSED if overview["pass"] else Status.FAILED
    iteration.overview, iteration.headline = overview, headline(overview)
    iteration.done, iteration.ended_at = iteration.total, timezone.now()


def _skip_the_rest(iteration: Iteration, manifest: Manifest) -> None:
    reason = iteration.exhausted_reason or iteration.error

    def skipped(position: int) -> dict[str, object]:
        scenario, variant = divmod(position, len(manifest.variants))
        row = skipped_row(manifest.scenarios[scenario], manifest.variants[variant], reason)
        return columns_of(iteration.pk, Spot(position, scenario, variant), row)

    for cells in batches(map(skipped, range(iteration.counted, iteration.total)), 2000):
        with transaction.atomic(durable=True):
            insert_many(Cell, cells, "ON CONFLICT DO NOTHING")
