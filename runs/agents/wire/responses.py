"""OpenAI Responses."""

import hashlib
import json
from collections.abc import Sequence

from runs.agents.conversation import Json, Part, Usage
from runs.agents.wire.dialogue import (
    Call,
    Dialogue,
    Reply,
    Result,
    Stop,
    count,
    data_url,
    dig,
    flagged,
    images_of,
    objects,
    reported,
    string,
    text_of,
)

SMALLEST_OUTPUT_LIMIT = 16
_STOPS = {
    "completed": Stop.FINISHED,
    "max_output_tokens": Stop.CUT_OFF,
    "incomplete": Stop.CUT_OFF,
    "content_filter": Stop.REFUSED,
    "refusal": Stop.REFUSED,
}


class Responses(Dialogue):
    @property
    def url(self) -> str:
        return f"{self.model.base_url.rstrip('/')}/responses"

    def request(self, output_limit: int | None) -> Json:
        # Strict mode, the default, would make every optional property a required one.
        tools = [
            {
                "type": "function",
                "name": tool.name,
                "description": tool.description,
                "parameters": tool.schema,
                "strict": False,
            }
            for tool in self.tools
        ]
        prefix = json.dumps([self.system, tools]).encode()
        body: Json = {
            "model": self.model.name,
            **({"instructions": self.system} if self.system else {}),
            **({"tools": tools} if tools else {}),
            "input": self.history,
            "store": False,
            "prompt_cache_key": hashlib.sha256(prefix).hexdigest()[:32],
        }
        if self.model.reasoning:
            body["reasoning"] = {"effort": self.model.reasoning}
            body["include"] = ["reasoning.encrypted_content"]
        if output_limit:
            body["max_output_tokens"] = max(output_limit, SMALLEST_OUTPUT_LIMIT)
        return body

    def usage(self, body: Json) -> Usage | None:
        return reported(
            Usage(
                count(body, "input_tokens"),
                count(body, "output_tokens"),
                count(body, "input_tokens_details", "cached_tokens"),
                count(body, "input_tokens_details", "cache_write_tokens"),
                count(body, "output_tokens_details", "reasoning_tokens"),
            )
        )

    def reply(self, body: Json) -> Reply:
        reason = string(dig(body, "incomplete_details", "reason")) or string(body.get("status"))
        texts: list[str] = []
        thoughts: list[str] = []
        calls, echo = [], []
        for item in objects(body.get("output")):
            if reason == "completed":
                reason = string(item.get("status")) or reason
            match item.get("type"):
                case "message":
                    parts = objects(item.get("content"))
                    if any(part.get("type") == "refusal" for part in parts):
                        reason = "refusal"
                    said = "".join(string(p.get("text", p.get("refusal"))) for p in parts)
                    (thoughts if item.get("phase") == "commentary" else texts).append(said)
                case "reasoning":
                    parts = objects(item.get("summary")) + objects(item.get("content"))
                    thoughts += [string(part.get("text")) for part in parts]
                case "function_call":
                    call = Call.read(item.get("call_id"), item.get("name"), item.get("arguments"))
                    calls.append(call)
                    item = item | {"arguments": call.replayable}
            echo.append(item)
        if all(item.get("type") == "reasoning" for item in echo):
            echo = []  # Reasoning is refused without the item that it led to.
        stop = _STOPS.get(reason, Stop.UNKNOWN)
        return Reply(stop, reason, text_of(texts), text_of(thoughts), calls, echo)

    def add_message(self, parts: Sequence[Part]) -> None:
        self.history.append({"role": "user", "content": [_part(part) for part in parts]})

    def add_results(self, results: Sequence[Result]) -> None:
        for call, output in results:
            parts = flagged(output)
            content = [_part(part) for part in parts] if images_of(parts) else text_of(parts)
            self.history.append(
                {"type": "function_call_output", "call_id": call.id, "output": content}
            )


def _part(part: Part) -> Json:
    if isinstance(part, str):
        return {"type": "input_text", "text": part}
    return {"type": "input_image", "image_url": data_url(part), "detail": "auto"}
