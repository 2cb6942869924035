"""A Project's last days: what reuse saved, how long sign-offs waited, and which Evals flipped."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, date, datetime, time, timedelta
from statistics import median
from typing import Any

from django.db.models import Count, Max, Q, QuerySet, Sum
from typing_extensions import TypedDict

from runs.models import Receipt, Saving
from runs.projects.models import Project
from runs.reports.types import Amount
from runs.states import Kind

DAYS = 30
MOST_SIGNOFFS = 1000
MOST_FLAKY = 10


class Figures(TypedDict):
    """Of Runs that have ended. `review_wait_seconds` is a median, and null without sign-offs."""

    runs: int
    evals: int
    reused: int
    saved_ms: int
    saved: Amount
    signoffs: int
    review_wait_seconds: float | None


class Day(Figures):
    day: date


class FlakyEval(TypedDict):
    """A machine contradicted itself `flips` times, last in `receipt`."""

    eval: str
    flips: int
    receipt: int
    flipped_at: datetime


class Trends(TypedDict):
    """Days are in UTC, oldest first. Only the newest 1,000 sign-offs count."""

    days: list[Day]
    total: Figures
    flaky: list[FlakyEval]


def trends_of(project: Project, at: datetime) -> Trends:
    days = [at.date() - timedelta(days=back) for back in reversed(range(DAYS))]
    receipts = project.receipts.filter(created_at__gte=datetime.combine(days[0], time(), UTC))
    savings, waits = _savings(project, days[0]), _waits(receipts)
    return {
        "days": [{"day": day, **_figures(savings[day], waits[day])} for day in days],
        "total": _figures(
            [each for day in days for each in savings[day]],
            [each for day in days for each in waits[day]],
        ),
        "flaky": _flaky(receipts),
    }


def _savings(project: Project, since: date) -> dict[date, list[Any]]:
    sums = {name: Sum(name) for name in ("evals", "reused", "duration_ms", "known_usd")}
    by_day = Saving.objects.filter(project=project, day__gte=since).values("day")
    rows = by_day.annotate(runs=Count("pk"), unpriced=Count("pk", Q(unpriced=True)), **sums)
    return defaultdict(list, {row["day"]: [row] for row in rows})


def _waits(receipts: QuerySet[Receipt]) -> dict[date, list[float]]:
    signed = receipts.filter(kind=Kind.HUMAN, waiver=False).order_by("-created_at")
    waits = defaultdict(list)
    for end, start in signed.values_list("created_at", "execution__started_at")[:MOST_SIGNOFFS]:
        waits[end.date()].append((end - start).total_seconds())
    return waits


def _figures(savings: Sequence[Any], waits: Sequence[float]) -> Figures:
    def total(name: str) -> Any:
        return sum(row[name] for row in savings)

    usd = round(float(total("known_usd")), 10)
    return {
        "runs": total("runs"),
        "evals": total("evals"),
        "reused": total("reused"),
        "saved_ms": total("duration_ms"),
        "saved": {"usd": None if total("unpriced") else usd, "known_usd": usd},
        "signoffs": len(waits),
        "review_wait_seconds": median(waits) if waits else None,
    }


def _flaky(receipts: QuerySet[Receipt]) -> list[FlakyEval]:
    """People who change their minds are not flaky."""
    flips = receipts.filter(flip=True).exclude(kind=Kind.HUMAN).values("eval")
    counted = flips.annotate(flips=Count("pk"), receipt=Max("pk"), flipped_at=Max("created_at"))
    worst = counted.order_by("-flips", "-receipt")[:MOST_FLAKY]
    return [
        {"eval": name, "flips": count, "receipt": receipt, "flipped_at": moment}
        for name, count, receipt, moment in worst.values_list(
            "eval", "flips", "receipt", "flipped_at"
        )
    ]
