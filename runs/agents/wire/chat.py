"""OpenAI Chat Completions, which most other servers speak too."""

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
    data_url,
    expect,
    flagged,
    images_of,
    objects,
    reported,
    string,
    text_of,
)

_STOPS = {
    "stop": Stop.FINISHED,
    "tool_calls": Stop.FINISHED,
    "length": Stop.CUT_OFF,
    "content_filter": Stop.REFUSED,
    "refusal": Stop.REFUSED,
}


class Chat(Dialogue):
    @property
    def url(self) -> str:
        return f"{self.model.base_url.rstrip('/')}/chat/completions"

    def request(self, output_limit: int | None) -> Json:
        functions = (
            {"name": tool.name, "description": tool.description, "parameters": tool.schema}
            for tool in self.tools
        )
        body: Json = {"model": self.model.name}
        if self.tools:
            body["tools"] = [{"type": "function", "function": function} for function in functions]
        system = [{"role": "system", "content": self.system}] if self.system else []
        body["messages"] = [*system, *self.history]
        if self.model.reasoning:
            body["reasoning_effort"] = self.model.reasoning
        if output_limit:
            body[self.model.max_tokens_field] = output_limit
        return body

    def usage(self, body: Json) -> Usage | None:
        read = count(body, "prompt_tokens")
        return reported(
            Usage(
                read,
                # Gemini counts its thinking in the total alone.
                max(count(body, "completion_tokens"), count(body, "total_tokens") - read),
                count(body, "prompt_tokens_details", "cached_tokens"),
                count(body, "prompt_tokens_details", "cache_write_tokens"),
                count(body, "completion_tokens_details", "reasoning_tokens"),
            )
        )

    def reply(self, body: Json) -> Reply:
        if len(choices := objects(body.get("choices"))) != 1:
            raise Malformed(f"expected one choice, found {len(choices)}")
        message = expect(dict, choices[0].get("message"))
        refusal = string(message.get("refusal"))
        reason = "refusal" if refusal else string(choices[0].get("finish_reason"))
        calls, replayed = [], []
        for position, item in enumerate(objects(message.get("tool_calls"))):
            function = expect(dict, item.get("function"))
            # Some servers leave the id empty, yet want every result to name one.
            id = item.get("id") or f"call_{len(self.history)}_{position}"
            calls.append(call := Call.read(id, function.get("name"), function.get("arguments")))
            replayed.append(
                item | {"id": id, "function": function | {"arguments": call.replayable}}
            )
        if reason == "tool_calls" and not calls:
            raise Malformed("it stopped to call a tool, but named none")
        text = refusal or _text(message.get("content"))
        thought = string(message.get("reasoning") or message.get("reasoning_content"))
        # Servers refuse some of the empty fields that they send, such as `tool_calls: []`.
        echo = {key: value for key, value in (message | {"tool_calls": replayed}).items() if value}
        echo = {"role": "assistant", "content": ""} | echo
        return Reply(_STOPS.get(reason, Stop.UNKNOWN), reason, text, thought, calls, [echo])

    def add_message(self, parts: Sequence[Part]) -> None:
        content = [_part(part) for part in parts] if images_of(parts) else text_of(parts)
        self.history.append({"role": "user", "content": content})

    def add_results(self, results: Sequence[Result]) -> None:
        # A tool's message holds text only, so its images follow in one from the user.
        attached: list[Part] = []
        for call, output in results:
            parts = flagged(output)
            if images := images_of(parts):
                parts = [*parts, "The images follow in the next message."]
                attached += [f"Images returned by tool call {call.id}:", *images]
            self.history.append(
                {"role": "tool", "tool_call_id": call.id, "content": text_of(parts)}
            )
        if attached:
            self.add_message(attached)


def _text(content: object) -> str:
    if isinstance(content, list):
        return "".join(string(part.get("text")) for part in objects(content))
    return string(content)


def _part(part: Part) -> Json:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    return {"type": "image_url", "image_url": {"url": data_url(part)}}
