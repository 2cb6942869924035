"""What the loop, its tasks and its witnesses say to each other, in no provider's words."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple, Protocol, TypeVar, runtime_checkable

from runs.states import ErrorCode

Json = dict[str, Any]
Answer_co = TypeVar("Answer_co", covariant=True)


class Failure(Exception):
    """The model has not judged. This is never a verdict."""

    def __init__(self, code: ErrorCode, message: str) -> None:
        super().__init__(message)
        self.code, self.message = code, message


class Objections(Exception):
    """What is wrong with an answer, in words that let the model repair it."""

    def __init__(self, causes: Sequence[str]) -> None:
        super().__init__(" ".join(causes))
        self.causes = causes


class Wire(StrEnum):
    RESPONSES = "openai-responses"
    CHAT = "openai-chat"
    ANTHROPIC = "anthropic"


@dataclass(frozen=True)
class Model:
    """One model at one provider."""

    provider: str
    protocol: Wire
    base_url: str
    name: str
    key: str = field(default="", repr=False)
    reasoning: str | None = None
    context_tokens: int | None = None
    """An admin's word on how much it can read, for servers that cut a prompt in silence."""
    max_tokens_field: str = "max_completion_tokens"
    """What a Chat Completions server calls the limit on output."""
    max_concurrent: int = 8
    """How many conversations its provider takes at once."""
    secrets: tuple[str, ...] = field(default=(), repr=False)
    """Values that are masked, as its key is, in all that is kept of a conversation."""


class Budget(NamedTuple):
    timeout_ms: int
    max_tokens: int | None = None
    max_tool_calls: int | None = None


class Usage(NamedTuple):
    """The last three are parts of the first two."""

    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    reasoning_tokens: int = 0


class Image(NamedTuple):
    media_type: str
    content: bytes


Part = str | Image


class Tool(NamedTuple):
    name: str
    description: str
    schema: Json


class ToolOutput(NamedTuple):
    parts: Sequence[Part]
    is_error: bool = False


class Task(Protocol[Answer_co]):
    """What a model is asked to do."""

    @property
    def system(self) -> str: ...

    @property
    def opening(self) -> Sequence[Part]: ...

    @property
    def tools(self) -> Sequence[Tool]: ...

    @property
    def answer_tool(self) -> Tool | None:
        """With None, the first message that calls no tool is accepted, as `{"text": ...}`."""
        ...

    async def call(self, tool: str, arguments: Json) -> ToolOutput:
        """Use one of `tools`. Bad arguments give an output that is an error, not an exception."""
        ...

    def accept(self, answer: Json) -> Answer_co:
        """Raises Objections if a repair could help, and Failure if not."""
        ...


@runtime_checkable
class Attentive(Protocol):
    """A Task that will not let a repair take back what the model first tried to say."""

    def overhear(self, written: Sequence[str]) -> None:
        """The text and the arguments of a reply that held no single answer."""
        ...


class Witness(Protocol):
    """Who pays for a conversation and keeps its record."""

    async def permit_call(self) -> None:
        """Asked before every HTTP request. Raises Failure to forbid it."""
        ...

    async def record(self, event: Json) -> None:
        """One whole transcript event, in order."""
        ...

    async def charge(self, usage: Usage | None) -> None:
        """One request that may be billed. None if the provider did not say what it used."""
        ...

    async def waiting(self, note: str) -> None:
        """Why nothing is happening just now, for people. Empty when the wait is over."""
        ...
