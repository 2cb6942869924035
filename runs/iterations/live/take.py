"""One playing of one sample: its conversations, within the variant's limits, and their bill."""

import time
from collections import Counter
from dataclasses import dataclass, field
from typing import TypeVar

from runs.agents.conversation import Budget, Failure, Json, Task, Usage
from runs.agents.records import Account, Bill
from runs.agents.switchboard import Switchboard
from runs.agents.transcript import Feedback
from runs.artifacts.evals import AGENT_TIMEOUT_MS
from runs.database import Row
from runs.iterations.audit.events import Event
from runs.iterations.live.purse import Purse
from runs.iterations.live.setting import Seat
from runs.iterations.manifests.manifest import Variant
from runs.states import ErrorCode

A = TypeVar("A")
_LASTING = ErrorCode.AUTHENTICATION, ErrorCode.QUOTA
_OUTAGES = ErrorCode.TRANSIENT, ErrorCode.RATE_LIMIT, ErrorCode.TIMEOUT


class OwnLimit(Exception):
    """The variant has run into a limit of its own. It has failed, and `stopped_by` says why."""


@dataclass
class Desk:
    """What the takes of one Iteration share on one worker."""

    board: Switchboard
    account: Account
    purse: Purse
    most_failures: int
    """After this many in a row a model is taken to be down, and the rest do not wait for it."""
    streaks: Counter[Seat] = field(default_factory=Counter)
    down: dict[Seat, Failure] = field(default_factory=dict)

    def note(self, seat: Seat, failure: Failure | None) -> None:
        self.streaks[seat] = self.streaks[seat] + 1 if failure and failure.code in _OUTAGES else 0
        if failure and (failure.code in _LASTING or self.streaks[seat] >= self.most_failures):
            self.down[seat] = failure


class Take:
    def __init__(self, desk: Desk, seat: Seat | None, variant: Variant, repeat: int) -> None:
        self.desk, self.board, self.seat = desk, desk.board, seat
        self.variant, self.repeat = variant, repeat
        self.session = f"{variant.id}.{repeat}"
        self.events: list[Event] = []
        """Of all its conversations, and what was emitted between them."""
        self.stopped_by: str | None = None
        """Which of the variant's own limits ended it."""
        # A provider's failed requests, and the waits after them, are not the variant's doing.
        self.model_calls = self.tool_calls = self.latency_ms = 0
        self.cost_usd, self.cost_known = 0.0, True
        self.spent_usd, self.spent_known = 0.0, True
        self.counted_usd = 0.0
        """Against caps, which also count a guess for each call whose cost is unknown."""

    @property
    def timeout_ms(self) -> int | None:
        """The variant's own, for the whole sample."""
        limits = self.variant.timeout_ms, self.variant.max_latency_ms
        return min((each for each in limits if each is not None), default=None)

    def emit(self, type: str, **fields: object) -> None:
        stamp = {"index": len(self.events), "emitted_at_ms": time.time_ns() // 1_000_000}
        self.events.append(stamp | {"type": type, "session_id": self.session} | fields)

    async def converse(self, task: Task[A], budget: Budget | None = None) -> A:
        """With the variant's model. Raises OwnLimit, or a Failure if it could not be judged.

        The variant's limits, which span all of a take's conversations, replace `budget`'s.
        """
        assert self.seat
        if down := self.desk.down.get(self.seat):
            raise Failure(down.code, down.message)
        witness = _Witness(self, self.seat)
        try:
            answer = await self.board.converse(task, self._left_of(budget), witness, self.session)
        except Failure as failure:
            if failure.code is ErrorCode.TIMEOUT and self.timeout_ms and not witness.hindered:
                self.stopped_by = f"stopped at variant timeout {self.timeout_ms}ms"
                self.latency_ms = self.timeout_ms
            elif failure.code is ErrorCode.PROVIDER_BUDGET_EXCEEDED and not witness.refused:
                self.stopped_by = failure.message
            else:
                self.desk.note(self.seat, failure)
                raise
            raise OwnLimit(self.stopped_by) from None
        self.desk.note(self.seat, None)
        return answer

    def count(self, usd: float, call: Row | None = None) -> None:
        self.counted_usd += usd
        self.desk.purse.charge(usd, call)

    def limit_reached(self) -> str | None:
        """Why the variant may make no further call."""
        if (calls := self.variant.max_model_calls) is not None and self.model_calls >= calls:
            return f"stopped at variant budget of {calls} model call(s)"
        usd = self.variant.max_cost_usd
        if usd is not None and self.model_calls and self.cost_usd >= usd:
            return f"stopped at variant budget ${usd:.6f}"
        return None

    def _left_of(self, budget: Budget | None) -> Budget:
        budget = budget or Budget(AGENT_TIMEOUT_MS)
        if (timeout_ms := self.timeout_ms) is not None:
            budget = budget._replace(timeout_ms=max(timeout_ms - self.latency_ms, 1))
        if (most := self.variant.max_tool_calls) is not None:
            budget = budget._replace(max_tool_calls=max(most - self.tool_calls, 0))
        return budget


class _Witness(Bill):
    """Of one conversation."""

    def __init__(self, take: Take, seat: Seat) -> None:
        super().__init__(take.board.scribe, take.desk.account, seat.model, seat.terms)
        self._take, self._seat, self._purse = take, seat, take.desk.purse
        self.hindered = self.refused = False
        self._charged_usd: float | None = 0
        self._since_ms: int | None = None

    async def permit_call(self) -> None:
        if limit := self._take.limit_reached():
            raise Failure(ErrorCode.PROVIDER_BUDGET_EXCEEDED, limit)
        if refusal := self._purse.refusal(self._seat):
            self.refused = True
            raise Failure(ErrorCode.PROVIDER_BUDGET_EXCEEDED, refusal)

    async def charge(self, usage: Usage | None) -> None:
        cost = self.enter(usage)
        self._charged_usd = None if cost is None else float(cost)
        self._take.spent_usd += self._charged_usd or 0
        self._take.spent_known &= cost is not None

    def file(self, call: Row) -> None:
        """It is stored in one commit with its Answer and the Iteration's total."""
        self._take.count(float(call["counted_usd"]), call)

    def keep(self, event: Json) -> None:
        take, now_ms = self._take, event["emitted_at_ms"]
        event["index"] = len(take.events)
        take.events.append(event)
        match event["type"]:
            case "iteration_start":
                self._since_ms = now_ms
            case "iteration_end" if "error" not in event["iteration_info"]:
                take.model_calls += 1
                take.cost_usd += self._charged_usd or 0
                take.cost_known &= self._charged_usd is not None
                self._count_time(now_ms)
            case "iteration_end" if event["iteration_info"]["error"] == ErrorCode.CANCELLED:
                take.cost_known = False
            case "tool_call_update":
                take.tool_calls += 1
                self._count_time(now_ms)
            case "feedback_injected" if event["kind"] in (Feedback.RETRY, Feedback.WAIT):
                self.hindered = True

    def _count_time(self, now_ms: int) -> None:
        self._take.latency_ms += max(now_ms - (self._since_ms or now_ms), 0)
        self._since_ms = now_ms
