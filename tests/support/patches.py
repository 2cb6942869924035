"""What static/js/live.js makes of the patches that a page is sent."""

import json
from itertools import zip_longest


def patched(lines, steps):
    pieces = ([step] if isinstance(step, str) else lines[slice(*step)] for step in steps)
    return [line for piece in pieces for line in piece]


class Held:
    def __init__(self):
        self.parts = []

    def apply(self, message):
        pairs = zip_longest(self.parts, json.loads(message), fillvalue=[""])
        self.parts = [patched(lines, steps) if steps else lines for lines, steps in pairs]

    @property
    def text(self):
        return "\n".join("\n".join(lines) for lines in self.parts)
