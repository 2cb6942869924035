"""Which status a commit is due. A success that was not earned would let anything be merged."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from runs.states import RunStatus


class State(StrEnum):
    """GitHub's, worst first."""

    FAILURE = "failure"
    ERROR = "error"
    PENDING = "pending"
    SUCCESS = "success"


class Entry(NamedTuple):
    """One eligible Run of a commit."""

    run: str
    pull_request: int | None
    folder: str
    pipeline: int
    submitted_at: datetime
    """For a repeat, when CI submitted the original: a button must not bring back old content."""
    created_at: datetime


class Reading(NamedTuple):
    """A Run's Gate, as far as a status tells of it."""

    entry: Entry
    gate: RunStatus
    """RUNNING while machines are at work."""
    number: int = 0
    """Of the blockers that have that status or, if it is GREEN, of the waivers."""
    abandoned: bool = False
    """It lacks sign-offs that are not in the queue."""


class Status(NamedTuple):
    """A description names no Eval: a repository may have more readers than its Project."""

    state: State
    description: str
    run: str


def deciding(entries: Iterable[Entry]) -> list[Entry]:
    """The Runs that must all pass, newest first.

    One commit is judged on different files by its push, and by each pull request's merge. So a
    Run replaces only those of its own kind. A rerun of an old pipeline judges that pipeline's old
    merge, so it does not replace a later pipeline's Run.
    """
    kinds = defaultdict(list)
    for entry in sorted(entries, key=_age, reverse=True):
        kinds[entry.pull_request, entry.folder].append(entry)
    newest = {runs[0] for runs in kinds.values()}
    of_last_pipeline = {max(runs, key=lambda each: each.pipeline) for runs in kinds.values()}
    return sorted(newest | of_last_pipeline, key=_age, reverse=True)


def status_of(readings: Sequence[Reading]) -> Status:
    """The worst of the deciding Runs', and of those the newest's."""
    merged = {each.entry.folder for each in readings if each.entry.pull_request}
    # A push shares its Lane with the pull request, whose Run supersedes its sign-offs.
    counted = [
        each
        for each in readings
        if each.entry.pull_request or not (each.abandoned and each.entry.folder in merged)
    ]
    return min(map(_alone, counted), key=lambda status: list(State).index(status.state))


def _age(entry: Entry) -> tuple[datetime, datetime, str]:
    return entry.submitted_at, entry.created_at, entry.run


def _alone(reading: Reading) -> Status:
    count, run = reading.number, reading.entry.run
    plural = "s" * (count != 1)
    match reading.gate:
        case RunStatus.GREEN:
            waived = f", with {count:,} waiver{plural}" if count else ""
            return Status(State.SUCCESS, f"The Gate is GREEN{waived}.", run)
        case RunStatus.RED:
            return Status(State.FAILURE, f"RED in {count:,} Eval{plural}.", run)
        case RunStatus.RUNNING:
            return Status(State.PENDING, "Evals are running.", run)
        case RunStatus.YELLOW if reading.abandoned:
            return Status(State.PENDING, "Its sign-offs left the queue. Run the job again.", run)
        case RunStatus.YELLOW:
            return Status(State.PENDING, f"Waiting for {count:,} sign-off{plural}.", run)
        case RunStatus.INCOMPLETE:
            return Status(State.ERROR, "INCOMPLETE: a verdict is missing or was revoked.", run)
    return Status(State.ERROR, "ERROR: it could not be judged.", run)
