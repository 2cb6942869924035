"""The built-ins that show content: read, section, view_image and graph."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from markdown_it import MarkdownIt

from runs.agents.tools.images import image_of
from runs.agents.tools.reach import View
from runs.agents.tools.results import Result, ToolError
from runs.agents.tools.text import clipped, decoded, fence, fitting, lines_of, numbered

FILE_BYTES = 8 * 1024 * 1024
MOST_LINES = 500


class _Heading(NamedTuple):
    text: str
    level: int
    line: int
    """Counted from 0."""


def read(
    view: View, path: str, offset: int = 1, limit: int = MOST_LINES, column: int = 1
) -> Result:
    seen, text = _text(view, path)
    if not text:
        return Result(["The file is empty."])
    return Result([_page(lines_of(text), offset, limit, column)], [seen])


def section(view: View, path: str, heading: str, offset: int = 1, column: int = 1) -> Result:
    seen, text = _text(view, path)
    span = section_span(text, heading)
    body = lines_of(text)[: span.stop]
    return Result([_page(body, max(offset, span.start + 1), len(body), column, "section")], [seen])


def section_span(text: str, heading: str) -> range:
    """The lines of the first section with that heading, counted from 0."""
    headings = _headings(text)
    wanted = (heading, heading.lstrip("#").strip())
    found = next((each for name in wanted for each in headings if each.text == name), None)
    if found is None:
        names = "\n".join(each.text for each in headings)
        raise ToolError(
            "No heading is exactly that. These are:" if names else "The file has no headings.",
            names,
        )
    later = (each.line for each in headings if each.line > found.line and each.level <= found.level)
    return range(found.line, next(later, len(lines_of(text))))


def view_image(view: View, path: str) -> Result:
    seen, content = _content(view, path)
    return Result([image_of(content)], [seen])


def graph(view: View, offset: int = 1, column: int = 1) -> Result:
    return Result([_page(view.reach.graph(), offset, MOST_LINES, column, "graph")])


def _content(view: View, path: str) -> tuple[str, bytes]:
    seen, entry = view.file(path)
    if entry.size > FILE_BYTES:
        raise ToolError(f"The file has {entry.size:,} bytes. Tools open {FILE_BYTES:,} at most.")
    return seen, view.blobs([entry])[entry.ref]


def _text(view: View, path: str) -> tuple[str, str]:
    seen, content = _content(view, path)
    if (text := decoded(content)) is None:
        raise ToolError("The file is not UTF-8 text. An image needs a view_image tool.")
    return seen, text


def _page(lines: Sequence[str], offset: int, limit: int, column: int, whole: str = "file") -> str:
    """Whole lines from `offset` on, or a part of the first if that alone is too long."""
    if offset > len(lines):
        raise ToolError(f"The {whole} ends at line {len(lines)}. Give a smaller offset.")
    first, *rest = lines[offset - 1 : offset - 1 + limit]
    if column > max(len(first), 1):
        raise ToolError(f"Line {offset} has {len(first)} characters. Give a smaller column.")
    first = first[column - 1 :]
    if shown := fitting(numbered([first, *rest], offset)):
        last = offset + len(shown) - 1
        span = f"Lines {offset} to {last}"
        onward = f"offset={last + 1}" if last < len(lines) else ""
    else:
        start = clipped(first, len(clipped(first).encode()) - 32)
        shown, span = numbered([start], offset), f"A part of line {offset}"
        onward = f"offset={offset} and column={column + len(start)}"
    ending = f"The {whole} goes on to line {len(lines)}: continue with {onward}."
    ending = ending if onward else f"That is the end of the {whole}."
    return "\n".join([fence("\n".join(shown)), f"{span}. {ending}"])


def _headings(text: str) -> list[_Heading]:
    # To Markdown a lone CR ends a line, which would put its count out of step with ours.
    tokens = MarkdownIt().disable("inline").parse(re.sub("\r(?!\n)", " ", text))
    return [
        _Heading(tokens[index + 1].content, int(token.tag[1]), token.map[0])
        for index, token in enumerate(tokens)
        if token.type == "heading_open" and token.map and token.level == 0
    ]
