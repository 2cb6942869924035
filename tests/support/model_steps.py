"""What a scripted provider does with one request, in no protocol's words."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

from runs.agents.conversation import Json, Usage


@dataclass(frozen=True)
class Step:
    text: str = ""
    thought: str = ""
    calls: tuple[tuple[str, Json | str], ...] = ()
    """Arguments that are a string are sent as they are."""
    stop: str = "finished"
    """`finished`, `refused`, `cut_off`, or a word to send as it is."""
    usage: Usage | Literal["measured"] | None = "measured"
    """Measured is a token for three bytes of the request, and 20 of output."""
    model: str | None = None
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)
    body: Json | bytes | None = None
    out_of_quota: bool = False
    drops: bool = False
    stalls: bool = False

    def but(self, **changes: Any) -> Self:
        return replace(self, **changes)

    def using(self, input_tokens: int, output_tokens: int = 0, **parts: int) -> Self:
        return self.but(usage=Usage(input_tokens, output_tokens, **parts))


def says(text: str) -> Step:
    return Step(text=text)


def calls(name: str, arguments: Json | str) -> Step:
    return Step(calls=((name, arguments),))


def verdict(colour: str, /, **fields: object) -> Step:
    return calls("submit_verdict", {"verdict": colour, **fields})


def together(*steps: Step) -> Step:
    """Several things in one reply."""
    every_call = tuple(call for step in steps for call in step.calls)
    return Step(text="".join(step.text for step in steps), calls=every_call)


def refuses(text: str = "I cannot help with that.") -> Step:
    return Step(text=text, stop="refused")


def cut_off(written: Step | str = '{"verdict": "GRE') -> Step:
    return (says(written) if isinstance(written, str) else written).but(stop="cut_off")


def http_error(
    status: int, message: str = "Something went wrong.", headers: dict[str, str] | None = None
) -> Step:
    return Step(text=message, status=status, headers=headers or {})


def throttled(retry_after: float | str | None = 0.01) -> Step:
    headers = {} if retry_after is None else {"retry-after": str(retry_after)}
    return http_error(429, "Rate limit reached.", headers)


def out_of_quota() -> Step:
    return http_error(429, "You exceeded your current quota.").but(out_of_quota=True)


def raw(body: Json | bytes, status: int = 200) -> Step:
    return Step(body=body, status=status)


def drops() -> Step:
    return Step(drops=True)


def stalls() -> Step:
    """Says nothing until the client hangs up."""
    return Step(stalls=True)
