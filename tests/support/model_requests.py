"""What a provider makes of a request in each protocol, and what it would refuse."""

import json
import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

from runs.agents.conversation import Json, Wire

PATHS = {
    "/v1/responses": Wire.RESPONSES,
    "/v1/chat/completions": Wire.CHAT,
    "/v1/messages": Wire.ANTHROPIC,
}
SIGNATURE = "c2lnbmVk"


class Item(NamedTuple):
    """One piece of a history."""

    kind: str
    """system, user, assistant, thought, call or result."""
    content: Any
    id: str = ""


@dataclass
class Request:
    protocol: Wire
    headers: dict[str, str]
    body: Json
    client_port: int
    client_left: Callable[[], bool] = field(repr=False)

    @property
    def model(self) -> str:
        return str(self.body["model"])

    @property
    def key(self) -> str:
        if self.protocol is Wire.ANTHROPIC and "x-api-key" in self.headers:
            return self.headers["x-api-key"]
        return self.headers.get("authorization", "").removeprefix("Bearer ")

    @property
    def history(self) -> list[Json]:
        return list(self.body["input" if self.protocol is Wire.RESPONSES else "messages"])

    @cached_property
    def items(self) -> list[Item]:
        system = self.body.get("instructions") or self.body.get("system")
        first = [Item("system", system)] if system else []
        return first + [item for entry in self.history for item in _items(entry)]

    @property
    def text(self) -> str:
        """All that the model is told: the system text, messages and tool results."""
        return "\n".join(self.texts("system", "user", "result"))

    @property
    def tool_results(self) -> list[str]:
        return self.texts("result")

    @property
    def tool_names(self) -> list[str]:
        return [tool.get("function", tool)["name"] for tool in self.body.get("tools", [])]

    @property
    def images(self) -> list[str]:
        """Each in base64."""
        return re.findall(r'(?:;base64,|"data": ")([\w+/=]+)', json.dumps(self.history))

    @property
    def turn(self) -> int:
        """1 for the opening of a conversation, and one more for each reply since."""
        theirs = [item.kind in ("assistant", "thought", "call") for item in self.items]
        return 1 + sum(now and not before for before, now in pairwise(theirs))

    @property
    def output_limit(self) -> int | None:
        names = ("max_output_tokens", "max_completion_tokens", "max_tokens")
        return next((self.body[name] for name in names if name in self.body), None)

    @property
    def hung_up(self) -> bool:
        """Whether the client left before it was answered."""
        return self.client_left()

    def wait_for_hang_up(self, seconds: float = 10) -> bool:
        deadline = time.monotonic() + seconds
        while not self.hung_up and time.monotonic() < deadline:
            time.sleep(0.005)
        return self.hung_up

    def finish(self, *, hung_up: bool) -> None:
        self.client_left = lambda: hung_up

    def texts(self, *kinds: str) -> list[str]:
        return [_text(item.content) for item in self.items if item.kind in kinds]


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "\n\n".join(part["text"] for part in content if "text" in part)
    return content or ""


def _items(entry: Json) -> Iterator[Item]:
    match entry:
        case {"type": "reasoning"} | {"type": "thinking"}:
            yield Item("thought", entry.get("encrypted_content") or entry.get("signature"))
        case {"type": "function_call"}:
            yield Item("call", entry["arguments"], entry["call_id"])
        case {"type": "tool_use"}:
            yield Item("call", json.dumps(entry["input"]), entry["id"])
        case {"type": "function_call_output"}:
            yield Item("result", entry["output"], entry["call_id"])
        case {"type": "tool_result"}:
            yield Item("result", entry["content"], entry["tool_use_id"])
        case {"role": "tool"}:
            yield Item("result", entry["content"], entry["tool_call_id"])
        case {"role": role, "content": list(parts)}:
            for part in parts:
                yield from list(_items(part)) or [Item(role, [part])]
        case {"role": role}:
            yield Item(role, entry.get("content"))
            for call in entry.get("tool_calls", []):
                yield Item("call", call["function"]["arguments"], call["id"])


def complaint_about(request: Request) -> str | None:
    """Why the real service would answer 400."""
    unanswered: set[str] = set()
    for item in request.items:
        if item.kind == "call":
            if not _is_object(item.content):
                return f"The arguments of {item.id} are not a JSON object."
            unanswered.add(item.id)
        elif item.kind == "result":
            if item.id not in unanswered:
                return f"No tool call has the id {item.id}."
            unanswered.remove(item.id)
        elif item.kind == "thought" and item.content != SIGNATURE:
            return "The reasoning has been changed."
        elif item.kind == "user" and unanswered:
            break
    if unanswered:
        return f"No result follows the tool calls {sorted(unanswered)}."
    names = request.tool_names
    if len(set(names)) < len(names) or not all(
        re.fullmatch(r"[\w-]{1,64}", n, re.A) for n in names
    ):
        return f"Tool names must be unique and match [a-zA-Z0-9_-]{{1,64}}: {names}."
    return next((complaint for complaint, found in _protocol_rules(request) if found), None)


def _protocol_rules(request: Request) -> Iterator[tuple[str, bool]]:
    body, history = request.body, request.history
    match request.protocol:
        case Wire.RESPONSES:
            yield "max_output_tokens must be 16 or more.", body.get("max_output_tokens", 16) < 16
            after = [now for before, now in pairwise(request.items) if before.kind == "thought"]
            yield "Reasoning lacks its following item.", any(i.kind == "user" for i in after)
            yield "Tools are flat.", any("name" not in tool for tool in body.get("tools", []))
        case Wire.CHAT:
            results = [entry["content"] for entry in history if entry["role"] == "tool"]
            yield "A tool message holds text.", not all(isinstance(each, str) for each in results)
            yield "tool_calls is empty.", any(entry.get("tool_calls") == [] for entry in history)
        case Wire.ANTHROPIC:
            yield "anthropic-version is required.", "anthropic-version" not in request.headers
            yield "max_tokens is required.", body.get("max_tokens", 0) < 1
            yield "Sampling cannot be set.", bool(body.keys() & {"temperature", "top_p", "top_k"})
            yield "A message is empty.", not all(entry["content"] for entry in history)
            lists = [item.content for item in request.items if isinstance(item.content, list)]
            texts = [part["text"] for parts in lists for part in parts if "text" in part]
            yield "A text block is blank.", not all(text.strip() for text in texts)


def _is_object(arguments: Any) -> bool:
    try:
        return isinstance(json.loads(arguments), dict)
    except (TypeError, ValueError):
        return False
