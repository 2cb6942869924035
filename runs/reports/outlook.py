"""What executing some Evals would take, going by the last time that each was judged."""

from collections.abc import Mapping, Sequence

from runs.database import batches
from runs.models import Execution
from runs.reports.money import spending_of
from runs.reports.types import EvalForecast, Outlook
from runs.states import BY_MODELS


def outlook(evals: Sequence[EvalForecast], latest: Mapping[str, int]) -> Outlook:
    """Also fills in each Eval's own figures. `latest` has their last Receipts' ids."""
    by_receipt = {latest[each["id"]]: each for each in evals if each["id"] in latest}
    for receipts in batches(by_receipt):
        judged = Execution.objects.filter(receipt__in=receipts).select_related("receipt")
        for execution in judged.only("duration_ms", "receipt__kind").prefetch_related("calls"):
            each = by_receipt[execution.receipt.pk]
            if execution.receipt.kind == each["kind"]:
                each["expected_ms"] = execution.duration_ms
                each["expected_usd"] = spending_of(execution.calls.all())["usd"]
    times = [each["expected_ms"] for each in evals]
    costs = [each["expected_usd"] for each in evals if each["kind"] in BY_MODELS]
    known = sum(filter(None, costs), 0.0)
    return {
        "executions": len(evals),
        "untimed": times.count(None),
        "duration_ms": sum(filter(None, times)),
        "usd": None if None in costs else known,
        "known_usd": known,
    }
