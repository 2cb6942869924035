"""A case: what a model is asked, and what is expected of its answer."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from runs.iterations.cases.slots import escape, fill

INPUT = "input"
CONTAINS, NOT_CONTAINS, EQUALS = "contains", "not_contains", "equals"
REGEX, JSON_SCHEMA, RUBRIC = "regex", "json_schema", "rubric"
EXPECTATIONS = CONTAINS, NOT_CONTAINS, EQUALS, REGEX, JSON_SCHEMA, RUBRIC
WITH_SLOTS = CONTAINS, NOT_CONTAINS, EQUALS, RUBRIC
"""In the others, braces have a meaning of their own."""
DEFAULT_PROMPT = "{input}"


class Expectation(NamedTuple):
    kind: str
    value: Any
    """Text, or a JSON Schema."""

    def filled(self, values: Mapping[str, str]) -> Self:
        return self._replace(value=fill(self.value, values)) if self.kind in WITH_SLOTS else self


class Messages(NamedTuple):
    system: str
    """Empty if there is none."""
    prompt: str


class Case(NamedTuple):
    input: str | None = None
    """None where the prompts use other columns alone."""
    columns: Mapping[str, str] = {}
    """By their slots' names."""
    expect: tuple[Expectation, ...] = ()
    """Their slots are filled."""

    @property
    def values(self) -> Mapping[str, str]:
        return self.columns if self.input is None else {INPUT: self.input, **self.columns}

    @property
    def shown(self) -> str:
        """What stands for it in a report."""
        if self.input is not None:
            return self.input
        return "\n".join(f"{name}: {value}" for name, value in self.columns.items())

    @property
    def size(self) -> int:
        """In characters."""
        return sum(map(len, self.values.values())) + sum(len(str(it)) for _, it in self.expect)

    @property
    def rubrics(self) -> list[str]:
        return [each.value for each in self.expect if each.kind == RUBRIC]

    def messages(self, system: str | None, prompt: str | None) -> Messages:
        """Given a variant's own."""
        values = self.values
        return Messages(fill(system or "", values), fill(prompt or DEFAULT_PROMPT, values))

    def as_json(self) -> dict[str, Any]:
        """As a manifest would have it."""
        expect = [{kind: escape(it) if kind in WITH_SLOTS else it} for kind, it in self.expect]
        return {"input": self.input, "columns": self.columns, "expect": expect}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        expect = (Expectation(*pair).filled({}) for each in data["expect"] for pair in each.items())
        return cls(data["input"], data["columns"], tuple(expect))
