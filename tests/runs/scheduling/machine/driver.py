"""A driver that keeps the scheduler's decisions in memory, and can restart it from them."""

from dataclasses import dataclass, replace
from itertools import count

from runs.scheduling.machine import events
from runs.scheduling.machine.decisions import ExecutionUpdate, RequestUpdate, RunUpdate
from runs.scheduling.machine.events import Obligation, Outcome, Result
from runs.scheduling.machine.scheduler import Scheduler
from runs.states import OPEN_EXECUTION, OPEN_RUN, ExecutionState, Kind, Verdict

GREEN, RED = Result(Verdict.GREEN), Result(Verdict.RED)
INTERRUPTED = Result()
HOLDS_CAPACITY = (ExecutionState.RUNNING, ExecutionState.STOPPING)
_KEPT = {"ERROR": Outcome.ERROR, "BLOCKED": Outcome.BLOCKED, "BUDGET_EXHAUSTED": Outcome.UNMET}


@dataclass(frozen=True)
class Eval:
    id: str
    after: tuple = ()
    kind: Kind = Kind.RUNTIME
    content: str | None = "v1"
    """With the id, its Key. None keeps its work private, as for a forced or keyless Eval."""
    mutex: tuple = ()
    provider: str | None = None
    outcome: Outcome | None = None
    label: str | None = None


def command(eval_id, *after, **options):
    return Eval(eval_id, after, **options)


def review(eval_id, *after, provider="openai", **options):
    return Eval(eval_id, after, Kind.AGENT, provider=provider, **options)


def signoff(eval_id, *after, **options):
    return Eval(eval_id, after, Kind.HUMAN, **options)


class Driver:
    """Requests are named `RUN:EVAL`, and Runs r1, r2 and so on."""

    def __init__(self, slots=6, **provider_limits):
        self.now = 0
        self.workers = {"worker": slots}
        self.provider_limits = provider_limits
        self.specs, self.obligations = {}, {}
        self.runs, self.requests, self.executions = {}, {}, {}
        self.receipts = {}
        """The newest verdict of each work."""
        self.claimed, self.cancelled = set(), set()
        self.started = []
        self.snapshots = {}
        """By Run."""
        self._ids = (f"x{number}" for number in count(1))
        self.restart()

    def holds(self, trace, request):
        """Here a Trace is the name of the only Snapshot on which it holds."""
        return trace == self.snapshots.get(request.partition(":")[0])

    def tell(self, *batch):
        for event in batch:
            self._note(event)
        decisions = self.scheduler.apply([*batch, events.Tick(self.now)])
        for decision in decisions:
            self._store(decision)
        return decisions

    def _note(self, event):
        match event:
            case events.RunCancelled(run):
                self.cancelled.add(run)
            case events.LaneClosed(lane):
                for run, spec in self.specs.items():
                    self.specs[run] = replace(
                        spec, lane_closed=spec.lane_closed or spec.lane == lane
                    )
            case events.WorkerJoined(worker, slots):
                self.workers[worker] = slots
            case events.WorkerLost(worker):
                self.workers.pop(worker, None)
            case events.ProviderLimited(provider, limit):
                self.provider_limits[provider] = limit
            case events.ClaimChanged(_, execution, claimed):
                (self.claimed.add if claimed else self.claimed.discard)(execution)
            case events.Signed(work, execution, verdict):
                self.receipts[work] = verdict
                stored = self.executions[execution]
                self.executions[execution] = stored._replace(state=ExecutionState.JUDGED)

    def _store(self, decision):
        match decision:
            case RunUpdate():
                assert self.is_open(decision.run), "a Run's final status never changes"
                self.runs[decision.run] = decision
            case RequestUpdate():
                self.requests[decision.request] = decision
            case ExecutionUpdate():
                stored = self.executions.get(decision.execution)
                if stored and stored.state not in OPEN_EXECUTION:
                    # Only a person's answer can get there before the scheduler does.
                    assert self.obligations[stored.request].kind is Kind.HUMAN
                    return
                self.executions[decision.execution] = decision
                if decision.state is ExecutionState.RUNNING:
                    self.started.append(decision.request)
                elif decision.state is ExecutionState.JUDGED and not decision.result.trace:
                    self.receipts[self.work_of(decision)] = decision.result.verdict

    def admit(
        self,
        *evals,
        project="shop",
        lane="main",
        gates=None,
        submitted=None,
        snapshot=None,
        trusted=False,
        **options,
    ):
        """The event that opens a Run, with the Receipts that exist now."""
        run = f"r{len(self.specs) + 1}"
        self.snapshots[run] = snapshot
        obligations = []
        for each in evals:
            request = f"{run}:{each.id}"
            work = request if each.content is None else f"{project}:{each.id}@{each.content}"
            twin = f"{work}:trusted"
            work = twin if trusted else work
            outcome = Outcome[self.receipts[work]] if work in self.receipts else each.outcome
            obligation = Obligation(
                each.id, request, outcome, each.kind, work, each.mutex, each.provider
            )
            obligation = replace(obligation, label=each.label, twin=None if trusted else twin)
            obligations.append(obligation)
            self.obligations[request] = obligation
        index = {each.id: position for position, each in enumerate(evals)}
        gates = gates or [[index[gate] for gate in each.after] for each in evals]
        submitted = len(self.specs) if submitted is None else submitted
        spec = events.RunOpened(run, project, lane, submitted, obligations, gates, **options)
        self.specs[run] = spec
        return spec

    def submit(self, *evals, **options):
        spec = self.admit(*evals, **options)
        self.tell(spec)
        return spec.run

    def ending(self, request, result=GREEN):
        execution = self.execution(request)
        assert execution.state in HOLDS_CAPACITY
        return events.AttemptEnded(execution.execution, execution.attempt, result)

    def finish(self, request, result=GREEN):
        self.tell(self.ending(request, result))

    def confirm_stops(self):
        stopping = self.in_state(ExecutionState.STOPPING)
        self.tell(*(events.AttemptEnded(x.execution, x.attempt, INTERRUPTED) for x in stopping))

    def signing(self, request, verdict=Verdict.GREEN):
        work = self.obligations[request].work
        return events.Signed(work, self.requests[request].execution, verdict)

    def sign(self, request, verdict=Verdict.GREEN):
        self.tell(self.signing(request, verdict))

    def claim(self, request, claimed=True):
        work = self.obligations[request].work
        self.tell(events.ClaimChanged(work, self.requests[request].execution, claimed))

    def wait(self, seconds):
        self.now += seconds
        self.tell()

    def restart(self, dead=()):
        self.scheduler = Scheduler(lambda: next(self._ids), self.holds)
        executions = [self._open_execution(each) for each in self.in_state(*OPEN_EXECUTION)]
        specs = sorted(self.specs.values(), key=lambda spec: spec.submitted)
        runs = [run for run in map(self._restored_run, specs) if not run.ended or run.obligations]
        return self.tell(
            events.Restored(executions, runs),
            *(events.RunCancelled(run) for run in sorted(self.cancelled) if self.is_open(run)),
            *(events.ProviderLimited(*each) for each in self.provider_limits.items()),
            *(events.WorkerJoined(*each) for each in self.workers.items() if each[0] not in dead),
            *map(events.WorkerLost, dead),
        )

    def revise(self, run):
        """As after a waiver, but that nothing stored has changed."""
        return self.tell(events.RunRevised(self._restored_run(self.specs[run])))

    def _open_execution(self, stored):
        spec = self.spec_of(stored.request)
        return events.OpenExecution(
            stored.execution,
            stored.state,
            spec.project,
            spec.run,
            self.obligations[stored.request],
            stored.attempt,
            stored.deaths,
            stored.worker,
            stored.result,
            stored.execution in self.claimed,
        )

    def _restored_run(self, spec):
        stored = self.runs[spec.run]
        if not self.is_open(spec.run):
            waiting = [each for each in spec.obligations if self.status(each.request) == "DEFERRED"]
            return replace(spec, obligations=waiting, gates=(), ended=True)
        return replace(
            spec,
            obligations=[replace(each, outcome=self._outcome(each)) for each in spec.obligations],
            executions_started=stored.executions_started,
            idle_since=stored.idle_since,
        )

    def _outcome(self, obligation):
        stored = self.requests.get(obligation.request)
        if stored is None:
            return obligation.outcome
        if stored.error_code == "SUPERSEDED":
            return Outcome.UNANSWERED
        if self.has_receipt(obligation.request):
            return Outcome[stored.status]
        return _KEPT.get(stored.status)

    def has_receipt(self, request):
        """Whether it shows a verdict that is more than a held, speculative one."""
        judged = self.status(request) in ("GREEN", "RED")
        return judged and self.execution(request).state is ExecutionState.JUDGED

    def is_open(self, run):
        return run not in self.runs or self.runs[run].status in OPEN_RUN

    def spec_of(self, request):
        return self.specs[request.partition(":")[0]]

    def work_of(self, execution):
        return self.obligations[execution.request].work

    def status(self, name):
        """Of a Run or a Request; an ERROR is followed by its code. None if nothing is stored."""
        stored = self.runs.get(name) or self.requests.get(name)
        code = getattr(stored, "error_code", None)
        return stored and (f"{stored.status}/{code}" if code else stored.status)

    def execution(self, request):
        return self.executions[self.requests[request].execution]

    def in_state(self, *states):
        return [each for each in self.executions.values() if each.state in states]

    @property
    def running(self):
        return sorted(each.request for each in self.in_state(ExecutionState.RUNNING))

    @property
    def stopping(self):
        return sorted(each.request for each in self.in_state(ExecutionState.STOPPING))

    @property
    def queue(self):
        """The open sign-offs, each named by the Request that issued it."""
        return sorted(each.request for each in self.in_state(ExecutionState.WAITING_HUMAN))

    def drain(self):
        """Pass everything, oldest first, and return the order in which it all started."""
        while running := self.in_state(ExecutionState.RUNNING):
            self.tell(events.AttemptEnded(running[0].execution, running[0].attempt, GREEN))
        return self.started
