"""Setting the retention period, and pruning what is past it."""

from datetime import datetime, timedelta

from django.db import transaction
from django.utils import timezone

from runs.auditlog.entries import Event, record
from runs.errors import Conflict, Refusal
from runs.projects.models import Project
from runs.retention import records
from runs.retention.content import drop_content, expired_reservations
from runs.retention.models import MOST_DAYS, Retention
from runs.retention.pruning import Pruning, Summary
from runs.retention.storage import drop_orphans
from runs.snapshots.models import Reservation
from runs.snapshots.store import DamagedContent

SECOND_THOUGHTS = timedelta(hours=1)
"""Between a change of the period and the first prune that nobody asked for."""
BETWEEN_PRUNES = timedelta(days=1)
_IN_ORDER = (
    records.drop_messages,
    records.drop_runs,
    records.drop_logs,
    records.drop_iterations,
    records.drop_convergences,
    drop_orphans,
    drop_content,
)


@transaction.atomic
def set_period(days: int | None) -> None:
    """None keeps everything. For the server's own commands: Django admin records its changes."""
    if days is not None:
        _check(days)
    if (before := Retention.current().days) != days:
        save_period(days)
        record(
            Event.RETENTION_SET,
            None,
            None,
            "the retention period",
            days={"from": before, "to": days},
        )


def save_period(days: int | None) -> None:
    due_at = timezone.now() + SECOND_THOUGHTS if days else None
    Retention.objects.update_or_create({"days": days, "due_at": due_at})


def forecast_prune(days: int | None = None) -> Summary:
    """What a prune would drop, under the period that is set or under another. It writes nothing."""
    return _go_through(Pruning(_period() if days is None else _check(days), dry_run=True))


def prune() -> Summary:
    """It may be cut short anywhere, and may run beside another."""
    pruning = Pruning(_period(), dry_run=False)
    expire_reservations(pruning.at)
    try:
        summary = _go_through(pruning)
    finally:
        if dropped := {
            name: count for name, count in pruning.summary()["dropped"].items() if count
        }:
            record(Event.PRUNED, None, None, f"what was older than {pruning.days} days", **dropped)
    Retention.objects.filter(days=pruning.days).update(
        pruned_at=pruning.at, due_at=pruning.at + BETWEEN_PRUNES, summary=summary
    )
    return summary


def expire_reservations(at: datetime) -> None:
    while some := list(expired_reservations(at).values_list("pk", flat=True)[:100]):
        Reservation.objects.filter(pk__in=some).delete()


def _go_through(pruning: Pruning) -> Summary:
    damaged = []
    for project in Project.objects.order_by("pk"):
        try:
            for drop in _IN_ORDER:
                drop(pruning, project)
        except DamagedContent as error:
            damaged.append(f"No content of {project} was pruned. {error}")
        pruning.as_if_gone.clear()
    if damaged:
        raise Conflict(" ".join(damaged), code="damaged_content")
    return pruning.summary()


def _period() -> int:
    if days := Retention.current().days:
        return days
    raise Conflict(
        "No retention period is set, so nothing is pruned. See what one would drop with "
        "`artifactize prune --dry-run --days N`, and set it with `artifactize prune --set-days N`.",
        code="no_period",
    )


def _check(days: int) -> int:
    if not 1 <= days <= MOST_DAYS:
        raise Refusal(f"A retention period lasts from 1 to {MOST_DAYS:,} days.", code="usage")
    return days
