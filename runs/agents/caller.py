"""Getting one whole reply from a provider: permission, waits, retries and the bill."""

import asyncio
import math
from collections import Counter
from collections.abc import Awaitable
from dataclasses import dataclass

from runs.agents.conversation import Failure, Json, Usage, Witness
from runs.agents.meter import Meter
from runs.agents.throttle import Throttle
from runs.agents.transcript import Feedback, Transcript
from runs.agents.wire.dialogue import Dialogue, Malformed, Reply, Stop
from runs.agents.wire.faults import Fault, quote
from runs.agents.wire.transport import Client, Response, post, unreadable
from runs.states import ErrorCode

ATTEMPTS = 3
THROTTLED_ATTEMPTS = 6
"""A 429 costs nothing, and those who were paused together compete when they resume."""


@dataclass(frozen=True)
class Caller:
    client: Client
    dialogue: Dialogue
    meter: Meter
    throttle: Throttle
    witness: Witness
    transcript: Transcript
    deadline: float
    """On the event loop's clock."""

    async def next_reply(self) -> Reply:
        """A reply that the model finished or paused, to a prompt that it read whole."""
        self.meter.begin_turn()
        failures: Counter[bool] = Counter()
        while True:
            await self._wait_for_throttle()
            try:
                return await self._attempt()
            except Fault as fault:
                throttled = fault.code is ErrorCode.RATE_LIMIT
                failures[throttled] += 1
                wait = fault.wait or self.throttle.backoff(failures[throttled])
                if throttled:
                    self.throttle.pause(wait)
                allowed = THROTTLED_ATTEMPTS if throttled else ATTEMPTS
                if not fault.retry or failures[throttled] >= allowed:
                    raise
                await self._wait(wait, fault, Feedback.RETRY)

    async def _attempt(self) -> Reply:
        limit = self.meter.output_limit()
        request = self.dialogue.request(limit)
        await self.witness.permit_call()
        await self.transcript.request_started()
        try:
            response = await post(self.client, self.dialogue, request)
        except Fault as fault:
            await _to_the_end(self._settle_failure(fault.code, billable=fault.billable))
            raise
        except asyncio.CancelledError:
            await _to_the_end(self._settle_failure(ErrorCode.CANCELLED, billable=True))
            raise
        usage = self.dialogue.usage(response.body)
        self.meter.count_usage(usage)
        try:
            reply = self._read(response)
        except Fault as fault:
            await _to_the_end(self._settle_failure(fault.code, billable=True, usage=usage))
            raise
        await _to_the_end(self._settle_reply(reply, usage, response))
        self.meter.count_reply(reply, usage)
        self._check_stop(reply, usage, request)
        return reply

    def _read(self, response: Response) -> Reply:
        if response.fault:
            raise response.fault
        try:
            reply = self.dialogue.reply(response.body)
        except Malformed as error:
            raise unreadable(self.dialogue.model, error) from None
        if len({call.id for call in reply.calls}) < len(reply.calls):
            raise unreadable(self.dialogue.model, "two tool calls have the same id")
        return reply

    def _check_stop(self, reply: Reply, usage: Usage | None, request: Json) -> None:
        model = self.dialogue.model
        stop, reason = reply.stop, quote(reply.reason, model) or "none given"
        # llama.cpp calls a Response completed even when it ran into the limit.
        if usage and usage.output_tokens >= request.get("max_output_tokens", math.inf):
            stop, reason = Stop.CUT_OFF, "max_output_tokens"
        match stop:
            case Stop.FINISHED | Stop.PAUSED:
                return
            case Stop.REFUSED:
                finding = f"refused to answer ({reason}). {quote(reply.text, model)}".strip()
            case Stop.CUT_OFF if reply.text.isspace():
                message = f"{model.name} wrote only white space until it was cut off."
                raise Failure(ErrorCode.DEGENERATE_OUTPUT, message)
            case Stop.CUT_OFF:
                finding = f"was cut off before it finished ({reason})."
            case Stop.UNKNOWN:
                finding = f"stopped for a reason that is not a finished answer ({reason})."
        raise Failure(ErrorCode.PROVIDER_ERROR, f"{model.name} {finding}")

    async def _settle_reply(self, reply: Reply, usage: Usage | None, response: Response) -> None:
        await self.witness.charge(usage)
        await self.transcript.replied(reply, usage, response.body.get("model"), response.request_id)

    async def _settle_failure(
        self, code: ErrorCode, *, billable: bool, usage: Usage | None = None
    ) -> None:
        if billable:
            await self.witness.charge(usage)
        await self.transcript.request_failed(code, usage)

    async def _wait_for_throttle(self) -> None:
        while seconds := self.throttle.seconds_left:
            message = f"{self.dialogue.model.provider} is limiting the rate of requests"
            await self._wait(seconds, Failure(ErrorCode.RATE_LIMIT, message), Feedback.WAIT)

    async def _wait(self, seconds: float, cause: Failure, kind: Feedback) -> None:
        reason, duration = cause.message.rstrip("."), f"{round(seconds, 1) or 0.1:.10g} s"
        if asyncio.get_running_loop().time() + seconds >= self.deadline:
            raise Failure(cause.code, f"{reason}. Waiting {duration} would pass the timeout.")
        note = f"{reason}. Waiting {duration}."
        await self.transcript.feedback(kind, [note])
        try:
            await self.witness.waiting(note)
            await asyncio.sleep(seconds)
        finally:
            await self.witness.waiting("")


async def _to_the_end(work: Awaitable[None]) -> None:
    """Hold back a cancellation until `work` is done, so that no charge is lost."""
    task = asyncio.ensure_future(work)
    try:
        await asyncio.shield(task)
    except asyncio.CancelledError:
        await asyncio.wait([task])
        raise
