"""Traced inputs as users see them, with the references that would put them in the Key."""

from collections.abc import Collection

from runs.artifacts.discovery import SUFFIX
from runs.artifacts.plan import Plan
from runs.errors import Refusal
from runs.models import Receipt, Request, Run, TracedInputs
from runs.planning import plan_of
from runs.reports.changes import MOST_FILES
from runs.reports.types import Traced, TracedInput
from runs.snapshots.models import Snapshot
from runs.traces import Read, Trace, Use


def report_trace(
    trace: Trace, plan: Plan | None, covered: Collection[str], changed: Collection[Read] = ()
) -> Traced:
    """`covered` has the names of the Artifacts that the Key covers."""

    def reference(read: Read) -> str | None:
        # A folder that is only listed is mostly one on the way to something else.
        if plan is None or read.use is Use.LISTED or read.path.endswith(SUFFIX):
            return None
        name = plan.artifact_at(read.path) if trace.found[read] else None
        return f"{{{name}}}" if name and name not in covered else None

    references, differing = {read: reference(read) for read in trace.found}, set(changed)
    shown = sorted(references, key=lambda read: (read not in differing, read))[:MOST_FILES]
    inputs: list[TracedInput] = [
        {
            "path": read.path,
            "use": read.use,
            "reference": references[read],
            "missing": not trace.found[read],
            "changed": read in differing,
        }
        for read in shown
    ]
    suggested = sorted(set(filter(None, references.values())))
    return {"count": len(references), "inputs": inputs, "references": suggested}


def describe_changes(trace: Trace, home: str, changed: Collection[Read]) -> list[str]:
    if home != trace.home:
        return [f"moved from {trace.home or '.'}"]
    paths = sorted(
        f"{path or '.'}/ (listing)" if use is Use.LISTED else path or "the whole Snapshot"
        for path, use in changed
    )
    more = [f"and {len(paths) - MOST_FILES:,} more traced inputs"] * (len(paths) > MOST_FILES)
    return [*(f"traced {path}" for path in paths[:MOST_FILES]), *more]


def traced_of_receipt(receipt: Receipt) -> Traced | None:
    if receipt.trace_id is None:
        return None
    return _report_stored(receipt.trace_id, receipt.run.snapshot, receipt.inputs)


def traced_of(run: Run, position: int, row: Request | None) -> Traced | None:
    """Of a Request's Receipt or, without one, of the attempt that it last had."""
    if row is None:
        receipts = Receipt.objects.filter(pk=run.reused[position]) if run.prepared else None
    else:
        receipts = Receipt.objects.filter(execution=row.execution_id) if row.execution_id else None
    if receipts is not None and (receipt := receipts.first()):
        return traced_of_receipt(receipt)
    if row and row.execution and (digest := row.execution.origin.trace_id):
        return _report_stored(digest, run.snapshot, row.inputs)
    return None


def _report_stored(digest: str, snapshot: Snapshot, covered: Collection[str]) -> Traced:
    try:
        plan = plan_of(snapshot)
    except Refusal:  # Limits or rules have changed since it was planned.
        plan = None
    return report_trace(TracedInputs.load([digest])[digest], plan, covered)
