"""A conversation as JSONL events, and those events as something to read."""

import hashlib
import itertools
import json
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Literal

from runs.agents.conversation import Failure, Json, Model, Part, Tool, ToolOutput, Usage, Witness
from runs.agents.strict_json import map_text, storable
from runs.agents.wire.dialogue import Call, Reply
from runs.agents.wire.faults import HIDDEN
from runs.states import ErrorCode
from runs.workspaces.masking import mask_text

SHORTEST_SECRET = 12
"""A shorter key is a word such as "ollama". Hiding it would garble what the model read."""


class Feedback(StrEnum):
    """The `kind` of a `feedback_injected` event."""

    SYSTEM = "system"
    TOOLS = "tools"
    OPENING = "opening"
    REPAIR = "repair"
    RETRY = "retry"
    WAIT = "wait"
    FAILURE = "failure"


class Transcript:
    """Tells a Witness each thing that happens, as it happens."""

    def __init__(self, witness: Witness, model: Model, session: str) -> None:
        self._witness, self._model, self._session = witness, model, session
        self._indexes = itertools.count()
        self._iteration = 0

    def safe(self, text: str) -> str:
        if len(self._model.key) >= SHORTEST_SECRET:
            text = text.replace(self._model.key, HIDDEN)
        return storable(mask_text(text, self._model.secrets) if self._model.secrets else text)

    async def opened(self, system: str, tools: Sequence[Tool], opening: Sequence[Part]) -> None:
        if system:
            await self.feedback(Feedback.SYSTEM, [system])
        if tools:
            await self.feedback(Feedback.TOOLS, [json.dumps([tool._asdict() for tool in tools])])
        await self.feedback(Feedback.OPENING, opening)

    async def feedback(self, kind: Feedback, parts: Sequence[Part]) -> None:
        await self._emit("feedback_injected", kind=kind, content=_written(parts))

    async def request_started(self) -> None:
        self._iteration += 1
        await self._emit("iteration_start", iteration=self._iteration)

    async def replied(
        self, reply: Reply, usage: Usage | None, named_model: object, request_id: str
    ) -> None:
        if reply.thought:
            await self._emit("agent_thought_chunk", content=reply.thought)
        if reply.text:
            await self._emit("agent_message_chunk", content=reply.text)
        for call in reply.calls:
            given = call.written if call.arguments is None else call.arguments
            await self._emit("tool_call", **_naming(call), status="pending", raw_input=given)
        model = named_model if isinstance(named_model, str) else self._model.name
        await self._end(usage, stop_reason=reply.reason, model=model, request_id=request_id)

    async def request_failed(self, code: ErrorCode, usage: Usage | None) -> None:
        await self._end(usage, error=code)

    async def tool_finished(self, call: Call, output: ToolOutput) -> None:
        text = _written(output.parts)
        await self._emit(
            "tool_call_update",
            **_naming(call),
            status="failed" if output.is_error else "completed",
            raw_output=text,
            error=text if output.is_error else None,
        )

    async def failed(self, failure: Failure) -> None:
        await self.feedback(Feedback.FAILURE, [f"{failure.code}: {failure.message}"])
        if failure.code in (ErrorCode.PROVIDER_BUDGET_EXCEEDED, ErrorCode.TIMEOUT):
            await self._emit("budget_exhausted", max_iterations=self._iteration)

    async def _end(self, usage: Usage | None, **outcome: str) -> None:
        asked = {"provider": self._model.provider, "requested_model": self._model.name}
        info = asked | outcome | (usage._asdict() if usage else {})
        await self._emit("iteration_end", iteration=self._iteration, iteration_info=info)

    async def _emit(self, type: str, **fields: object) -> None:
        envelope = {
            "index": next(self._indexes),
            "emitted_at_ms": time.time_ns() // 1_000_000,
            "type": type,
            "session_id": self._session,
        }
        await self._witness.record(envelope | map_text(fields, self.safe))


def _naming(call: Call) -> Json:
    return {"tool_call_id": call.id, "tool_name": call.name}


def _written(parts: Sequence[Part]) -> str:
    return "\n\n".join(map(_described, parts))


def _described(part: Part) -> str:
    if isinstance(part, str):
        return part
    digest = hashlib.sha256(part.content).hexdigest()
    return f"[{part.media_type}, {len(part.content)} bytes, sha256 {digest}]"


EntryKind = Literal["system", "prompt", "thought", "message", "tool", "notice", "usage"]


@dataclass(frozen=True)
class Entry:
    kind: EntryKind
    text: str = ""
    """What was said. For a tool call, its output."""
    name: str = ""
    """The tool, the model that replied, or what a prompt or notice is about."""
    input: object = None
    status: str = ""
    """Of a tool call: pending, completed or failed. Of usage: why the model stopped."""
    usage: Usage | None = None


_FEEDBACK_ENTRIES: dict[str, EntryKind] = {
    Feedback.SYSTEM: "system",
    Feedback.OPENING: "prompt",
    Feedback.REPAIR: "prompt",
}
_REPLY_FIELDS = {"stop_reason", "input_tokens"}


def readable(events: Iterable[Json]) -> list[Entry]:
    """One entry for each thing said or done. A transcript may end anywhere."""
    entries: list[Entry] = []
    calls: dict[str, int] = {}
    last_output = None
    for event in events:
        match event:
            case {"type": "feedback_injected", "kind": Feedback.TOOLS}:
                pass
            case {"kind": Feedback.REPAIR, "content": text} if text == last_output:
                pass  # It reached the model as the result of a call, and is shown there.
            case {"type": "feedback_injected", "kind": kind, "content": text}:
                entries.append(Entry(_FEEDBACK_ENTRIES.get(kind, "notice"), text, kind))
            case {"type": "agent_thought_chunk", "content": text}:
                entries.append(Entry("thought", text))
            case {"type": "agent_message_chunk", "content": text}:
                entries.append(Entry("message", text))
            case {"type": "tool_call", "tool_call_id": id, "tool_name": name, "status": status}:
                calls[id] = len(entries)
                entries.append(Entry("tool", "", name, event.get("raw_input"), status))
            case {"type": "tool_call_update", "tool_call_id": id, "status": status} if id in calls:
                output = event.get("raw_output") or event.get("error") or ""
                last_output = output if isinstance(output, str) else json.dumps(output)
                entries[calls[id]] = replace(entries[calls[id]], text=last_output, status=status)
            case {"type": "iteration_end", "iteration_info": info} if info.keys() & _REPLY_FIELDS:
                entries.append(_usage_entry(info))
    return entries


def _usage_entry(info: Json) -> Entry:
    counts = {name: info[name] for name in Usage._fields if name in info}
    return Entry(
        "usage",
        name=info.get("model", ""),
        status=info.get("stop_reason") or info.get("error", ""),
        usage=Usage(**counts) if counts else None,
    )
