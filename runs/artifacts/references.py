"""`{name}` references in instructions and arguments."""

import re
from typing import NamedTuple

from runs.artifacts.model import FILE_REFERENCE
from runs.artifacts.paths import a_path
from runs.artifacts.problems import quote
from runs.artifacts.tables import NAME

_MARK = re.compile(r"""\\.|[{}"'`]""", re.DOTALL)
_FLAG = re.compile(r"(--[A-Za-z0-9_-]+=)?")


class Reference(NamedTuple):
    name: str
    start: int
    end: int


class PathArgument(NamedTuple):
    flag: str
    artifact: str
    path: str


class MisplacedReference(ValueError):
    pass


def references(text: str) -> list[Reference]:
    """Each outermost `{…}` that holds just a name and follows neither `$` nor a backslash."""
    if "{" not in text:
        return []
    marks = [(match.start(), match[0]) for match in _MARK.finditer(text) if len(match[0]) == 1]
    closers = _closers([mark for _, mark in marks])
    found = []
    resume = 0
    for index, (start, mark) in enumerate(marks):
        if mark == "{" and index >= resume and (closer := closers[index + 1]) is not None:
            resume, end = closer, marks[closer][0]
            if NAME.fullmatch(text, start + 1, end) and text[start - 1 : start] != "$":
                found.append(Reference(text[start + 1 : end], start, end + 1))
    return found


def _closers(marks: list[str]) -> list[int | None]:
    """For each index, the `}` that ends a group opened just before it.

    Filled from the right, so that any number of unclosed braces costs one pass.
    """
    closers: list[int | None] = [None] * (len(marks) + 1)
    next_quote: dict[str, int] = {}
    for index in reversed(range(len(marks))):
        mark = marks[index]
        if mark == "}":
            closers[index] = index
            continue
        partner = closers[index + 1] if mark == "{" else next_quote.get(mark)
        closers[index] = None if partner is None else closers[partner + 1]
        next_quote[mark] = index
    return closers


def flag_before_file(text: str) -> str | None:
    """Empty for `{file}`, the flag for `--flag={file}`, and None for any other argument."""
    flag = text.removesuffix(f"{{{FILE_REFERENCE}}}")
    return flag if flag != text and _FLAG.fullmatch(flag) else None


def read_argument(text: str) -> PathArgument | None:
    """The path that an argument stands for, or None if it is literal."""
    found = references(text)
    if not found:
        return None
    name, start, end = found[0]
    flag, suffix = text[:start], text[end:]
    if len(found) > 1 or not _FLAG.fullmatch(flag) or suffix[:1] not in ("", "/"):
        raise MisplacedReference(
            f"{quote(text)} holds the reference {{{name}}} among other text. An argument may be "
            "{name}, {name}/path or --flag={name}/path. If these braces are no reference, move "
            "the text to a script file."
        )
    if suffix and (message := a_path(suffix[1:])):
        raise MisplacedReference(f"After {{{name}}}/, {message}")
    return PathArgument(flag, name, suffix[1:])
