"""What `verify` would do with a Snapshot, and why."""

from collections.abc import Iterable, Mapping

from runs.artifacts.model import Eval
from runs.database import batches
from runs.models import Execution, Receipt
from runs.models.executions import shared_work
from runs.models.receipts import Stub
from runs.options import Selection
from runs.planning import Planned
from runs.reports.changes import Differ, Judged, Overlay, judged_by
from runs.reports.outlook import outlook
from runs.reports.requests import provenance
from runs.reports.types import EvalForecast, Forecast
from runs.reports.upstream import behind
from runs.snapshots.models import Snapshot
from runs.snapshots.store import Store
from runs.states import Kind, RequestStatus
from runs.wording import judge

Status = RequestStatus
NOT_SELECTED = "It is needed but not selected. Select it, or use --recursive."


def forecast(
    snapshot: Snapshot, planned: Planned, selection: Selection, printed: Mapping[str, str]
) -> Forecast:
    project_id, scope = snapshot.project_id, planned.scope
    keys = scope.keys(printed)
    newest = Receipt.objects.newest(project_id, keys)
    evals = [
        _look_up(each, key, newest.get(key or ""), selection.force and each.id in scope.explicit)
        for each, key in zip(scope.evals, keys, strict=True)
    ]
    unmet = [at for at, each in enumerate(evals) if each["action"] != "reuse"]
    receipts = Receipt.objects.filter(project_id=project_id)
    latest = receipts.latest_of((evals[at]["id"] for at in unmet), selection.lane)
    if unmet:
        pairs = [(scope.evals[at], evals[at]) for at in unmet]
        _explain_changes(project_id, planned, printed, latest, pairs)
        _note_waits(project_id, scope.selected, (evals[at] for at in unmet))
        _follow_gates(planned, evals)
    satisfied = not scope.unreviewed and all(each["state"] == Status.GREEN for each in evals)
    return {
        "snapshot": snapshot.digest,
        "satisfied": satisfied,
        "evals": evals,
        "expected": outlook([each for each in evals if each["action"] == "execute"], latest),
        "unreviewed": list(scope.unreviewed),
    }


def _look_up(declared: Eval, key: str | None, stub: Stub | None, forced: bool) -> EvalForecast:
    holds = stub if stub and not stub.revocation and not forced else None
    if holds:
        state = Status(holds.verdict)
        reason = f"From {holds.run}, by {judge(declared.kind, holds.author)}."
    elif stub:
        state, reason = Status.STALE, "Its Receipt was revoked." if stub.revocation else "Forced."
    elif key:
        state, reason = Status.UNREVIEWED, "It has never been judged."
    else:
        state, reason = Status.STALE, "It covers an Artifact with no fingerprint."
    return {
        "id": declared.id,
        "title": declared.title,
        "kind": declared.kind,
        "state": state,
        "action": "reuse" if holds else "wait" if declared.kind is Kind.HUMAN else "execute",
        "reason": reason,
        "key": key,
        "receipt": provenance(holds) if holds else None,
        "changes": [],
        "expected_ms": None,
        "expected_usd": None,
    }


def _explain_changes(
    project_id: int,
    planned: Planned,
    printed: Mapping[str, str],
    latest: Mapping[str, int],
    unmet: list[tuple[Eval, EvalForecast]],
) -> None:
    plan, scope = planned
    unknown = [pair for pair in unmet if pair[1]["state"] == Status.UNREVIEWED]
    earlier = judged_by(latest[declared.id] for declared, _ in unknown if declared.id in latest)
    stale = [
        (declared, report, Judged(scope.criteria(declared), scope.covered(declared, printed)))
        for declared, report in unknown
        if declared.id in earlier
    ]
    own_trees = plan.own_trees({name for *_, now in stale for name in now.inputs})
    differ = Differ(Overlay(own_trees, Store(project_id)))
    for declared, report, now in stale:
        changes = differ.describe(declared.artifact, earlier[declared.id], now)
        report["state"], report["reason"] = Status.STALE, "It changed since its last Receipt."
        report["changes"] = changes or ["declaration"]


def _note_waits(project_id: int, selected: frozenset[str], unmet: Iterable[EvalForecast]) -> None:
    works = [(each, shared_work(project_id, each["key"] or "")) for each in unmet]
    under_way = {
        work
        for batch in batches(work for _, work in works)
        for work in Execution.objects.open().filter(work__in=batch).values_list("work", flat=True)
    }
    for each, work in works:
        if each["id"] not in selected:
            each["action"], each["reason"] = "wait", NOT_SELECTED
        elif work in under_way and each["kind"] is Kind.HUMAN:
            each["state"], each["reason"] = Status.DEFERRED, "Its sign-off is in the queue."
        elif work in under_way:
            each["state"], each["action"] = Status.RUNNING, "wait"
            each["reason"] = "Another Run is executing it."


def _follow_gates(planned: Planned, evals: list[EvalForecast]) -> None:
    gates = planned.scope.gates
    failures = behind(gates, [at for at, each in enumerate(evals) if each["state"] == Status.RED])
    unsigned = [
        at
        for at, each in enumerate(evals)
        if each["kind"] is Kind.HUMAN and each["action"] != "reuse"
    ]
    signoffs = behind(gates, unsigned)
    for at, each in enumerate(evals):
        if each["action"] != "reuse" and at in failures:
            each["state"], each["action"] = Status.BLOCKED, "blocked"
            each["reason"] = f"{evals[failures[at]]['id']} is RED."
        elif each["state"] == Status.GREEN and at in signoffs:
            each["state"] = Status.PROVISIONAL
            each["reason"] = f"It passed, and {evals[signoffs[at]]['id']} is unsigned."
