"""Anthropic Messages."""

from collections.abc import Sequence

from runs.agents.conversation import Json, Part, Usage
from runs.agents.wire.dialogue import (
    Call,
    Dialogue,
    Malformed,
    Reply,
    Result,
    Stop,
    count,
    encoded,
    objects,
    reported,
    string,
    text_of,
)

VERSION = "2026-10-21"
MAX_TOKENS = 16_384
"""A limit is required, and one much above this calls for streaming."""
_CACHED = {"cache_control": {"type": "ephemeral"}}
_STOPS = {
    "end_turn": Stop.FINISHED,
    "tool_use": Stop.FINISHED,
    "pause_turn": Stop.PAUSED,
    "max_tokens": Stop.CUT_OFF,
    "model_context_window_exceeded": Stop.CUT_OFF,
    "refusal": Stop.REFUSED,
}


class Anthropic(Dialogue):
    @property
    def url(self) -> str:
        return f"{self.model.base_url.rstrip('/').removesuffix('/v1')}/v1/messages"

    @property
    def headers(self) -> dict[str, str]:
        # Anthropic's SDK sends a bearer token; its guides and compatible servers use x-api-key.
        key = {"x-api-key": self.model.key} if self.model.key else {}
        return super().headers | key | {"anthropic-version": VERSION}

    def request(self, output_limit: int | None) -> Json:
        body: Json = {
            "model": self.model.name,
            "max_tokens": min(output_limit or MAX_TOKENS, MAX_TOKENS),
            "messages": self.history,
        }
        # One mark for what other conversations share, and one that follows this one's end.
        if system := _blocks([self.system]):
            body["system"] = [block | _CACHED for block in system]
        if self.tools:  # Without any it ends at once, and writing to the cache would only cost.
            body["tools"] = [
                {"name": tool.name, "description": tool.description, "input_schema": tool.schema}
                for tool in self.tools
            ]
            body |= _CACHED
        if self.model.reasoning:
            body["thinking"] = {"type": "adaptive"}
            body["output_config"] = {"effort": self.model.reasoning}
        return body

    def usage(self, body: Json) -> Usage | None:
        read = count(body, "cache_read_input_tokens")
        written = count(body, "cache_creation_input_tokens")
        uncached = count(body, "input_tokens")
        output = count(body, "output_tokens")
        thinking = count(body, "output_tokens_details", "thinking_tokens")
        return reported(Usage(uncached + read + written, output, read, written, thinking))

    def reply(self, body: Json) -> Reply:
        reason = string(body.get("stop_reason"))
        texts, thoughts, calls, blocks = [], [], [], []
        for block in objects(body.get("content")):
            match block.get("type"):
                case "text":
                    texts.append(string(block.get("text")))
                    if not texts[-1].strip():
                        continue  # Anthropic writes blank blocks, but refuses to read them.
                case "thinking":
                    thoughts.append(string(block.get("thinking")))
                case "tool_use":
                    call = Call.read(block.get("id"), block.get("name"), block.get("input"))
                    calls.append(call)
                    block = block | {"input": call.arguments or {}}
            blocks.append(block)
        if reason == "tool_use" and not calls:
            raise Malformed("it stopped to call a tool, but named none")
        # A message that is empty, or holds nothing but thinking, would be refused.
        spoke = any(block.get("type") not in ("thinking", "redacted_thinking") for block in blocks)
        echo = [{"role": "assistant", "content": blocks}] if spoke else []
        stop = _STOPS.get(reason, Stop.UNKNOWN)
        return Reply(stop, reason, "".join(texts), text_of(thoughts), calls, echo)

    def add_message(self, parts: Sequence[Part]) -> None:
        self.history.append({"role": "user", "content": _blocks(parts)})

    def add_results(self, results: Sequence[Result]) -> None:
        blocks = [
            {
                "type": "tool_result",
                "tool_use_id": call.id,
                "content": _blocks(output.parts) or _blocks(["(empty)"]),
                "is_error": output.is_error,
            }
            for call, output in results
        ]
        self.history.append({"role": "user", "content": blocks})


def _blocks(parts: Sequence[Part]) -> list[Json]:
    return [_block(part) for part in parts if not isinstance(part, str) or part.strip()]


def _block(part: Part) -> Json:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    source = {"type": "base64", "media_type": part.media_type, "data": encoded(part)}
    return {"type": "image", "source": source}
