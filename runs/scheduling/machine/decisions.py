"""What the scheduler decides. Each decision is a thing's whole new state, so the last one wins."""

from typing import NamedTuple

from runs.scheduling.machine.events import Result
from runs.states import ErrorCode, ExecutionState, RequestStatus, RunStatus


class RunUpdate(NamedTuple):
    run: str
    status: RunStatus
    executions_started: int
    idle_since: float | None
    """Since when only unclaimed sign-offs have been left."""


class RequestUpdate(NamedTuple):
    request: str
    run: str
    status: RequestStatus
    execution: str | None = None
    error_code: ErrorCode | None = None
    reason: str = ""


class ExecutionUpdate(NamedTuple):
    """RUNNING tells `worker` to start, STOPPING to stop, and JUDGED asks for a Receipt."""

    execution: str
    state: ExecutionState
    request: str
    """The Request on whose Snapshot the work is done."""
    attempt: int = 0
    deaths: int = 0
    worker: str = ""
    result: Result | None = None


Decision = RunUpdate | RequestUpdate | ExecutionUpdate
