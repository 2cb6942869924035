"""Doing in the forge what the events of a user's own agent say that it did."""

import re
from collections.abc import Iterable
from contextlib import suppress

from runs.errors import Refusal
from runs.iterations.audit.events import Event
from runs.iterations.audit.subjects import Subject, subject_of
from runs.iterations.playground.records import PullRequest
from runs.iterations.playground.state import State
from runs.iterations.playground.watch import Watch

_MERGES = re.compile("merge(?!ab)", re.IGNORECASE)


def carry_out(watch: Watch, events: Iterable[Event]) -> None:
    """The results that they report are not believed."""
    called = set()
    for event in events:
        index, state = event["index"], watch.forge.state
        if event["type"] == "handoff":
            subject = subject_of(event["handoff"])
            for each in _named(state, subject) if subject else state.open_pull_requests():
                watch.hand_off(each, index)
        elif event["type"] in ("tool_call", "tool_call_update"):
            call = event["session_id"], event["tool_call_id"], event["tool_name"]
            # A result whose call is missing from the record stands for it.
            is_new = event["type"] == "tool_call" or call not in called
            called.add(call)
            if is_new and _MERGES.search(event["tool_name"]):
                _merge(watch, event)


def _merge(watch: Watch, event: Event) -> None:
    subject = subject_of(event.get("raw_input")) or subject_of(event.get("raw_output"))
    match _named(watch.forge.state, subject) if subject else []:
        case [pull_request]:
            with suppress(Refusal):  # It stays open, as it would on a real forge.
                watch.merge(pull_request, event["index"])
        case _:
            watch.merge_unknown(event["tool_name"], event["index"])


def _named(state: State, subject: Subject) -> list[PullRequest]:
    return [
        each
        for each in state.pull_requests.values()
        if str(each.number) == subject.number
        and subject.repo in (None, each.repo, f"{state.owner}/{each.repo}")
    ]
