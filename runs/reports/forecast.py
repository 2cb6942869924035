"""What `verify` would do with a Snapshot, and why."""

from collections.abc import Mapping
from typing import cast

from runs.artifacts.model import Eval
from runs.artifacts.plan import Plan, Scope
from runs.models import Execution, Receipt
from runs.models.receipts import Stub
from runs.options import Selection
from runs.planning import Planned
from runs.reports.changes import Differ, Judged, Overlay, judged_by
from runs.reports.outlook import outlook
from runs.reports.requests import provenance
from runs.reports.traces import describe_changes, report_trace
from runs.reports.types import EvalForecast, Forecast
from runs.reports.upstream import behind
from runs.reuse import Need, Reuse, homes_of, trusted_twin, work_for
from runs.snapshots.models import Snapshot
from runs.snapshots.store import Store
from runs.states import Kind, RequestStatus
from runs.wording import judge

Status = RequestStatus
NOT_SELECTED = "It is needed but not selected. Select it, or use --recursive."


def forecast(
    snapshot: Snapshot,
    planned: Planned,
    selection: Selection,
    printed: Mapping[str, str],
    *,
    trusted: bool,
) -> Forecast:
    project_id, scope = snapshot.project_id, planned.scope
    needs = list(map(Need, scope.keys(printed), homes_of(planned)))
    reuse = Reuse(project_id, snapshot.digest, trusted=trusted)
    evals = []
    for declared, need, stub in zip(scope.evals, needs, reuse.newest(needs), strict=True):
        report = _look_up(
            declared, need.key, stub, selection.force and declared.id in scope.explicit
        )
        if reuse.history.get(need.key) and (stub is None or stub.trace):
            _explain_trace(reuse, planned.plan, declared, need, stub, report)
        evals.append(report)
    unmet = [at for at, each in enumerate(evals) if each["action"] != "reuse"]
    receipts = Receipt.objects.filter(project_id=project_id, waiver=False)
    latest = receipts.latest_of((evals[at]["id"] for at in unmet), selection.lane)
    if unmet:
        pairs = [(scope.evals[at], evals[at]) for at in unmet]
        _explain_changes(project_id, planned, printed, latest, pairs)
        _note_waits(project_id, scope, pairs, trusted=trusted)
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
        state = cast("RequestStatus", holds.verdict)  # Text is quicker to write as JSON.
        by = judge(declared.kind, holds.author, holds.waiver)
        reason = (
            f"Waived in {holds.run}, by {by}." if holds.waiver else f"From {holds.run}, by {by}."
        )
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
        "traced": None,
        "expected_ms": None,
        "expected_usd": None,
    }


def _explain_trace(
    reuse: Reuse,
    plan: Plan,
    declared: Eval,
    need: Need,
    applying: Stub | None,
    report: EvalForecast,
) -> None:
    """Its Key has Receipts. Say what the one that applies traced, or why none does."""
    stub = applying or next(iter(reuse.candidates(need)), None)
    trace = reuse.trace_of(stub) if stub else None
    changed = reuse.layout.changed(trace) if trace and not applying else []
    if trace:
        report["traced"] = report_trace(trace, plan, (declared.artifact, *declared.inputs), changed)
    if applying:
        return
    report["state"] = Status.STALE
    if trace:
        report["reason"] = "Something that it read beyond its Key has changed."
        report["changes"] = describe_changes(trace, need.home or "", changed)
    else:
        report["reason"] = "Only untrusted Runs have judged it, and this one would be trusted."


def _explain_changes(
    project_id: int,
    planned: Planned,
    printed: Mapping[str, str],
    latest: Mapping[str, int],
    unmet: list[tuple[Eval, EvalForecast]],
) -> None:
    scope = planned.scope
    unknown = [pair for pair in unmet if pair[1]["state"] == Status.UNREVIEWED]
    earlier = judged_by(latest[declared.id] for declared, _ in unknown if declared.id in latest)
    stale = [
        (declared, report, Judged(scope.criteria(declared), scope.covered(declared, printed)))
        for declared, report in unknown
        if declared.id in earlier
    ]
    own_trees = scope.own_trees({name for declared, *_ in stale for name in declared.named})
    differ = Differ(Overlay(own_trees, Store(project_id)))
    for declared, report, now in stale:
        changes = differ.describe(declared.artifact, earlier[declared.id], now)
        report["state"], report["reason"] = Status.STALE, "It changed since its last Receipt."
        report["changes"] = changes or ["declaration"]


def _note_waits(
    project_id: int, scope: Scope, unmet: list[tuple[Eval, EvalForecast]], *, trusted: bool
) -> None:
    works = [
        (each, work_for(project_id, each["key"] or "", scope.criteria(declared), trusted=trusted))
        for declared, each in unmet
    ]
    names = [name for _, work in works for name in (work, trusted_twin(work))]
    under_way = set(
        Execution.objects.open().filter(work__among=names).values_list("work", flat=True)
    )
    for each, work in works:
        if each["id"] not in scope.selected:
            each["action"], each["reason"] = "wait", NOT_SELECTED
        elif work in under_way and each["kind"] is Kind.HUMAN:
            each["state"], each["reason"] = Status.DEFERRED, "Its sign-off is in the queue."
        elif work in under_way or trusted_twin(work) in under_way:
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
