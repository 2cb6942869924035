"""Keeping the values of secrets out of what a command prints or leaves."""

import json
import re
from base64 import b64encode
from collections.abc import Iterable, Iterator
from urllib.parse import quote

MASK = "***"
_SHORTEST_LINE = 4
"""Of a secret of several lines. Shorter ones, such as a lone brace, give nothing away."""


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
    yield quote(value, safe="")
    yield b64encode(value.encode()).decode()
