"""Keeping the values of secrets out of what a command prints or leaves."""

import json
import re
from base64 import b64encode
from collections.abc import Iterable, Iterator
from math import ceil
from textwrap import wrap
from urllib.parse import quote, quote_plus

MASK = "***"
_SHORTEST_LINE = 4
"""Of a secret of several lines. Shorter ones, such as a lone brace, give nothing away."""
_BASE64_LINE = 76
_SHORTEST_ENCODED = 8
"""Of a piece of base64. Shorter ones turn up by chance."""


class Masker:
    """Masks one stream, wherever its chunks end."""

    def __init__(self, values: Iterable[str]) -> None:
        forms = {form.encode() for value in values for form in _forms(value) if form}
        longest_first = sorted(forms, key=len, reverse=True)
        self._pattern = re.compile(b"|".join(map(re.escape, longest_first))) if forms else None
        self._longest = max(map(len, forms), default=0)
        self._held = b""

    def feed(self, chunk: bytes) -> bytes:
        """All that is safe to show so far. What may be the start of a secret is held back."""
        if self._pattern is None:
            return chunk
        text = self._held + chunk
        # No form spans lines, so a live log is never more than part of a line behind.
        undecided = max(len(text) - self._longest + 1, text.rfind(b"\n") + 1)
        shown, position = [], 0
        for match in self._pattern.finditer(text):
            if match.start() >= undecided:
                break
            shown += [text[position : match.start()], MASK.encode()]
            position = match.end()
        self._held = text[max(position, undecided) :]
        return b"".join([*shown, text[position:undecided]])

    def finish(self, chunk: bytes = b"") -> bytes:
        """The rest of the stream, given its last chunk."""
        text, self._held = self._held + chunk, b""
        return self._pattern.sub(MASK.encode(), text) if self._pattern else text


def mask(content: bytes, values: Iterable[str]) -> bytes:
    return Masker(values).finish(content)


def mask_text(text: str, values: Iterable[str]) -> str:
    masked = mask(text.encode(errors="surrogatepass"), values)
    return masked.decode(errors="surrogatepass")


def _forms(value: str) -> Iterator[str]:
    """The value as programs commonly print it."""
    lines = [line.strip() for line in value.strip().splitlines()]
    if not lines:
        return
    yield from [line for line in lines if len(line) >= _SHORTEST_LINE] or lines
    yield json.dumps(value)[1:-1]
    yield from (quote(value), quote(value, safe=""), quote_plus(value))
    yield b64encode(value.encode()).decode()
    yield from _within_base64(value.encode())


def _within_base64(value: bytes) -> Iterator[str]:
    """What it becomes among other bytes, as in a Basic login or after `echo $KEY | base64`."""
    for before in range(3):
        encoded = b64encode(bytes(before) + value).decode()
        # A character holds 6 bits. Those at either end share theirs with the neighbours.
        start, end = ceil(before * 8 / 6), (before + len(value)) * 8 // 6
        pieces = [encoded[start:end]]
        if not before:  # The `base64` command breaks its lines.
            pieces += wrap(encoded[:end], _BASE64_LINE)
        yield from (piece for piece in pieces if len(piece) >= _SHORTEST_ENCODED)
