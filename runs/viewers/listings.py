"""The lines of a file or of a change as HTML. A template would be too slow for 20,000 of them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from itertools import groupby

from runs.viewers.contents import Content
from runs.viewers.marking import Allowance, Colour, Span, changed_words, colours, marked
from runs.viewers.places import NEW, OLD
from runs.viewers.rows import Row, around, near_changes, rows_of, stretches

UNIFIED, SPLIT, WHOLE = "unified", "split", "whole"
_CHUNK = 100
"""A browser lays out only the chunks in view."""
_SIGNS = {"removed": "del", "added": "ins", "same": "span"}


@dataclass
class Listing:
    old: Content | None
    new: Content | None
    layout: str
    anchor: str
    notes: Mapping[tuple[str, int], str]
    """HTML by side and line."""
    link: tuple[str, str] | None = None
    """What surrounds `SIDE-LINE` in the address of a line's number, if that is more than an id."""
    placed: set[tuple[str, int]] = field(default_factory=set)
    """The notes that `html` has found a line for."""

    def __post_init__(self) -> None:
        self.lines = {
            OLD: self.old.lines if self.old else [],
            NEW: self.new.lines if self.new else [],
        }
        self.rows = rows_of(self.lines[OLD], self.lines[NEW])
        kept = sum(row.same for row in self.rows)
        self.removed, self.added = len(self.lines[OLD]) - kept, len(self.lines[NEW]) - kept
        versions = [each for each in (self.old, self.new) if each]
        endings = {each.endings for each in versions} - {""}
        self._tells_endings = endings not in ({"LF"}, {"CRLF"})
        self._tells_end = self.layout != WHOLE and any(each.entry.is_file for each in versions)
        self._colours: dict[str, dict[int, list[Colour]]] = {}
        self._words: dict[tuple[str, int], list[Span]] = {}

    def unfolded(self, everything: bool) -> Sequence[int]:
        return range(len(self.rows)) if everything else near_changes(self.rows)

    def html(
        self,
        shown: Sequence[int],
        within: range,
        unfolding: Callable[[int], str],
        for_colours: Allowance,
        for_words: Allowance,
    ) -> str:
        """The rows `within`: those `shown` or noted, and for the others a link to their first."""
        if self.notes:
            noted = [at for at in within if self._noted(self.rows[at])]
            shown = sorted({*shown, *(at for at in around(noted, within.stop) if at in within)})
        self._decorate([self.rows[at] for at in shown], for_colours, for_words)
        html = []
        for stretch, is_shown in stretches(shown, within):
            rows = self.rows[stretch.start : stretch.stop]
            if not is_shown:
                html.append(self._gap(rows, unfolding(stretch.start)))
                continue
            lines = list(self._side_by_side(rows) if self.layout == SPLIT else self._unified(rows))
            for at in range(0, len(lines), _CHUNK):
                full = " full" if at + _CHUNK <= len(lines) else ""
                html.append(f'<div class="chunk{full}">{"".join(lines[at : at + _CHUNK])}</div>')
        return "".join(html)

    def _decorate(self, rows: list[Row], for_colours: Allowance, for_words: Allowance) -> None:
        last_old = max((r.old for r in rows if r.old is not None and not r.same), default=-1)
        last_new = max((r.new for r in rows if r.new is not None), default=-1)
        for side, content, last in ((NEW, self.new, last_new), (OLD, self.old, last_old)):
            self._colours[side] = colours(content, last + 1, for_colours) if content else {}
        with for_words.spending() as has_time:
            for old, new, same in rows:
                if not same and old is not None and new is not None and has_time():
                    texts = _split(self.lines[OLD][old])[0], _split(self.lines[NEW][new])[0]
                    self._words[OLD, old], self._words[NEW, new] = changed_words(*texts)

    def _unified(self, rows: list[Row]) -> Iterator[str]:
        for same, group in groupby(rows, lambda row: row.same):
            run = list(group)
            if same:
                yield from (self._line(row, "same") for row in run)
            else:
                for old in [row.old for row in run if row.old is not None]:
                    yield self._line(Row(old, None, False), "removed")
                for new in [row.new for row in run if row.new is not None]:
                    yield self._line(Row(None, new, False), "added")

    def _line(self, row: Row, kind: str) -> str:
        numbers = self._number(NEW, row.new)
        if self.layout != WHOLE:
            numbers = self._number(OLD, row.old) + numbers
        code = self._code(OLD, row.old, kind) if row.new is None else self._code(NEW, row.new, kind)
        return f'<div class="line {kind}">{numbers}{code}</div>{self._notes(row)}'

    def _side_by_side(self, rows: list[Row]) -> Iterator[str]:
        for row in rows:
            right = self._code(NEW, row.new, "same" if row.same else "added")
            left = right if row.same else self._code(OLD, row.old, "removed")
            yield (
                f'<div class="line {"same" if row.same else "changed"}">'
                f"{self._number(OLD, row.old)}{left}{self._number(NEW, row.new)}{right}"
                f"</div>{self._notes(row)}"
            )

    def _number(self, side: str, index: int | None) -> str:
        if index is None:
            return '<span class="number"></span>'
        line = index + 1
        place = f"{side}-{line}"
        query = place.join(self.link) if self.link else ""
        stop = "" if self.link else ' tabindex="-1"'  # Or Tab would never get past a file.
        return (
            f'<a class="number" id="{self.anchor}-{place}" href="{query}#{self.anchor}-{place}" '
            f'data-side="{side}" data-line="{line}"{stop}>{line}</a>'
        )

    def _code(self, side: str, index: int | None, kind: str) -> str:
        if index is None:
            return '<span class="code absent"></span>'
        text, ending = _split(self.lines[side][index])
        html = marked(text, self._colours[side].get(index, ()), self._words.get((side, index), ()))
        if ending == "\r\n" and self._tells_endings:
            html += '<span class="ending">CRLF</span>'
        elif not ending and self._tells_end and kind != "same":
            html += '<span class="ending">no line break at the end</span>'
        return f'<{_SIGNS[kind]} class="code">{html}</{_SIGNS[kind]}>'

    def _noted(self, row: Row) -> list[tuple[str, int]]:
        places = [(side, at + 1) for side, at in ((OLD, row.old), (NEW, row.new)) if at is not None]
        return [place for place in places if place in self.notes]

    def _notes(self, row: Row) -> str:
        if not (self.notes and (places := self._noted(row))):
            return ""
        self.placed.update(places)
        return f'<div class="notes">{"".join(self.notes[place] for place in places)}</div>'

    def _gap(self, rows: list[Row], address: str) -> str:
        first = f"{self.anchor}-{NEW}-{(rows[0].new or 0) + 1}"
        return (
            f'<a class="gap" href="{escape(address)}#{first}" data-lines="{len(rows)}">'
            f"Show {len(rows):,} unchanged line{'s' * (len(rows) > 1)}</a>"
        )


def _split(line: str) -> tuple[str, str]:
    ending = "\r\n" if line.endswith("\r\n") else "\n" if line.endswith("\n") else ""
    return line.removesuffix(ending), ending
