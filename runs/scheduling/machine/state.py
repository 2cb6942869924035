"""What the scheduler remembers between events."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from enum import IntEnum

from runs.scheduling.machine.decisions import RequestUpdate, RunUpdate
from runs.scheduling.machine.events import Obligation, Outcome, Result, RunOpened
from runs.states import Kind


class Flow(IntEnum):
    """What a node means to those that wait for it. It only ever rises."""

    PENDING = 0
    PASSED = 1
    STUCK = 2
    FAILED = 3


@dataclass(eq=False, slots=True)
class Node:
    """A Request, or a group of them that others wait for."""

    run: RunState
    obligation: Obligation
    outcome: Outcome | None
    unpassed: int
    """How many of its gates have yet to pass."""
    dependents: list[Node] = field(default_factory=list)
    chain: int = 0
    """The length of its longest chain of dependents."""
    flow: Flow = Flow.PENDING
    upstream: Flow = Flow.PENDING
    """STUCK or FAILED once any gate is."""
    culprit: str = ""
    """The Eval that made `upstream` so."""
    work: Work | None = None
    shown: RequestUpdate | None = None

    @property
    def ready(self) -> bool:
        return not self.unpassed

    @property
    def human(self) -> bool:
        return self.obligation.kind is Kind.HUMAN

    @property
    def eligible(self) -> bool:
        """Whether work may be done on its behalf now."""
        return self.ready or (self.run.spec.speculate and not self.human)

    @property
    def artifact(self) -> str:
        return self.obligation.eval.partition("/")[0]


@dataclass(eq=False, slots=True)
class Work:
    """One Key's open Requests, and the Execution that they share."""

    name: str
    nodes: dict[Node, None] = field(default_factory=dict)
    """A set that keeps its order, so that decisions are repeatable."""
    guests: dict[Node, None] = field(default_factory=dict)
    """Requests of its twin that wait for the current attempt. They do not make it wanted."""
    execution: str | None = None
    request: str = ""
    attempts: int = 0
    deaths: int = 0
    attempt: Attempt | None = None
    held: Result | None = None
    claimed: bool = False

    @property
    def wanted(self) -> bool:
        return any(node.eligible for node in self.nodes)

    @property
    def speculative(self) -> bool:
        return not any(node.ready for node in self.nodes)


@dataclass(eq=False, slots=True)
class Attempt:
    """An Execution while it runs, with the capacity that it holds."""

    work: Work
    execution: str
    project: str
    run: str
    origin: Obligation
    worker: str
    stopping: bool = False
    overlapped: bool = False
    """Another attempt at the same Eval ran meanwhile."""


class RunState:
    def __init__(self, spec: RunOpened, serial: int) -> None:
        self.spec = spec
        self.order = (spec.submitted, serial)
        self.last_turn = 0
        self.executions_started = spec.executions_started
        self.idle_since = spec.idle_since
        self.ended = spec.ended
        self.cancelled = False
        self.shown: RunUpdate | None = None
        self.outcomes = Counter(obligation.outcome for obligation in spec.obligations)
        self.claims = 0
        self.stopped_providers: dict[str | None, str] = {}
        """Those that have refused its key or run out of quota, with what they said."""
        self.nodes = self._link()
        self.signoffs: defaultdict[str, list[Node]] = defaultdict(list)
        for node in self.nodes:
            if node.human:
                self.signoffs[node.artifact].append(node)

    @property
    def may_start(self) -> bool:
        budget = self.spec.max_executions
        return budget is None or self.executions_started < budget

    def end(self) -> None:
        """Keep only the sign-offs, which can be answered for weeks yet."""
        self.ended = True
        self.spec = replace(self.spec, obligations=(), gates=())
        self.nodes = [node for node in self.nodes if node.outcome is Outcome.DEFERRED]
        self.signoffs.clear()
        for node in self.nodes:
            node.dependents = []

    def _link(self) -> list[Node]:
        gates = self.spec.gates or [()] * len(self.spec.obligations)
        groups = [Obligation("", "", Outcome.GREEN)] * (len(gates) - len(self.spec.obligations))
        nodes = [
            Node(self, obligation, obligation.outcome, len(own_gates))
            for obligation, own_gates in zip([*self.spec.obligations, *groups], gates, strict=True)
        ]
        for node, own_gates in zip(nodes, gates, strict=True):
            for gate in own_gates:
                nodes[gate].dependents.append(node)

        unmeasured = [len(node.dependents) for node in nodes]
        measured = [index for index, count in enumerate(unmeasured) if not count]
        for index in measured:
            length = nodes[index].chain + bool(nodes[index].obligation.eval)
            for gate in gates[index]:
                nodes[gate].chain = max(nodes[gate].chain, length)
                unmeasured[gate] -= 1
                if not unmeasured[gate]:
                    measured.append(gate)
        return nodes
