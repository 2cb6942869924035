"""A driver that holds every batch of decisions against the naive model."""

from collections import Counter
from dataclasses import replace

from runs.scheduling.machine import events
from runs.scheduling.machine.attempts import OVERLAPPED
from runs.scheduling.machine.decisions import ExecutionUpdate, RequestUpdate
from runs.states import OPEN_EXECUTION, ExecutionState, Kind
from tests.runs.scheduling.machine.capacity_checks import check_capacity
from tests.runs.scheduling.machine.driver import HOLDS_CAPACITY, RED, Driver
from tests.runs.scheduling.machine.model import PASSED, VERDICTS, RunModel


class CheckedDriver(Driver):
    def __init__(self, *args, **kwargs):
        self.gates = {}
        self.deaths = Counter()
        self.reported = {}
        """By Execution, the result that a worker was entitled to report."""
        self.asked = set()
        self.closed = set()
        """Runs that were in a Lane when it was closed."""
        super().__init__(*args, **kwargs)

    def admit(self, *evals, **options):
        spec = super().admit(*evals, **options)
        for each in evals:
            self.gates[f"{spec.run}:{each.id}"] = [f"{spec.run}:{gate}" for gate in each.after]
        return spec

    def tell(self, *batch):
        open_before = [run for run in self.specs if self.is_open(run)]
        before = {request: self.status(request) for request in self.obligations}
        idle_before = {run: stored.idle_since for run, stored in self.runs.items()}
        claimed_before, receipts_before = set(self.claimed), dict(self.receipts)
        held = {each.execution for each in self.in_state(ExecutionState.HELD)}
        self._note_results(batch)
        decisions = super().tell(*batch)
        changed = [request for request in before if self.status(request) != before[request]]
        self.asked |= {
            each.request
            for each in decisions
            if isinstance(each, RequestUpdate) and each.status == "DEFERRED"
        }
        updates = [each for each in decisions if isinstance(each, ExecutionUpdate)]
        models = [RunModel(self, run, self.gates) for run in open_before]

        assert not any(x.execution in held for x in updates if x.state == "RUNNING"), "run again"
        self._check_receipts(updates, receipts_before, open_before, changed)
        for request in changed:
            self._check_result_is_deserved(request, before[request])
        for model in models:
            self._check_requests(model)
            stirred = self._stirred(model, batch, before, claimed_before)
            self._check_run(model, idle_before.get(model.spec.run), stirred)
        self._check_signoffs()
        for run in self.cancelled:
            self._check_cancellation(run, before)
        check_capacity(self, models, [each for each in updates if each.state == "RUNNING"])
        return decisions

    def _note_results(self, batch):
        live = {each.execution: each for each in self.in_state(*HOLDS_CAPACITY)}
        for event in batch:
            match event:
                case events.AttemptEnded(execution, attempt, result):
                    if execution in live and live[execution].attempt == attempt:
                        stopped = live.pop(execution).state is ExecutionState.STOPPING
                        self.reported[execution] = None if stopped else result
                case events.WorkerLost(worker):
                    for execution in [x for x, each in live.items() if each.worker == worker]:
                        self.deaths[live.pop(execution).execution] += 1
                case events.LaneClosed(lane):
                    self.closed |= {run for run, spec in self.specs.items() if spec.lane == lane}

    def _check_receipts(self, updates, receipts_before, runs, changed):
        # A person's RED or a cancellation later in the batch does not undo a Receipt.
        late = [each for each in changed if self.obligations[each].kind is Kind.HUMAN]
        for update in updates:
            work = self.work_of(update)
            if update.state is ExecutionState.JUDGED:
                assert work not in receipts_before, "judged twice"
                reported = self.reported[update.execution]
                noted = replace(reported, message=OVERLAPPED) if reported == RED else reported
                assert update.result in (reported, noted)
                assert not update.result.error_code
                assert any(
                    RunModel(self, run, self.gates, late).upstream(each.request) == PASSED
                    for run in runs
                    for each in self.specs[run].obligations
                    if each.work == work
                ), "a Receipt of work whose gates never passed"

    def _check_result_is_deserved(self, request, before):
        status, stored, spec = self.status(request), self.requests[request], self.spec_of(request)
        obligation = self.obligations[request]
        assert not obligation.outcome
        assert not (before or "").startswith(("ERROR", "BLOCKED", "BUDGET", "UNREVIEWED"))
        if self.has_receipt(request):
            assert self.receipts[obligation.work] == status
        elif status in VERDICTS:
            assert self.execution(request).state is ExecutionState.HELD
            assert self.reported[stored.execution].verdict == status
        elif status == "ERROR/SUPERSEDED":
            assert spec.run in self.closed or self._outdated_by(request), "superseded by nothing"
        elif status == "ERROR/CANCELLED":
            assert spec.run in self.cancelled or self._joined_in_lane(request) & self.cancelled
        elif status == "ERROR/OWNER_DIED":
            assert self.deaths[stored.execution] == 3
        elif stored.error_code:
            assert self.reported[stored.execution].error_code == stored.error_code
        elif status == "BUDGET_EXHAUSTED":
            assert self.runs[spec.run].executions_started == spec.max_executions
        elif status == "UNREVIEWED":
            assert not spec.asks_people

    def _lane_mates(self, request):
        """The Requests for the same Eval in the same Lane that have ever been before people."""
        lane, own = self.spec_of(request).lane, self.obligations[request]
        mates = [each for each in self.asked if lane and self.spec_of(each).lane == lane]
        return [self.obligations[each] for each in mates if self.obligations[each].eval == own.eval]

    def _outdated_by(self, request):
        return [
            mate
            for mate in self._lane_mates(request)
            if mate.work != self.obligations[request].work
            and self.spec_of(mate.request).submitted > self.spec_of(request).submitted
        ]

    def _joined_in_lane(self, request):
        return {
            self.spec_of(mate.request).run
            for mate in self._lane_mates(request)
            if self.requests[mate.request].execution == self.requests[request].execution
        }

    def _check_requests(self, model):
        for request in model.requests:
            if not model.result(request):
                assert self.status(request) in model.statuses_allowed(request), request
        for request in [*model.ready, *model.ahead, *model.waiting_for_people]:
            assert self.obligations[request].work not in self.receipts, "a Receipt went unused"
            assert model.spec.run not in self.cancelled

    def _stirred(self, model, batch, before, claimed_before):
        """Whether its grace starts again. Within a batch, an act can cross with a withdrawal."""
        acted = {e.work for e in batch if isinstance(e, events.Signed | events.ClaimChanged)}
        answers = {False}
        for request in model.requests:
            if before[request] == "DEFERRED" and self.obligations[request].work in acted:
                execution = self.requests[request].execution
                toggled = (execution in claimed_before) != (execution in self.claimed)
                if self.has_receipt(request) or (toggled and self.status(request) == "DEFERRED"):
                    return {True}
                answers.add(True)
        return answers

    def _check_run(self, model, idle_before, stirred):
        spec, waiting = model.spec, model.waiting_for_people
        stored = self.runs[spec.run]
        claimed = any(self.requests[request].execution in self.claimed for request in waiting)
        if model.has_work_left or claimed or set(self.stopping) & set(model.requests):
            assert stored.idle_since is None
            stays_open = True
        else:
            since = self.now if idle_before is None else idle_before
            assert stored.idle_since in {self.now if each else since for each in stirred}
            stays_open = waiting and self.now < stored.idle_since + spec.idle_grace
        if stays_open:
            assert stored.status == ("WAITING_HUMAN" if waiting else "RUNNING")
        else:
            assert stored.status == model.final_status()
        if stored.status == "GREEN":
            for each in spec.obligations:
                assert self.receipts[each.work] == "GREEN", "GREEN without a Receipt"

    def _check_signoffs(self):
        deferred = [request for request in self.requests if self.status(request) == "DEFERRED"]
        offered = {each.execution for each in self.in_state(ExecutionState.WAITING_HUMAN)}
        assert offered == {self.requests[request].execution for request in deferred}
        works = [self.work_of(each) for each in self.in_state(*OPEN_EXECUTION)]
        assert len(works) == len(set(works)), "asked or executed twice at once"
        for request in deferred:
            spec = self.spec_of(request)
            assert self.work_of(self.execution(request)) == self.obligations[request].work
            assert self.obligations[request].work not in self.receipts, "asked again"
            assert spec.asks_people
            assert spec.run not in self.closed | self.cancelled
            assert not self._outdated_by(request)

    def _check_cancellation(self, run, before):
        for each in self.specs[run].obligations:
            if (
                before[each.request] == "DEFERRED"
                and self.status(each.request) == "ERROR/CANCELLED"
            ):
                for mate in self._lane_mates(each.request):
                    assert {before[mate.request], self.status(mate.request)} != {"DEFERRED"}
