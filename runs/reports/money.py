"""What models cost. An amount that is partly unknown is null, and never 0."""

from collections import Counter
from collections.abc import Iterable

from django.db.models import F
from django.utils import timezone

from runs.agents.conversation import Usage
from runs.database import batches
from runs.models import Call, Run
from runs.projects.models import Project
from runs.reports.types import Amount, Spending
from runs.states import Kind, Verdict

_COLUMNS = "cost_usd", *Usage._fields


def spending_of(calls: Iterable[Call]) -> Spending:
    tokens: Counter[str] = Counter()
    costs = []
    for call in calls:
        tokens.update({name: getattr(call, name) for name in Usage._fields})
        costs.append(call.cost_usd)
    known = float(sum(filter(None, costs)))
    return {
        "usd": None if None in costs else known,
        "known_usd": known,
        "calls": len(costs),
        "input_tokens": tokens["input_tokens"],
        "output_tokens": tokens["output_tokens"],
        "cache_read_tokens": tokens["cache_read_tokens"],
        "cache_write_tokens": tokens["cache_write_tokens"],
        "reasoning_tokens": tokens["reasoning_tokens"],
    }


def spent_and_saved(run: Run) -> tuple[Spending, Spending]:
    """What its own calls cost, failed ones too, and what the reviews that it reused once did."""
    reviews = [at for at, (*_, kind) in enumerate(run.agenda.evals) if kind == Kind.AGENT]
    if not (reviews and run.prepared):
        return spending_of(()), spending_of(())
    calls = Call.objects.only(*_COLUMNS)
    joined = run.requests.filter(status__in=list(Verdict)).exclude(execution__origin=F("pk"))
    saved = list(calls.filter(execution__in=joined.values("execution")).exclude(run=run))
    for receipts in batches(filter(None, (run.reused[at] for at in reviews))):
        saved += calls.filter(execution__receipt__in=receipts)
    return spending_of(calls.filter(run=run)), spending_of(saved)


def spent_this_month(project: Project) -> Amount:
    calls = project.calls.in_month_of(timezone.now())
    known = float(calls.known_cost())
    return {"usd": None if calls.filter(cost_usd=None).exists() else known, "known_usd": known}
