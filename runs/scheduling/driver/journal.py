"""Storing the scheduler's decisions, many to a commit."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime

from django.db import transaction

from runs import bells
from runs.agents.conversation import Usage
from runs.clock import clock
from runs.database import Row, insert_many, update_many
from runs.models import Call, Execution, Log, Notice, Request, Run, Topic, TracedInputs, Worker
from runs.models.receipts import Judgement, write_receipts
from runs.models.requests import next_revision
from runs.models.signoffs import lock_signoffs
from runs.reports.gate import gate_of
from runs.scheduling.driver.absences import with_absences
from runs.scheduling.machine.decisions import Decision, ExecutionUpdate, RequestUpdate, RunUpdate
from runs.scheduling.machine.events import Result
from runs.states import (
    OPEN_RUN,
    ErrorCode,
    ExecutionState,
    RequestStatus,
    RunStatus,
    overall,
)

_ORIGIN = "id", "run", "run__project", "work", "key", "position"
_TABLE = Execution._meta.db_table
_REPLACED = (
    *("origin_id", "state", "worker", "attempt", "deaths"),
    *("verdict", "error_code", "message", "exit_code", "duration_ms", "fields", "comment"),
)
# A person's verdict stands even if the withdrawal of their sign-off was decided first.
_UNLESS_JUDGED = f"""
    ON CONFLICT (id) DO UPDATE SET
        {", ".join(f"{column} = excluded.{column}" for column in _REPLACED)},
        started_at = CASE WHEN excluded.attempt > {_TABLE}.attempt
            THEN excluded.started_at ELSE {_TABLE}.started_at END
    WHERE {_TABLE}.state <> '{ExecutionState.JUDGED}'
"""


class LeaseLost(Exception):
    """The others took this worker for dead, and have handed its work on."""


class Journal:
    def __init__(self, worker_id: str) -> None:
        self._worker_id = worker_id
        self._revision = 0
        self._clear()

    def _clear(self) -> None:
        self._runs: dict[str, RunUpdate] = {}
        self._requests: dict[str, RequestUpdate] = {}
        self._executions: dict[str, ExecutionUpdate] = {}
        self._started: dict[str, datetime] = {}
        self._logs: list[tuple[str, int, str]] = []
        self.reused: dict[str, list[int]] = {}
        """By Run, its new list of reused Receipts."""
        self.heeded: list[int] = []
        """The Notices whose effects are among these decisions."""
        self.lost_workers: list[str] = []

    def add(self, decisions: Iterable[Decision]) -> None:
        for decision in decisions:
            if isinstance(decision, RequestUpdate):
                self._requests[decision.request] = decision
            elif isinstance(decision, RunUpdate):
                self._runs[decision.run] = decision
            else:
                self._executions[decision.execution] = decision
                if decision.state is ExecutionState.RUNNING:
                    self._started[decision.execution] = clock.now()
                elif decision.result and decision.result.log:
                    self._logs.append((decision.execution, decision.attempt, decision.result.log))

    @property
    def pending(self) -> bool:
        return bool(self._runs or self._requests or self._executions or self.reused or self.heeded)

    def commit(self) -> None:
        if not self.pending:
            return
        with transaction.atomic(durable=True):
            _charge_lost_calls(self.lost_workers)
            runs = self._store_executions() | self._store_requests()
            runs |= self._store_reused() | self._store_runs()
            if self.heeded:
                Notice.objects.filter(id__among=self.heeded).delete()
            ordered = {each.worker for each in self._executions.values()} - {"", self._worker_id}
            bells.ring(*map(bells.orders_for, ordered))
            Topic.touch(_topics(runs))
            if not Worker.objects.filter(pk=self._worker_id, leads=True).renew():
                raise LeaseLost
        self._clear()

    def _store_executions(self) -> set[str]:
        updates = self._executions.values()
        requests = Request.objects.filter(id__among={update.request for update in updates})
        origins = {origin["id"]: origin for origin in requests.values(*_ORIGIN)}
        now = clock.now()
        rows = [
            _execution_row(each, origins[each.request], self._started.get(each.execution, now))
            for each in updates
        ]
        # People lock several sign-offs at once, so these are locked in the same order as theirs.
        withdrawn = [each for each in updates if each.state is ExecutionState.WITHDRAWN]
        lock_signoffs([each.execution for each in withdrawn if not each.attempt])
        insert_many(Execution, rows, _UNLESS_JUDGED)
        Log.store(self._logs)
        _store_loose_traces(updates, origins)
        write_receipts(list(with_absences(list(_judgements(updates)), origins)))
        return {origin["run"] for origin in origins.values()}

    def _store_requests(self) -> set[str]:
        self._revision = max(self._revision + 1, next_revision())
        rows = [
            {
                "id": update.request,
                "status": update.status.value,
                "execution_id": update.execution,
                "error_code": str(update.error_code or ""),
                "reason": update.reason,
                "revision": self._revision,
            }
            for update in self._requests.values()
        ]
        update_many(Request, rows)
        return {update.run for update in self._requests.values()}

    def _store_reused(self) -> set[str]:
        update_many(Run, [{"id": run, "reused": reused} for run, reused in self.reused.items()])
        return set(self.reused)

    def _store_runs(self) -> set[str]:
        for run_id, status, executions_started, idle_since in self._runs.values():
            since = None if idle_since is None else datetime.fromtimestamp(idle_since, UTC)
            changes = {"status": status} if status in OPEN_RUN else _ending(run_id, status)
            Run.objects.filter(pk=run_id).update(
                executions_started=executions_started, idle_since=since, **changes
            )
        return set(self._runs)


@transaction.atomic(durable=True)
def abandon(run: Run) -> None:
    """End a Run of which the scheduler has stored nothing."""
    cause = "The scheduler failed to take this Run. The worker's log says why."
    run.requests.filter(status=RequestStatus.QUEUED).update(
        status=RequestStatus.ERROR, error_code=ErrorCode.PREPARATION_FAILED, reason=cause
    )
    Run.objects.filter(pk=run.pk).update(status=RunStatus.ERROR, error=cause, ended_at=clock.now())
    Topic.touch([Topic.of_project(run.project_id), Topic.of_run(run.pk)])


def _ending(run_id: str, status: RunStatus) -> Row:
    run = Run.objects.select_for_update(no_key=True).get(pk=run_id)
    # The scheduler may not have heard of a cancellation, and never hears of a revocation.
    if run.failure:
        status = RunStatus.ERROR
    elif status in (RunStatus.GREEN, RunStatus.YELLOW):
        status = overall([status, gate_of(run)["status"]])
    reused_count = run.reused_count + run.requests.reused().count()
    return {"status": status, "ended_at": clock.now(), "reused_count": reused_count}


def _charge_lost_calls(workers: list[str]) -> None:
    """A review that died with its worker most likely had a call in flight, at a cost unknown."""
    if not workers:
        return
    reviews = Execution.objects.under_way().filter(worker__in=workers).exclude(origin__provider="")
    for lost in reviews.select_related("origin"):
        Call.objects.create(
            project_id=lost.project_id,
            run_id=lost.origin.run_id,
            execution=lost,
            attempt=lost.attempt,
            provider=lost.origin.provider,
            model=lost.origin.criteria["model"],
            created_at=clock.now(),
            **Usage()._asdict(),
        )


def _judgements(updates: Iterable[ExecutionUpdate]) -> Iterable[Judgement]:
    for execution, state, request, *_, result in updates:
        if state is ExecutionState.JUDGED and result and result.verdict:
            said = result.fields, result.comment, result.trace
            yield Judgement(execution, request, result.verdict, None, *said)


def _store_loose_traces(updates: Iterable[ExecutionUpdate], origins: Mapping[str, Row]) -> None:
    """Those of held verdicts, for the next leader, and of errors, for a waiver."""
    traces = {
        each.request: (origins[each.request]["run__project"], each.result.trace)
        for each in updates
        if each.result and each.state in (ExecutionState.HELD, ExecutionState.ERROR)
    }
    digests = zip(traces, TracedInputs.store(traces.values()), strict=True)
    update_many(Request, [{"id": request, "trace_id": digest} for request, digest in digests])


def _execution_row(update: ExecutionUpdate, origin: Row, started_at: datetime) -> Row:
    result = update.result or Result()
    return {
        "id": update.execution,
        "project_id": origin["run__project"],
        "work": origin["work"],
        "started_at": started_at,
        "origin_id": update.request,
        "state": update.state.value,
        "worker": update.worker,
        "attempt": update.attempt,
        "deaths": update.deaths,
        "verdict": str(result.verdict or ""),
        "error_code": str(result.error_code or ""),
        "message": result.message,
        "fields": result.fields,
        "comment": result.comment,
        "exit_code": result.exit_code,
        "duration_ms": result.duration_ms,
    }


def _topics(runs: set[str]) -> Iterable[str]:
    yield from map(Topic.of_run, runs)
    projects = Run.objects.filter(id__among=runs).order_by().values_list("project", flat=True)
    yield from map(Topic.of_project, projects)
