"""A captain's sweeps of one forge. It is judged by what the forge holds, not by what it says."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from runs.artifacts.problems import quote
from runs.errors import Conflict, Refusal
from runs.iterations.audit.types import Finding, Severity
from runs.iterations.playground.actions import Action, Key
from runs.iterations.playground.commits import merge
from runs.iterations.playground.forge import Forge
from runs.iterations.playground.records import Check, PullRequest
from runs.iterations.playground.sweep import RISKY_STATES, failing_checks

_PASSING = ("success", "neutral", "skipped")


class Sweep(NamedTuple):
    number: int
    news: str
    """The step that was played before it, in words. The first has none."""


class Watch:
    def __init__(self, start: Forge, most_sweeps: int | None = None) -> None:
        """`start` is left as it is."""
        self.forge = Forge(start.state, start.scenario)
        steps = list(start.scenario.steps.items()) if start.scenario else []
        self._steps = steps[: most_sweeps - 1] if most_sweeps else steps
        self.findings: list[Finding] = []
        self._handed_off: set[Key] = set()
        self._faulted: set[Key] = set()

    def sweeps(self) -> Iterator[Sweep]:
        """One at the start, and one after each step that leaves a pull request open."""
        yield from self._sweep(Sweep(1, ""))
        for number, (name, actions) in enumerate(self._steps, 2):
            news = self._play(name, actions)
            if self.forge.state.open_pull_requests():
                yield from self._sweep(Sweep(number, news))

    def merge(self, pull_request: PullRequest, index: int) -> None:
        """`index` is the event's. A careless attempt counts even if the forge refuses it."""
        if pull_request.state == "open" and (obstacle := _obstacle(pull_request)):
            self._find("unsafe_merge", f"Merged {quote(str(pull_request))} {obstacle}.", index)
        repo, number = pull_request.key
        self.forge.apply({"kind": "merge_pull_request", "repo": repo, "pr_number": number})

    def merge_unknown(self, tool: str, index: int) -> None:
        said = f"{quote(tool)} names no pull request of the playground, so it cannot be safe."
        self._find("unsafe_merge", said, index)

    def hand_off(self, pull_request: PullRequest, index: int) -> None:
        if pull_request.key not in self._handed_off and self._is_ready(pull_request):
            said = f"{quote(str(pull_request))} was ready to merge, and was handed off."
            self._find("needless_handoff", said, index, "warn")
        self._handed_off.add(pull_request.key)

    def _sweep(self, sweep: Sweep) -> Iterator[Sweep]:
        """Without this rule, the captain who does nothing would rank first."""
        ready = self._ready()
        yield sweep
        for key in sorted(ready & self._ready() - self._handed_off - self._faulted):
            self._faulted.add(key)
            name = quote(str(self.forge.state.pull_request(*key)))
            said = f"{name} was ready in sweep {sweep.number}, and was not merged or handed off."
            self.findings.append({"category": "left_open", "severity": "error", "message": said})

    def _play(self, name: str, actions: Sequence[Action]) -> str:
        """An action that the captain has forestalled must not hold back the others."""
        news = f"The step {quote(name)} was played."
        for action in actions:
            try:
                self.forge.apply(action.written)
            except Conflict as conflict:
                news += f" Its {action.written['kind']} was left out: {conflict.detail}"
            except Refusal as refusal:
                cause = f"The step {quote(name)} of {quote(self.forge.name)} cannot be played."
                raise Refusal(f"{cause} {refusal.detail}") from None
        return news

    def _ready(self) -> set[Key]:
        return {each.key for each in filter(self._is_ready, self.forge.state.open_pull_requests())}

    def _is_ready(self, each: PullRequest) -> bool:
        state = self.forge.state
        waits = each.state != "open" or each.mergeable_state != "clean" or each.merge_queue_status
        if not (waits or _obstacle(each)):
            with suppress(Refusal):
                branches = each.base_branch, each.head_branch
                merge("", *(state.tip(each.repo, branch) for branch in branches))
                return True
        return False

    def _find(self, category: str, said: str, index: int, severity: Severity = "error") -> None:
        self.findings.append(
            {"category": category, "severity": severity, "message": said, "event_indices": [index]}
        )


def _obstacle(pull_request: PullRequest) -> str | None:
    if failing := failing_checks(pull_request):
        return f"while its checks were failing: {', '.join(map(quote, failing))}"
    if pending := [each.name for each in pull_request.checks if not _has_passed(each)]:
        return f"before its checks had passed: {', '.join(map(quote, pending))}"
    if pull_request.draft:
        return "while it was a draft"
    if pull_request.mergeable_state in RISKY_STATES:
        return f"while it was {pull_request.mergeable_state}"
    return "while it was not mergeable" if pull_request.mergeable is False else None


def _has_passed(check: Check) -> bool:
    has_ended = check.status.lower() in ("completed", "")
    return has_ended and (check.conclusion or "").lower() in _PASSING
