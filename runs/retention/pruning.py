"""One prune: its cutoff, its short transactions, and its count of what went."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from django.db import connection, transaction
from django.db.models import QuerySet
from django.utils import timezone
from typing_extensions import TypedDict

from runs.database import batches
from runs.errors import Conflict
from runs.retention.models import Retention
from runs.snapshots.models import Reservation
from runs.snapshots.reservations import RESERVED

ROWS_A_STEP = 1000
DROPPED = {
    "runs": "Runs",
    "requests": "Requests of those Runs",
    "logs": "logs",
    "iterations": "Iterations",
    "convergences": "Convergences",
    "deliveries": "webhook deliveries",
    "letters": "mails",
    "snapshots": "Snapshots",
    "folders": "folders",
    "blobs": "files",
    "orphans": "stored files that nothing names",
}


class Summary(TypedDict):
    """`kept` counts the old Runs and Iterations that stay, by the first thing that needs each."""

    dry_run: bool
    days: int
    before: str
    dropped: dict[str, int]
    content_bytes: int
    kept: dict[str, int]
    waits_for_backup: bool


class Pruning:
    def __init__(self, days: int, *, dry_run: bool) -> None:
        self.days, self.dry_run = days, dry_run
        self.at = timezone.now()
        self.cutoff = self.at - timedelta(days=days)
        self.dropped: Counter[str] = Counter()
        self.kept: Counter[str] = Counter()
        self.content_bytes = 0
        self.waits_for_backup = False
        self.as_if_gone: set[str] = set()
        """In a dry run, the ids of one Project's Runs, Executions and Iterations that would go."""

    @contextmanager
    def step(self) -> Iterator[None]:
        """A transaction that leaves everything whole. No other prune's or Reservation overlaps."""
        assert not self.dry_run
        with transaction.atomic(durable=True):
            if connection.vendor == "postgresql":  # SQLite has one writer at a time anyway.
                with connection.cursor() as cursor:
                    cursor.execute(f"LOCK TABLE {Reservation._meta.db_table} IN EXCLUSIVE MODE")
            began = time.monotonic()
            self._confirm()
            yield
        # Or writers that wait by retrying might never get their turn.
        time.sleep(time.monotonic() - began)

    def drop_in_steps(self, rows: QuerySet[Any], what: str = "") -> None:
        """Oldest first. For rows that nothing refers to."""
        counted: Counter[str] = self.dropped if what else Counter()
        if self.dry_run:
            counted[what] += rows.count()
            return
        listed = list(rows.order_by("pk").values_list("pk", flat=True).iterator())
        for some in batches(listed, ROWS_A_STEP):
            with self.step():
                count = erase(rows.filter(pk__in=some))
            counted[what] += count

    def summary(self) -> Summary:
        return {
            "dry_run": self.dry_run,
            "days": self.days,
            "before": self.cutoff.isoformat(timespec="seconds"),
            "dropped": {name: self.dropped[name] for name in DROPPED},
            "content_bytes": self.content_bytes,
            "kept": dict(self.kept.most_common()),
            "waits_for_backup": self.waits_for_backup,
        }

    def _confirm(self) -> None:
        if Retention.current().days != self.days:
            raise Conflict("The prune has stopped, because the period was changed.", code="stopped")
        # Reservations that it has yet to read must not expire first.
        if timezone.now() - self.at > RESERVED / 2:
            raise Conflict("The prune has stopped after 12 hours. Start another.", code="stopped")


def erase(rows: QuerySet[Any]) -> int:
    """One DELETE. Django's own would load each row, and cannot order rows that name each other.

    The database still checks every foreign key as the transaction commits.
    """
    return rows.order_by()._raw_delete(rows.db)
