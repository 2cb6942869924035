"""Typed access to the tables of a manifest."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from runs.artifacts.tables import Table
from runs.errors import Refusal

_LONGEST_LABEL = 1000
LARGEST_NUMBER = 10**12


class Keys(Table):
    """Any key may be written with `-` in place of `_`."""

    def allow_keys(self, *known: str) -> None:
        spelt = [self.spelling(key) for key in known]
        twice = {key: f"This is also set as {self.spelling(key)}." for key in known}
        self.allow(spelt, retired=twice)

    def label(self, key: str) -> str | None:
        return self.text(self.spelling(key), _short)

    def name(self, key: str) -> str | None:
        """A blank one counts as absent."""
        label = self.label(key)
        return label if label and label.strip() else None

    def whole(self, key: str, most: int = LARGEST_NUMBER) -> int | None:
        return self.count(self.spelling(key), most, least=0)

    def amount(self, key: str, most: int = LARGEST_NUMBER, hint: str = "") -> float | None:
        key = self.spelling(key)
        amount = self.data.get(key)
        amount = amount if type(amount) is int else self.value(key, float)
        if amount is None or 0 <= amount <= most:
            return None if amount is None else float(amount)
        self.fault(f"This must be between 0 and {most:,}.{hint}", key)
        return None

    def has(self, *keys: str) -> bool:
        """Any of them."""
        return any(self.data.get(self.spelling(key)) is not None for key in keys)

    def refuse(self, keys: Iterable[str], message: str) -> None:
        for key in filter(self.has, keys):
            self.fault(message, self.spelling(key))

    @contextmanager
    def blaming(self, key: str) -> Iterator[None]:
        """Each line of a Refusal becomes a fault of `key`."""
        try:
            yield
        except Refusal as refusal:
            for line in refusal.detail.splitlines():
                self.fault(line, key)

    def part(self, key: str) -> "Keys":
        return Keys(self.value(key, dict) or {}, self._faults, (*self._path, key))

    def parts(self, key: str) -> Iterator["Keys"]:
        for index, item in enumerate(self.value(key, list) or ()):
            if not isinstance(item, dict):
                self.fault("Expected a table.", key, index)
                item = {}
            yield Keys(item, self._faults, (*self._path, key, index))

    def spelling(self, key: str) -> str:
        kebab = key.replace("_", "-")
        return kebab if kebab in self.data else key


def _short(text: str) -> str | None:
    is_long = len(text) > _LONGEST_LABEL
    return f"This may have {_LONGEST_LABEL:,} characters at most." if is_long else None
