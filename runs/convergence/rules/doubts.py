"""Checks of a Finding against its source. They inform adversaries, and never refute."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from runs.convergence.rules.findings import Finding, Location, squeezed
from runs.convergence.rules.items import Item

_LINE_NUMBER = re.compile(r"^\s*(?:\d+\||line \d+:)", re.MULTILINE | re.IGNORECASE)
_LONGEST_QUOTE = 120


class Sources:
    """The items of one Convergence. A Finding about one file may point into another."""

    def __init__(self, items: Sequence[Item]) -> None:
        self._by_id = {item.id: _Source(item) for item in items}
        self._by_path = {item.path: self._by_id[item.id] for item in items if item.path}
        if len(self._by_id) < len(items):
            raise ValueError("Two items have one id.")

    def item(self, item_id: str) -> Item:
        return self._by_id[item_id].item

    def doubts(self, item_id: str, finding: Finding) -> tuple[str, ...]:
        own = self._by_id[item_id]
        place, doubts = own, []
        if location := finding.location:
            if not own.is_called(location.file):
                place = self._by_path.get(location.file, own)
            doubts += place.doubts_about(location)
        doubts += [
            f"The quotation {_quoted(quotation)} is not in the source."
            for quotation in finding.evidence
            if not (own.holds(quotation) or place.holds(quotation))
        ]
        return tuple(doubts)


class _Source:
    def __init__(self, item: Item) -> None:
        self.item = item

    def is_called(self, file: str) -> bool:
        return file == self.item.name or (self.item.path is None and self.holds(file))

    def holds(self, quotation: str) -> bool:
        spellings = {squeezed(quotation), squeezed(_LINE_NUMBER.sub("", quotation))}
        return any(spelling in self._words for spelling in spellings)

    def doubts_about(self, location: Location) -> list[str]:
        if not self.is_called(location.file):
            return [f"The file {_quoted(location.file)} is not in the source."]
        if location.line and location.line > self._last_line:
            return [f"Line {location.line} is not in the source, which ends at {self._last_line}."]
        return []

    @cached_property
    def _texts(self) -> list[str]:
        """Code inside a JSON string is quoted and counted as code, without the escapes."""
        return [self.item.text] if self.item.path else [self.item.text, *_strings(self.item.value)]

    @cached_property
    def _words(self) -> str:
        return "\n".join(map(squeezed, self._texts))

    @cached_property
    def _last_line(self) -> int:
        return max(text.removesuffix("\n").count("\n") + 1 for text in self._texts)


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _strings(member)


def _quoted(text: str) -> str:
    shown = text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}…"
    return json.dumps(shown, ensure_ascii=False)
