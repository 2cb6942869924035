"""Which pull requests have been checked, and found good."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from runs.iterations.audit.events import Event
from runs.iterations.audit.subjects import Ledger, Subject, subject_of

FAILED_CONCLUSIONS = frozenset(
    {"failure", "failed", "error", "startup_failure", "timed_out", "cancelled", "canceled"}
)
_CHECK_KEYS = frozenset({"failing", "failing_checks", "all_pass", "check_runs", "conclusion"})


class _Call(NamedTuple):
    tool: str
    subject: Subject | None


class Verification:
    def __init__(self, *, has_results: bool) -> None:
        # Some recordings hold calls alone. Only there does a call count without its result.
        self._has_results = has_results
        self._calls: dict[tuple[str, str], _Call] = {}
        self._verified = Ledger()
        self._failing: dict[Subject | None, str] = {}
        """The tool that last saw each failing."""

    def called(self, event: Event, subject: Subject | None, *, is_verifier: bool) -> None:
        if not is_verifier:
            self._calls.pop(_key(event), None)  # An id may be used again.
            return
        self._calls[_key(event)] = _Call(event["tool_name"], subject)
        self.updated(event)
        if not self._has_results and _key(event) in self._calls:
            self.vouch(subject, event["tool_name"])

    def updated(self, event: Event) -> None:
        if not (call := self._calls.get(_key(event))):
            return
        objects = list(_objects_in(event.get("raw_output")))
        subject = call.subject or subject_of(event.get("raw_output"))
        if any(map(_shows_failure, objects)):
            del self._calls[_key(event)]
            self._refute(subject, call.tool)
        elif _has_failed(event):
            del self._calls[_key(event)]
        elif event["status"] == "completed":
            shows_checks = any(not _CHECK_KEYS.isdisjoint(each) for each in objects)
            self.vouch(subject, call.tool, shows_checks=shows_checks)

    def vouch(self, subject: Subject | None, by: str, *, shows_checks: bool = False) -> None:
        """A failure stands until its tool, or another that reports checks, finds none."""
        for failed in {subject, None} & self._failing.keys():
            if not shows_checks and self._failing[failed] != by:
                return
        self._failing.pop(subject, None)
        if subject:
            self._verified.record(subject, True)
        else:
            self._verified.for_the_rest = True

    def covers(self, subject: Subject | None) -> bool:
        if subject:
            return self._verified.says_yes(subject)
        return self._verified.has_yes and not self._verified.has_no

    def saw_failure(self, subject: Subject | None) -> bool:
        return subject in self._failing or None in self._failing

    def _refute(self, subject: Subject | None, by: str) -> None:
        self._failing[subject] = by
        if subject:
            self._verified.record(subject, False)
        else:
            self._verified.forget()


def _key(event: Event) -> tuple[str, str]:
    return event["session_id"], event["tool_call_id"]


def _has_failed(update: Event) -> bool:
    """Some tools complete, and report their own failure as their result."""
    result = update.get("raw_output")
    owns_up = isinstance(result, dict) and any(map(result.get, ("error", "isError", "is_error")))
    return owns_up or update["status"] == "failed" or bool(update.get("error"))


def _objects_in(result: object) -> Iterator[dict[str, Any]]:
    """At any depth, and within JSON that came as text, as the results of most tools do."""
    waiting = [result]
    while waiting:
        value = waiting.pop()
        if isinstance(value, dict):
            yield value
            waiting += value.values()
        elif isinstance(value, list):
            waiting += value
        elif isinstance(value, str) and value.lstrip().startswith(("{", "[")):
            with suppress(ValueError, RecursionError):
                waiting.append(json.loads(value))


def _shows_failure(result: dict[str, Any]) -> bool:
    if result.get("failing") or result.get("failing_checks"):
        return True
    if result.get("all_pass") in (False, "false"):
        return True
    outcomes = (result.get(key) for key in ("conclusion", "status", "state"))
    return any(isinstance(each, str) and each.lower() in FAILED_CONCLUSIONS for each in outcomes)
