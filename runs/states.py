"""The states that Runs, Requests and Executions pass through."""

from collections.abc import Iterable
from enum import StrEnum


class Kind(StrEnum):
    RUNTIME = "runtime"
    AGENT = "agent"
    CONVERGE = "converge"
    HUMAN = "human"


BY_MODELS = (Kind.AGENT, Kind.CONVERGE)


class Verdict(StrEnum):
    GREEN = "GREEN"
    RED = "RED"


class RunStatus(StrEnum):
    RUNNING = "RUNNING"
    WAITING_HUMAN = "WAITING_HUMAN"
    RED = "RED"
    ERROR = "ERROR"
    INCOMPLETE = "INCOMPLETE"
    YELLOW = "YELLOW"
    GREEN = "GREEN"


class RequestStatus(StrEnum):
    QUEUED = "QUEUED"
    RUNNING = "RUNNING"
    WAIT_DEPENDENCY = "WAIT_DEPENDENCY"
    DEFERRED = "DEFERRED"
    PROVISIONAL = "PROVISIONAL"
    GREEN = "GREEN"
    RED = "RED"
    BLOCKED = "BLOCKED"
    BUDGET_EXHAUSTED = "BUDGET_EXHAUSTED"
    UNREVIEWED = "UNREVIEWED"
    STALE = "STALE"
    ERROR = "ERROR"


class ExecutionState(StrEnum):
    QUEUED = "QUEUED"
    """An attempt ended without a result, and another will start."""
    RUNNING = "RUNNING"
    STOPPING = "STOPPING"
    HELD = "HELD"
    """A speculative result, which becomes a Receipt once its dependencies pass."""
    WAITING_HUMAN = "WAITING_HUMAN"
    JUDGED = "JUDGED"
    ERROR = "ERROR"
    WITHDRAWN = "WITHDRAWN"
    """No Request wants it any more."""


class ErrorCode(StrEnum):
    ABNORMAL_EXIT = "ABNORMAL_EXIT"
    AGENT_ERROR = "AGENT_ERROR"
    AUTHENTICATION = "AUTHENTICATION"
    BACKEND_STOPPED = "BACKEND_STOPPED"
    CANCELLED = "CANCELLED"
    DEGENERATE_OUTPUT = "DEGENERATE_OUTPUT"
    DISK_FULL = "DISK_FULL"
    INPUT_CHANGED = "INPUT_CHANGED"
    INVALID_RESULT = "INVALID_RESULT"
    NOT_TRUSTED = "NOT_TRUSTED"
    OWNER_DIED = "OWNER_DIED"
    PREPARATION_FAILED = "PREPARATION_FAILED"
    PROVIDER_BUDGET_EXCEEDED = "PROVIDER_BUDGET_EXCEEDED"
    PROVIDER_ERROR = "PROVIDER_ERROR"
    QUOTA = "QUOTA"
    RATE_LIMIT = "RATE_LIMIT"
    SECRET_UNAVAILABLE = "SECRET_UNAVAILABLE"
    SETUP_FAILED = "SETUP_FAILED"
    SPAWN_FAILED = "SPAWN_FAILED"
    SUPERSEDED = "SUPERSEDED"
    TIMEOUT = "TIMEOUT"
    TRANSIENT = "TRANSIENT"


OPEN_RUN = (RunStatus.RUNNING, RunStatus.WAITING_HUMAN)
OPEN_EXECUTION = (
    ExecutionState.QUEUED,
    ExecutionState.RUNNING,
    ExecutionState.STOPPING,
    ExecutionState.HELD,
    ExecutionState.WAITING_HUMAN,
)
UNDER_WAY = ExecutionState.RUNNING, ExecutionState.STOPPING
"""A worker has it."""
MAX_DEATHS = 3
"""Work that was running when this many workers died is taken for the cause."""

_PRECEDENCE = (RunStatus.RED, RunStatus.ERROR, RunStatus.INCOMPLETE, RunStatus.YELLOW)


def overall(statuses: Iterable[RunStatus]) -> RunStatus:
    """The status of a Run or a Gate, given what each of its obligations would make it."""
    present = set(statuses)
    return next((status for status in _PRECEDENCE if status in present), RunStatus.GREEN)
