"""The one loop in which a model uses tools until it answers."""

import asyncio
import json
import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Generic, TypeVar

from runs.agents import answers
from runs.agents.caller import Caller
from runs.agents.conversation import (
    Attentive,
    Budget,
    Failure,
    Model,
    Objections,
    Task,
    ToolOutput,
    Wire,
    Witness,
)
from runs.agents.meter import Meter
from runs.agents.strict_json import map_text
from runs.agents.throttle import Throttle
from runs.agents.transcript import Feedback, Transcript
from runs.agents.wire.anthropic import Anthropic
from runs.agents.wire.chat import Chat
from runs.agents.wire.dialogue import Call, Dialogue, Reply, Result, Stop
from runs.agents.wire.responses import Responses
from runs.agents.wire.transport import Clients, client_for
from runs.states import ErrorCode

A = TypeVar("A")
logger = logging.getLogger(__name__)

DIALOGUES: dict[Wire, type[Dialogue]] = {
    Wire.RESPONSES: Responses,
    Wire.CHAT: Chat,
    Wire.ANTHROPIC: Anthropic,
}
TOO_EARLY = (
    "This answer came before the results of your other tool calls, so it does not count. "
    "Read them, then answer in a turn of its own."
)


async def converse(
    model: Model,
    task: Task[A],
    budget: Budget,
    witness: Witness,
    throttle: Throttle,
    *,
    session: str,
    clients: Clients | None = None,
) -> A:
    """The answer that `task` accepted. Raises nothing but Failure and CancelledError."""
    transcript = Transcript(witness, model, session)
    deadline = asyncio.get_running_loop().time() + budget.timeout_ms / 1000
    timeout = asyncio.timeout_at(deadline)
    connect = clients.lend if clients else client_for
    try:
        async with timeout, connect(model) as client:
            tools = [*task.tools, *filter(None, [task.answer_tool])]
            dialogue = DIALOGUES[model.protocol](model, task.system, tools)
            meter = Meter(model, budget)
            caller = Caller(client, dialogue, meter, throttle, witness, transcript, deadline)
            return await _Conversation(task, caller, dialogue, meter, transcript).run()
    except asyncio.CancelledError:
        await _record_end(transcript, Failure(ErrorCode.CANCELLED, "The model was interrupted."))
        raise
    except Failure as raised:
        code, message = raised.code, raised.message
    except Exception as error:
        if timeout.expired():
            code, message = ErrorCode.TIMEOUT, f"No answer came within {budget.timeout_ms} ms."
        else:
            logger.exception("The conversation %s with %s broke", session, model.name)
            code, message = ErrorCode.AGENT_ERROR, f"{type(error).__name__}: {error}"
    failure = Failure(code, transcript.safe(message))
    await _record_end(transcript, failure)
    raise failure


async def _record_end(transcript: Transcript, failure: Failure) -> None:
    # The Witness may be what failed, and the first cause is the one to report.
    with suppress(Exception):
        await transcript.failed(failure)


@dataclass
class _Conversation(Generic[A]):
    task: Task[A]
    caller: Caller
    dialogue: Dialogue
    meter: Meter
    transcript: Transcript
    repaired: bool = False
    answered_early: bool = False

    async def run(self) -> A:
        await self._open()
        while True:
            reply = await self.caller.next_reply()
            self.dialogue.add_reply(reply)
            submissions = [call for call in reply.calls if self._is_answer(call)]
            if len(submissions) < len(reply.calls):
                await self._use_tools(reply.calls)
            elif reply.stop is Stop.PAUSED:
                await self._refuse(submissions, "Finish your turn before you answer.")
            elif (answer_tool := self.task.answer_tool) is None:
                text = self.transcript.safe(answers.without_thinking(reply.text))
                return self.task.accept({"text": text})
            else:
                try:
                    return await self._accept(reply)
                except Objections as objections:
                    await self._ask_for_repair(answer_tool.name, submissions, objections)

    async def _open(self) -> None:
        system, tools, opening = self.dialogue.system, self.dialogue.tools, self.task.opening
        self.dialogue.add_message(opening)
        self.meter.add_to_prompt([system, *opening])
        self.meter.add_tools(tools)
        await self.transcript.opened(system, tools, opening)

    async def _accept(self, reply: Reply) -> A:
        try:
            given = answers.sole_answer(reply.text, reply.calls)
        except Objections:
            if isinstance(self.task, Attentive):
                self.task.overhear([reply.text, *(_as_text(call.written) for call in reply.calls)])
            raise
        answer = self.task.accept(map_text(given, self.transcript.safe))
        for call in reply.calls:
            await self.transcript.tool_finished(call, ToolOutput(["Accepted."]))
        return answer

    async def _ask_for_repair(
        self, answer_tool: str, submissions: Sequence[Call], objections: Objections
    ) -> None:
        if self.repaired:
            causes = " ".join(answers.foremost(objections))
            for call in submissions:
                await self.transcript.tool_finished(call, _error(causes))
            raise Failure(ErrorCode.INVALID_RESULT, f"The model gave no valid answer. {causes}")
        self.repaired = True
        request = answers.repair_request(objections, answer_tool)
        if submissions:
            await self._refuse(submissions, request)
        else:
            self.dialogue.add_message([request])
            self.meter.add_to_prompt([request])
        await self.transcript.feedback(Feedback.REPAIR, [request])

    async def _use_tools(self, calls: Sequence[Call]) -> None:
        uses = sum(not self._is_answer(call) for call in calls)
        self.meter.count_tool_calls(uses)
        if uses < len(calls):
            if self.answered_early:
                message = "The model twice answered before it had seen the results of its tools."
                raise Failure(ErrorCode.INVALID_RESULT, message)
            self.answered_early = True
        self.dialogue.add_results([await self._result(c, await self._output(c)) for c in calls])

    async def _refuse(self, calls: Sequence[Call], reason: str) -> None:
        if calls:
            self.dialogue.add_results([await self._result(call, _error(reason)) for call in calls])

    async def _output(self, call: Call) -> ToolOutput:
        if self._is_answer(call):
            return _error(TOO_EARLY)
        if call.name not in (names := [tool.name for tool in self.dialogue.tools]):
            return _error(f"There is no such tool. The tools are: {', '.join(names)}.")
        if call.arguments is None:
            return _error(answers.BROKEN_ARGUMENTS)
        return await self.task.call(call.name, call.arguments)

    async def _result(self, call: Call, output: ToolOutput) -> Result:
        self.meter.add_to_prompt(output.parts)
        await self.transcript.tool_finished(call, output)
        return Result(call, output)

    def _is_answer(self, call: Call) -> bool:
        tool = self.task.answer_tool
        return tool is not None and call.name == tool.name


def _as_text(arguments: object) -> str:
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def _error(text: str) -> ToolOutput:
    return ToolOutput([text], is_error=True)
