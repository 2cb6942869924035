"""Who may answer a sign-off, and when it is decided. The actions, pages and queue all ask here."""

from collections.abc import Collection
from enum import StrEnum
from typing import NamedTuple

from runs.artifacts.model import MAINTAINERS, HumanProfile
from runs.projects.models import Role


class Person(NamedTuple):
    """As one Project sees them. Without a role, they are outside it or deactivated."""

    id: int
    name: str
    role: Role | None
    groups: Collection[str] = ()


class Standing(StrEnum):
    """Where one person stands with one sign-off. A review takes the first that any file has."""

    CLAIMED = "claimed"
    OPEN = "open"
    TAKEN = "taken"
    """Others hold as many claims as it lacks approvals."""
    ANSWERED = "answered"
    OWN_RUN = "own_run"
    NOT_ASKED = "not_asked"
    VIEWER = "viewer"
    CLOSED = "closed"
    """It waits for nobody: not yet, or no longer."""

    @property
    def may_answer(self) -> bool:
        return self in (Standing.CLAIMED, Standing.OPEN)


_RANKS = {standing: rank for rank, standing in enumerate(Standing)}


def obstacle(policy: HumanProfile, person: Person, barred: Collection[int]) -> Standing | None:
    """Why a person's approval would not count. `barred` are those who may not approve their own."""
    if (person.role or 0) < Role.MEMBER:
        return Standing.VIEWER
    if policy.reviewers and not any(_names(each, person) for each in policy.reviewers):
        return Standing.NOT_ASKED
    return Standing.OWN_RUN if person.id in barred else None


def standing_of(
    policy: HumanProfile,
    person: Person,
    barred: Collection[int],
    claimants: Collection[int],
    approvers: Collection[int],
) -> Standing:
    """With a sign-off that waits, given the claims that hold and the approvals that count."""
    if person.id in approvers:
        return Standing.ANSWERED
    if found := obstacle(policy, person, barred):
        return found
    if person.id in claimants:
        return Standing.CLAIMED
    return Standing.OPEN if len(claimants) + len(approvers) < policy.approvals else Standing.TAKEN


def foremost(standings: Collection[Standing]) -> Standing:
    return min(standings, key=_RANKS.__getitem__, default=Standing.CLOSED)


def _names(reviewer: str, person: Person) -> bool:
    # A username may begin with @ too, and must not pass for a group.
    if reviewer == MAINTAINERS:
        return person.role == Role.MAINTAINER
    if reviewer.startswith("@"):
        return reviewer[1:] in person.groups
    return reviewer == person.name
