"""The line of each key in a TOML text, which `tomllib` does not keep."""

import re
import tomllib
from collections import Counter
from collections.abc import Iterator

KeyPath = tuple[str | int, ...]

# A string that is never closed runs to the end of its line or text, so a scan stays linear.
_TOKEN = re.compile(
    r'''
      \#[^\n]*
    | """(?:[^"\\]|\\.|"(?!""))*+"{0,5}
    | \'\'\'(?:[^']|'(?!\'\'))*+'{0,5}
    | "(?:[^"\\\n]|\\.)*+"?
    | '[^'\n]*+'?
    | [\w+:-]+
    | [][{}.,=\n]
    ''',
    re.VERBOSE | re.DOTALL,
)


def line_nested_past(text: str, limit: int) -> int | None:
    """Where brackets and dotted keys nest deeper than `limit`. The text need not be valid TOML."""
    if sum(map(text.count, ".[{")) <= limit:
        return None
    depth, opened = 0, [0]
    for line, token in _tokens(text):
        if token in (".", "[", "{"):
            depth += 1
            if depth > limit:
                return line
            if token != ".":
                opened.append(depth)
        elif token in ("\n", ",", "]", "}"):
            if token in "]}" and len(opened) > 1:
                opened.pop()
            depth = opened[-1]
    return None


def key_lines(text: str) -> dict[KeyPath, int]:
    """The line on which each table, key and array item of a valid TOML text first appears."""
    lines: dict[KeyPath, int] = {}
    repeats: Counter[KeyPath] = Counter()
    enclosing: list[KeyPath] = []
    table: KeyPath = ()
    path: KeyPath = ()
    in_key, header_brackets = True, 0
    for line, token in _tokens(text):
        if token == "\n":
            if not enclosing:
                if header_brackets == 2:
                    repeats[path] += 1
                    path = (*path, repeats[path] - 1)
                    lines[path] = line
                table = path = path if header_brackets else table
                in_key, header_brackets = True, 0
        elif in_key and token == "[":
            path, header_brackets = (), header_brackets + 1
        elif token == "." or (header_brackets and token == "]"):
            continue
        elif token == "=":
            in_key = False
        elif token in ("]", "}"):
            path, in_key = enclosing.pop(), False
        elif token == ",":
            step = path[len(enclosing[-1])]
            in_key = isinstance(step, str)
            path = enclosing[-1] if isinstance(step, str) else (*enclosing[-1], step + 1)
        elif in_key:
            if header_brackets and repeats[path]:
                path = (*path, repeats[path] - 1)
            path = (*path, _unquoted(token))
            lines.setdefault(path, line)
        else:
            lines.setdefault(path, line)
            if token in ("[", "{"):
                enclosing.append(path)
                path, in_key = ((*path, 0), False) if token == "[" else (path, True)
    return lines


def _tokens(text: str) -> Iterator[tuple[int, str]]:
    line = 1
    for match in _TOKEN.finditer(text):
        token = match[0]
        if token[0] != "#":
            yield line, token
            line += token.count("\n")


def _unquoted(key: str) -> str:
    return next(iter(tomllib.loads(f"{key} = 0"))) if key[0] in "\"'" else key
