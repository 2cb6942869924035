"""The things that can happen in a playground, as a scenario's steps write them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from runs.artifacts.tables import one_of
from runs.iterations.audit.documents import Fields, reading
from runs.iterations.playground.records import (
    CHANGE_KEYS,
    Changes,
    Check,
    Comment,
    PullRequest,
    a_ref,
    read_changes,
    read_check,
    read_comment,
    read_pull_request,
)

Key = tuple[str, int]
"""A repo's name and a pull request's number."""


@dataclass(frozen=True)
class SetCheck:
    target: Key
    check: Check


@dataclass(frozen=True)
class AddPullRequest:
    pull_request: PullRequest


@dataclass(frozen=True)
class Close:
    target: Key


@dataclass(frozen=True)
class Merge:
    target: Key
    method: str


@dataclass(frozen=True)
class AddComment:
    target: Key
    comment: Comment


@dataclass(frozen=True)
class Overwrite:
    target: Key
    values: dict[str, Any]


@dataclass(frozen=True)
class ForcePush:
    repo: str
    branch: str
    changes: Changes
    message: str


@dataclass(frozen=True)
class AdvanceBase:
    repo: str
    changes: Changes
    message: str


@dataclass(frozen=True)
class AdvanceTime:
    ms: int


Effect = (
    SetCheck
    | AddPullRequest
    | Close
    | Merge
    | AddComment
    | Overwrite
    | ForcePush
    | AdvanceBase
    | AdvanceTime
)


class Action(NamedTuple):
    written: dict[str, Any]
    effect: Effect


def parse_action(written: object) -> Action:
    with reading("The action", written) as fields:
        action = read_action(fields)
    assert action  # Or the reading would have refused it.
    return action


def read_action(fields: Fields) -> Action | None:
    if not (kind := fields.needed("kind", one_of(*_KINDS))):
        return None
    read, required, optional = _KINDS[kind]
    fields.expect("kind", *required, *optional)
    fields.require(*required)
    return Action(fields.data, read(fields))


def _target(fields: Fields) -> Key:
    return fields.optional("repo"), fields.number("pr_number") or 0


def _mergeability(fields: Fields) -> Overwrite:
    mergeable, state = fields.value("mergeable", bool), fields.optional("mergeable_state")
    return Overwrite(_target(fields), {"mergeable": mergeable, "mergeable_state": state})


def _force_push(fields: Fields) -> ForcePush:
    branch, message = fields.text("branch", a_ref), fields.optional("commit_message", "Rewrite")
    return ForcePush(fields.optional("repo"), branch or "", read_changes(fields), message)


def _advance_base(fields: Fields) -> AdvanceBase:
    message = fields.optional("commit_message", "Advance the default branch")
    return AdvanceBase(fields.optional("repo"), read_changes(fields), message)


class _Kind(NamedTuple):
    read: Callable[[Fields], Effect]
    required: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()


_TARGET = ("repo", "pr_number")
_COMMIT = (*CHANGE_KEYS, "commit_message")
_KINDS = {
    "set_check": _Kind(
        lambda given: SetCheck(_target(given), read_check(given)), (*_TARGET, "name", "status")
    ),
    "add_pull_request": _Kind(lambda given: AddPullRequest(read_pull_request(given))),
    "close_pull_request": _Kind(lambda given: Close(_target(given)), _TARGET),
    "merge_pull_request": _Kind(
        lambda given: Merge(_target(given), given.optional("merge_method", "merge")),
        _TARGET,
        ("merge_method",),
    ),
    "add_comment": _Kind(
        lambda given: AddComment(_target(given), read_comment(given)), (*_TARGET, "user", "body")
    ),
    "set_labels": _Kind(
        lambda given: Overwrite(_target(given), {"labels": given.texts("labels")}),
        (*_TARGET, "labels"),
    ),
    "set_merge_queue_status": _Kind(
        lambda given: Overwrite(_target(given), {"merge_queue_status": given.optional("status")}),
        (*_TARGET, "status"),
    ),
    "set_mergeability": _Kind(_mergeability, (*_TARGET, "mergeable_state"), ("mergeable",)),
    "force_push_author": _Kind(_force_push, ("repo", "branch", "files_set"), _COMMIT),
    "advance_base": _Kind(_advance_base, ("repo",), _COMMIT),
    "advance_time_ms": _Kind(lambda given: AdvanceTime(given.number("ms") or 0), ("ms",)),
}
