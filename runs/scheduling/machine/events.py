"""What the scheduler is told."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from runs.states import ErrorCode, ExecutionState, Kind, Verdict
from runs.traces import Trace
from runs.workspaces.reads import Reads


class Outcome(Enum):
    """How a Request stands once no work of its own is under way."""

    GREEN = auto()
    RED = auto()
    ERROR = auto()
    BLOCKED = auto()
    UNMET = auto()
    """It has no result, and this Run may not get one."""
    STUCK = auto()
    """A dependency of it will have no result."""
    DEFERRED = auto()
    UNANSWERED = auto()
    """A sign-off that this Run no longer asks for, or never did."""


@dataclass(frozen=True, slots=True)
class Result:
    """How an attempt ended. With neither a verdict nor an error, it was interrupted."""

    verdict: Verdict | None = None
    error_code: ErrorCode | None = None
    message: str = ""
    exit_code: int | None = None
    duration_ms: int | None = None
    log: str = ""
    fields: Mapping[str, object] = field(default_factory=dict)
    comment: str = ""
    reads: Reads | None = None
    """Of a command, as its worker tells them. The leader turns them into `trace`."""
    trace: Trace | None = None


@dataclass(frozen=True, slots=True)
class Obligation:
    eval: str
    request: str
    outcome: Outcome | None = None
    """Set when the Run has nothing to do for it."""
    kind: Kind = Kind.RUNTIME
    work: str = ""
    """Obligations of any Run with the same `work` share one Execution."""
    mutex: tuple[str, ...] = ()
    provider: str | None = None
    allowance: str = ""
    """Work that runs out of time or budget fails only those who allowed it the same."""
    label: str | None = None
    """That a worker must have."""
    twin: str | None = None
    """Other work whose verdict would do too. It waits for an attempt at that, but starts none."""


@dataclass(frozen=True, slots=True)
class RunOpened:
    run: str
    project: str
    lane: str
    """Unique across Projects. Empty for a Run that has none."""
    submitted: float
    obligations: Sequence[Obligation]
    gates: Sequence[Sequence[int]]
    """What each obligation waits for, by index. Nodes past the obligations are groups of them."""
    unreviewed: bool = False
    """Whether it needs an Artifact that has no Evals, parts or basis."""
    speculate: bool = False
    jobs: int | None = None
    max_executions: int | None = None
    idle_grace: float = 0
    asks_people: bool = True
    lane_closed: bool = False
    # The rest describes a Run that an earlier scheduler had begun.
    executions_started: int = 0
    idle_since: float | None = None
    ended: bool = False


@dataclass(frozen=True, slots=True)
class RunRevised:
    """A waiver has overturned an outcome, so the Run goes on from what is now stored of it."""

    spec: RunOpened


@dataclass(frozen=True, slots=True)
class RunCancelled:
    """It can cross with the Run's end, and then still ends the sign-offs that the Run left."""

    run: str


@dataclass(frozen=True, slots=True)
class LaneClosed:
    lane: str


@dataclass(frozen=True, slots=True)
class AttemptEnded:
    execution: str
    attempt: int
    result: Result


@dataclass(frozen=True, slots=True)
class ClaimChanged:
    work: str
    execution: str
    claimed: bool


@dataclass(frozen=True, slots=True)
class Signed:
    """A person's Receipt has been stored."""

    work: str
    execution: str
    verdict: Verdict


@dataclass(frozen=True, slots=True)
class WorkerJoined:
    worker: str
    slots: int
    """With none it is given no more work of any kind, and keeps what it is running."""
    labels: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class WorkerLost:
    worker: str


@dataclass(frozen=True, slots=True)
class ProviderLimited:
    provider: str
    max_concurrent: int


@dataclass(frozen=True, slots=True)
class Tick:
    """Every event up to `now` has been told. Runs end only here, so no claim is overtaken."""

    now: float


@dataclass(frozen=True, slots=True)
class OpenExecution:
    execution: str
    state: ExecutionState
    project: str
    run: str
    origin: Obligation
    attempt: int = 0
    deaths: int = 0
    worker: str = ""
    result: Result | None = None
    claimed: bool = False


@dataclass(frozen=True, slots=True)
class Restored:
    """What an earlier scheduler left unfinished."""

    executions: Sequence[OpenExecution]
    runs: Sequence[RunOpened]


Event = (
    RunOpened
    | RunRevised
    | RunCancelled
    | LaneClosed
    | AttemptEnded
    | ClaimChanged
    | Signed
    | WorkerJoined
    | WorkerLost
    | ProviderLimited
    | Tick
    | Restored
)
