"""What models cost. An amount that is partly unknown is null, and never 0."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from django.db.models import Count, QuerySet, Sum
from django.utils import timezone

from runs.agents.conversation import Usage
from runs.models import Call, Run
from runs.projects.models import Project
from runs.reports.types import Amount, Spending
from runs.states import BY_MODELS

_AMOUNTS = "cost_usd", *Usage._fields
Tally = Mapping[str, Any]
"""Of some calls: their `_AMOUNTS`, how many they are, and how many have a known cost."""


def spending_of(calls: Iterable[Call]) -> Spending:
    """For a few calls that are already loaded."""
    return _spending(
        vars(call) | {"calls": 1, "priced": call.cost_usd is not None} for call in calls
    )


def spent_and_saved(run: Run) -> tuple[Spending, Spending]:
    """What its own calls cost, failed ones too, and what the reviews that it reused once did."""
    reviews = [at for at, (*_, kind) in enumerate(run.agenda.evals) if kind in BY_MODELS]
    if not (reviews and run.prepared):
        return _spending(()), _spending(())
    joined = run.requests.reused()
    saved = [Call.objects.filter(execution__in=joined.values("execution")).exclude(run=run)]
    if receipts := [run.reused[at] for at in reviews if run.reused[at]]:
        saved.append(Call.objects.filter(execution__receipt__id__among=receipts))
    return _spending([_tally(run.calls.all())]), _spending(map(_tally, saved))


def spent_by(job: str) -> Spending:
    """By the Convergence or Iteration with this id."""
    return _spending([_tally(Call.objects.filter(job=job))])


def spent_this_month(project: Project) -> Amount:
    return _spending([_tally(project.calls.in_month_of(timezone.now()))])


def _tally(calls: QuerySet[Call]) -> Tally:
    sums = {name: Sum(name) for name in _AMOUNTS}
    return calls.aggregate(calls=Count("pk"), priced=Count("cost_usd"), **sums)


def _spending(tallies: Iterable[Tally]) -> Spending:
    total: Counter[str] = Counter()
    for tally in tallies:
        total.update({name: tally[name] or 0 for name in ("calls", "priced", *_AMOUNTS)})
    known = round(float(total["cost_usd"]), 10)  # SQLite adds decimals up as floats.
    return {
        "usd": known if total["priced"] == total["calls"] else None,
        "known_usd": known,
        "calls": total["calls"],
        "input_tokens": total["input_tokens"],
        "output_tokens": total["output_tokens"],
        "cache_read_tokens": total["cache_read_tokens"],
        "cache_write_tokens": total["cache_write_tokens"],
        "reasoning_tokens": total["reasoning_tokens"],
    }
