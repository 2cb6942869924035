"""One line as HTML, with its syntax coloured and its changed words marked.

Both are only spans laid over the file's own text, so neither can alter what is shown.
"""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache
from itertools import accumulate, pairwise
from time import thread_time

from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_for_filename
from pygments.token import Token, _TokenType, is_token_subtype

from runs.viewers.characters import visible
from runs.viewers.contents import Content
from runs.viewers.edits import edits

Span = tuple[int, int]
Colour = tuple[int, int, str]

_LONGEST_COLOURED_LINE = 1000  # Some lexers take quadratic time over a minified line.
_LONGEST_COMPARED_LINE = 100_000
_WORD = re.compile(r"\w+|.", re.DOTALL)
_CLASSES = {
    Token.Comment.Preproc: "keyword",
    Token.Comment.PreprocFile: "string",
    Token.Comment: "comment",
    Token.Keyword: "keyword",
    Token.Operator.Word: "keyword",
    Token.Name.Tag: "keyword",
    Token.Generic.Heading: "keyword",
    Token.Generic.Subheading: "keyword",
    Token.String: "string",
    Token.Number: "constant",
    Token.Name.Builtin: "constant",
    Token.Name.Attribute: "constant",
    Token.Name.Function: "name",
    Token.Name.Class: "name",
    Token.Name.Decorator: "name",
}


class Allowance:
    """Processor time for something that a page can do without."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds

    @contextmanager
    def spending(self) -> Iterator[Callable[[], bool]]:
        """Gives a function that tells whether any is left."""
        end = thread_time() + self.seconds
        yield lambda: thread_time() < end
        self.seconds = end - thread_time()


def colours(content: Content, lines: int, allowance: Allowance) -> dict[int, list[Colour]]:
    """By line, for the first `lines` or as many as there is time for."""
    found: dict[int, list[Colour]] = defaultdict(list)
    name = f"_.{content.suffix}" if content.suffix else content.path.rpartition("/")[2]
    if not lines or allowance.seconds <= 0 or not (lexer := _lexer(name)):
        return found
    if max(map(len, content.lines)) > _LONGEST_COLOURED_LINE:
        return found
    starts = [0, *accumulate(map(len, content.lines[:lines]))]
    with allowance.spending() as has_time:
        for count, (start, token, text) in enumerate(lexer.get_tokens_unprocessed(content.text)):
            if start >= starts[-1] or (count % 64 == 0 and not has_time()):
                break
            # Some lexers count from the start of an embedded block.
            if (kind := _class_of(token)) and content.text.startswith(text, start):
                end, line = min(start + len(text), starts[-1]), bisect_right(starts, start) - 1
                while starts[line] < end:
                    found[line].append((max(start - starts[line], 0), end - starts[line], kind))
                    line += 1
    return found


def changed_words(old: str, new: str) -> tuple[list[Span], list[Span]]:
    """None in lines with so little in common that marks would be noise."""
    if max(len(old), len(new)) > _LONGEST_COMPARED_LINE:
        return [], []
    before, after = _WORD.findall(old), _WORD.findall(new)
    found = edits(before, after)
    removed = _spans(old, before, [edit.old for edit in found])
    added = _spans(new, after, [edit.new for edit in found])
    kept = len(old) - sum(end - start for start, end in removed)
    return (removed, added) if kept * 4 >= min(len(old), len(new)) else ([], [])


def marked(text: str, coloured: Sequence[Colour] = (), changed: Sequence[Span] = ()) -> str:
    if not (coloured or changed):
        return visible(text)
    kinds = [""] * len(text) if coloured else []
    for start, end, kind in coloured:
        kinds[start:end] = [kind] * len(kinds[start:end])
    opening, closing = {start for start, _ in changed}, {end for _, end in changed}
    borders = {min(at, len(text)) for colour in coloured for at in colour[:2]}
    html = []
    for start, end in pairwise(sorted({0, len(text), *opening, *closing, *borders})):
        piece = visible(text[start:end])
        if kinds and kinds[start]:
            piece = f'<span class="t-{kinds[start]}">{piece}</span>'
        html.append(f"{'<mark>' * (start in opening)}{piece}{'</mark>' * (end in closing)}")
    return "".join(html)


def _spans(text: str, words: list[str], changed: list[range]) -> list[Span]:
    """Those with only a space between them are joined."""
    starts = [0, *accumulate(map(len, words))]
    spans: list[Span] = []
    for each in filter(None, changed):
        start, end = starts[each.start], starts[each.stop]
        if spans and text[spans[-1][1] : start] in ("", " "):
            start = spans.pop()[0]
        spans.append((start, end))
    return spans


@lru_cache(1024)
def _lexer(name: str) -> Lexer | None:
    found = find_lexer_class_for_filename("_.toml" if name == "_.artf" else name)
    return found() if found else None


@cache
def _class_of(token: _TokenType) -> str | None:
    families = (kind for family, kind in _CLASSES.items() if is_token_subtype(token, family))
    return next(families, None)
