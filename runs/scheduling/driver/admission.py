"""Turning stored Runs and Executions into the events that tell the scheduler about them."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import Any, NamedTuple

from runs.models import Claim, Execution, Receipt, Request, Run, TracedInputs
from runs.options import RunOptions
from runs.reuse import Need, Reuse, trusted_twin
from runs.scheduling.driver.jobs import JOB_COLUMNS, CommandJob, ReviewJob, job_of
from runs.scheduling.machine.decisions import RequestUpdate
from runs.scheduling.machine.events import Obligation, OpenExecution, Outcome, Result, RunOpened
from runs.scheduling.machine.narrowing import narrowed
from runs.states import OPEN_RUN, ErrorCode, ExecutionState, Kind, RequestStatus, Verdict

Row = Mapping[str, Any]
_OBLIGATION = "id", "eval", "kind", "work", "mutex", "provider", "allowance", "runs_on"
_STATE = "position", "key", "forced_past", "selected", "status", "error_code", "execution"
_FINAL = {
    RequestStatus.BLOCKED: Outcome.BLOCKED,
    RequestStatus.BUDGET_EXHAUSTED: Outcome.UNMET,
    RequestStatus.ERROR: Outcome.ERROR,
    RequestStatus.STALE: Outcome.UNMET,
    RequestStatus.UNREVIEWED: Outcome.UNMET,
}


class Admitted(NamedTuple):
    event: RunOpened
    jobs: dict[str, CommandJob | ReviewJob]
    """By Request."""
    settled: list[RequestUpdate]
    """Requests that turn out to have a Receipt already."""


def admit(run: Run) -> Admitted:
    """Call it only when every decision so far is stored, or work might be done twice."""
    rows = {
        row["position"]: row for row in run.requests.values(*{*_OBLIGATION, *_STATE, *JOB_COLUMNS})
    }
    reused = Receipt.objects.filter(id__among=[receipt for receipt in run.reused if receipt])
    red = set(reused.exclude(verdict=Verdict.GREEN).values_list("id", flat=True))
    evals = run.agenda.evals
    failed = [at for at, receipt in enumerate(run.reused) if receipt in red]
    kept, gates = narrowed(run.agenda.gates, [*rows, *failed])
    needs = [
        Need(row["key"], run.agenda.home(at), None, row["forced_past"]) for at, row in rows.items()
    ]
    newest = dict(zip(rows, Reuse.of(run).newest(needs), strict=True))
    holding = {at: stub for at, stub in newest.items() if stub and not stub.revocation}
    executions = {row["execution"] for row in rows.values()} - {None}
    own = {stub.execution: stub for stub in Receipt.objects.stubs("execution", executions)}

    obligations, jobs, settled = [], {}, []
    for position in kept[: bisect_left(kept, len(evals))]:  # Groups follow.
        if (row := rows.get(position)) is None:
            eval_id, _, kind = evals[position]
            had = Outcome.RED if run.reused[position] in red else Outcome.GREEN
            obligations.append(Obligation(eval_id, run.request_id(position), had, Kind(kind)))
            continue
        outcome = _final_outcome(row)
        if not outcome and (stub := own.get(row["execution"]) or holding.get(position)):
            outcome, status = Outcome[stub.verdict], RequestStatus(stub.verdict)
            if (row["status"], row["execution"]) != (status, stub.execution):
                settled.append(RequestUpdate(row["id"], run.id, status, stub.execution))
        if not outcome and row["job"]:
            jobs[row["id"]] = job_of(run.rights, run.snapshot.digest, row)
        obligations.append(_obligation(row, outcome))
    event = _opened(run, obligations, gates, unreviewed=bool(run.agenda.unreviewed))
    return Admitted(event, jobs, settled)


def readmit_ended() -> Iterator[Admitted]:
    """Runs that have ended, with only their sign-offs that still wait."""
    waiting = Request.objects.deferred().exclude(run__status__in=OPEN_RUN)
    ended = Run.objects.filter(pk__in=waiting.values("run")).select_related("lane").defer("reused")
    runs = {run.id: run for run in ended}
    rows = waiting.order_by("run").values(*_OBLIGATION, "run", "execution", "execution__verdict")
    for run_id, own_rows in groupby(rows, key=lambda row: row["run"]):
        obligations, settled = [], []
        for row in own_rows:
            if verdict := row["execution__verdict"]:
                status = RequestStatus(verdict)
                settled.append(RequestUpdate(row["id"], run_id, status, row["execution"]))
            else:
                obligations.append(_obligation(row, None))
        yield Admitted(_opened(runs[run_id], obligations, [()] * len(obligations)), {}, settled)


def open_executions() -> Iterator[OpenExecution]:
    claimed = set(Claim.objects.values_list("execution", flat=True))
    for found in Execution.objects.open().select_related("origin"):
        held = None
        if found.verdict:
            held = Result(
                Verdict(found.verdict),
                message=found.message,
                exit_code=found.exit_code,
                duration_ms=found.duration_ms,
                fields=found.fields,
                comment=found.comment,
                trace=TracedInputs.load([found.origin.trace_id]).get(found.origin.trace_id),
            )
        yield OpenExecution(
            execution=found.id,
            state=ExecutionState(found.state),
            project=str(found.project_id),
            run=found.origin.run_id,
            origin=_obligation(vars(found.origin), None),
            attempt=found.attempt,
            deaths=found.deaths,
            worker=found.worker,
            result=held,
            claimed=found.id in claimed,
        )


def _final_outcome(row: Row) -> Outcome | None:
    unasked = row["status"] == RequestStatus.UNREVIEWED and row["selected"]
    if unasked or row["error_code"] == ErrorCode.SUPERSEDED:
        return Outcome.UNANSWERED
    return _FINAL.get(row["status"])


def _obligation(row: Row, outcome: Outcome | None) -> Obligation:
    kind, mutex = Kind(row["kind"]), tuple(row["mutex"])
    return Obligation(
        row["eval"],
        row["id"],
        outcome,
        kind,
        row["work"],
        mutex,
        row["provider"] or None,
        row["allowance"],
        row["runs_on"] or None,
        trusted_twin(row["work"]),
    )


def _opened(
    run: Run, obligations: list[Obligation], gates: list[Any], *, unreviewed: bool = False
) -> RunOpened:
    options = RunOptions(**run.options)
    return RunOpened(
        run=run.id,
        project=str(run.project_id),
        lane=run.lane.scheduler_name if run.lane else run.id,
        submitted=run.created_at.timestamp(),
        obligations=obligations,
        gates=gates,
        unreviewed=unreviewed,
        speculate=options.speculate,
        jobs=options.jobs,
        max_executions=options.max_executions,
        idle_grace=run.idle_grace_seconds,
        asks_people=run.asks_people,
        lane_closed=bool(run.lane and run.lane.closed_at),
        executions_started=run.executions_started,
        idle_since=run.idle_since.timestamp() if run.idle_since else None,
        ended=not run.is_open,
    )
