"""What every protocol's adapter does, and what it makes of a provider's reply."""

import base64
import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from enum import Enum, auto
from typing import Any, NamedTuple, TypeVar

from runs.agents.conversation import Image, Json, Model, Part, Tool, ToolOutput, Usage
from runs.agents.strict_json import object_in

T = TypeVar("T")
MAX_COUNT = 2**31


class Malformed(ValueError):
    """A reply does not have the shape that its protocol promises."""


class Stop(Enum):
    FINISHED = auto()
    PAUSED = auto()
    REFUSED = auto()
    CUT_OFF = auto()
    UNKNOWN = auto()


class Call(NamedTuple):
    id: str
    name: str
    arguments: Json | None
    """None unless the model wrote one valid object."""
    written: Any
    """The arguments as they arrived."""

    @classmethod
    def read(cls, id: object, name: object, written: object) -> "Call":
        """Servers send arguments as an object or as text, and sometimes as nothing."""
        match written:
            case dict():
                arguments: Json | None = written
            case str():
                arguments = object_in(written or "{}")
            case _:
                arguments = None
        return cls(expect(str, id), expect(str, name), arguments, written)

    @property
    def replayable(self) -> str:
        """The arguments as text. Broken ones would make a server refuse every later request."""
        if self.arguments and isinstance(self.written, str):
            return self.written
        return json.dumps(self.arguments or {})


class Result(NamedTuple):
    call: Call
    output: ToolOutput


class Reply(NamedTuple):
    stop: Stop
    reason: str
    """Why the model stopped, in the provider's word."""
    text: str
    thought: str
    calls: Sequence[Call]
    echo: Sequence[Json]
    """The reply as later requests must repeat it."""


class Dialogue(ABC):
    """One conversation in one protocol. Its history only ever grows at the end."""

    def __init__(self, model: Model, system: str, tools: Sequence[Tool]) -> None:
        self.model, self.system, self.tools = model, system, tools
        self.history: list[Json] = []

    @property
    @abstractmethod
    def url(self) -> str: ...

    @property
    def headers(self) -> dict[str, str]:
        return {"authorization": f"Bearer {self.model.key}"} if self.model.key else {}

    @abstractmethod
    def request(self, output_limit: int | None) -> Json: ...

    @abstractmethod
    def usage(self, body: Json) -> Usage | None:
        """Never raises, since even a reply that makes no sense has to be paid for."""

    @abstractmethod
    def reply(self, body: Json) -> Reply:
        """Raises Malformed."""

    @abstractmethod
    def add_message(self, parts: Sequence[Part]) -> None: ...

    @abstractmethod
    def add_results(self, results: Sequence[Result]) -> None: ...

    def add_reply(self, reply: Reply) -> None:
        self.history.extend(reply.echo)


def expect(kind: type[T], value: object) -> T:
    if not isinstance(value, kind):
        raise Malformed(f"expected {kind.__name__}, found {type(value).__name__}")
    return value


def objects(value: object) -> list[Json]:
    """A list of objects, which may be left out."""
    return [] if value is None else [expect(dict, item) for item in expect(list, value)]


def string(value: object) -> str:
    """A string, which may be left out."""
    return "" if value is None else expect(str, value)


def dig(value: object, *path: str) -> object:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def count(body: Json, *path: str) -> int:
    """A number of tokens under `usage`, or 0."""
    value = dig(body, "usage", *path)
    return value if type(value) is int and 0 <= value < MAX_COUNT else 0


def reported(usage: Usage) -> Usage | None:
    """No request is free of input, so a zero there means that the server does not count."""
    if not usage.input_tokens:
        return None
    read = min(usage.cache_read_tokens, usage.input_tokens)
    return usage._replace(
        cache_read_tokens=read,
        cache_write_tokens=min(usage.cache_write_tokens, usage.input_tokens - read),
        # Some servers count reasoning beside the output, where it must be a part of it.
        output_tokens=usage.output_tokens
        + (usage.reasoning_tokens if usage.reasoning_tokens > usage.output_tokens else 0),
    )


def encoded(image: Image) -> str:
    return base64.b64encode(image.content).decode()


def data_url(image: Image) -> str:
    return f"data:{image.media_type};base64,{encoded(image)}"


def text_of(parts: Sequence[Part]) -> str:
    return "\n\n".join(part for part in parts if isinstance(part, str))


def images_of(parts: Sequence[Part]) -> list[Image]:
    return [part for part in parts if isinstance(part, Image)]


def flagged(output: ToolOutput) -> Sequence[Part]:
    """For protocols whose tool results have no field that marks an error."""
    return ["Error:", *output.parts] if output.is_error else output.parts
