"""Files and changes on a page. What there is no room for is said, with a link to it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, partial
from html import escape
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

from django.http import HttpRequest
from django.template.loader import get_template
from django.utils.html import conditional_escape
from django.utils.safestring import SafeString, mark_safe

from runs.errors import NotFound
from runs.models import Run
from runs.snapshots.store import Store
from runs.trees.limits import MIB
from runs.trees.tree import Entry
from runs.viewers.changes import Change
from runs.viewers.characters import visible_name
from runs.viewers.contents import MEDIA_TYPES, Content, content_of, remarks, suffix_of
from runs.viewers.listings import SPLIT, UNIFIED, WHOLE, Listing
from runs.viewers.marking import Allowance
from runs.viewers.places import NEW, OLD, Note, file_anchor
from runs.views.renderings import Renderer

LARGEST_ALONE = 8 * MIB
LARGEST_AMONG_OTHERS = 2 * MIB
BYTES_A_PAGE = 16 * MIB
ROWS_A_PAGE = 20_000
ROWS_AMONG_OTHERS = 3_000
_LARGEST_SNIFFED = 32 * 1024
_OWN_PARAMETERS = ("file", "context", "part", "comment")


class Shown(NamedTuple):
    change: Change
    anchor: str
    added: int
    removed: int
    """Lines."""
    complete: bool
    """Whether the page holds all of it."""
    html: SafeString

    @property
    def name(self) -> SafeString:
        return mark_safe(visible_name(self.change.path))

    @property
    def old_name(self) -> SafeString:
        return mark_safe(visible_name(self.change.old_path))


def asked_line(request: HttpRequest) -> tuple[str, str, int] | None:
    """The path, side and line whose number was followed, to comment on it without JavaScript."""
    asked = re.fullmatch(r"(old|new)-([1-9]\d{0,8})-(.+)", request.GET.get("comment", ""), re.S)
    return (asked[3], asked[1], int(asked[2])) if asked else None


class Viewer:
    """For one page. Its links lead back to that page, with other query parameters."""

    def __init__(
        self,
        request: HttpRequest,
        run: Run,
        old_run: Run | None = None,
        notes: Iterable[Note] = (),
        commenting: bool = False,
    ) -> None:
        self.query = request.GET.dict()
        self.layout = SPLIT if self.query.get("layout") == SPLIT else UNIFIED
        self.alone = self.query.get("file")
        self.asked = asked_line(request)
        self.commenting = commenting
        self._store = Store(run.project_id)
        self._renderer = Renderer(run, old_run)
        self._notes: dict[str, list[Note]] = defaultdict(list)
        for note in notes:
            self._notes[note.path].append(note._replace(html=conditional_escape(note.html)))
        self._rows_left = ROWS_A_PAGE
        self._for_colours, self._for_words = Allowance(0.15), Allowance(0.15)

    @property
    def layouts(self) -> list[tuple[str, str, bool]]:
        """The name and address of each, and whether it is the current one."""
        names = {UNIFIED: "Unified", SPLIT: "Side by side"}
        return [
            (name, self._address(layout=layout, comment=None), layout == self.layout)
            for layout, name in names.items()
        ]

    @property
    def all_files_address(self) -> str:
        return self._address(**dict.fromkeys(_OWN_PARAMETERS))

    def show(self, changes: Sequence[Change]) -> list[Shown]:
        if self.alone:
            changes = [change for change in changes if change.path == self.alone]
            if not changes:
                raise NotFound(f"This page has no file {self.alone!r}.")
        alone = bool(self.alone) or len(changes) == 1
        blobs = self._read(changes, LARGEST_ALONE if alone else LARGEST_AMONG_OTHERS)
        return [self._show(change, blobs, alone) for change in changes]

    def _read(self, changes: Sequence[Change], largest: int) -> dict[str, bytes]:
        def worth_reading(path: str, entry: Entry) -> bool:
            is_media = suffix_of(path) in MEDIA_TYPES
            return entry.is_file and entry.size <= (_LARGEST_SNIFFED if is_media else largest)

        digests: set[str] = set()
        room = BYTES_A_PAGE
        for path, old_path, old, new in changes:
            versions = (old_path, old), (path, new)
            sizes = {e.ref: e.size for name, e in versions if e and worth_reading(name, e)}
            if sum(sizes.values()) <= room:
                digests.update(sizes)
                room -= sum(sizes.values())
        return self._store.blobs(digests)

    def _show(self, change: Change, blobs: dict[str, bytes], alone: bool) -> Shown:
        def read(path: str, entry: Entry | None) -> Content | None:
            return content_of(path, entry, blobs.get(entry.ref)) if entry else None

        new = read(change.path, change.new)
        old = new if change.status == "unchanged" else read(change.old_path, change.old)
        versions = [each for each in (old, new) if each]
        notes = self._notes[change.path]
        anchor = file_anchor(change.path)
        listing, lines = self._lines(change, old, new, alone)
        rendering = self._renderer.rendering(old, new, listing, notes)
        same_content = old is not new and old and new and old.entry.ref == new.entry.ref
        unshown = [] if same_content else self._renderer.unshown(old, new)
        complete = not unshown and not lines.get("later") and not lines.get("earlier")
        placed = listing.placed if listing else set()
        context = {
            "path": change.path,
            "anchor": anchor,
            "commenting": self.commenting,
            "remarks": list(remarks(old, new)),
            "same_content": same_content,
            "empty": not any(each.entry.size or each.text for each in versions),
            "unshown": unshown,
            "alone": alone,
            "alone_address": "" if complete else self._file_address(change),
            "rendering": rendering,
            "lines": lines,
            "source_open": not (rendering and rendering.suffices) or placed or "part" in self.query,
            "pinned": [note for note in notes if note.point],
            "notes": [n for n in notes if not n.point and (n.side, n.line) not in placed],
        }
        html = mark_safe(get_template("viewers/body.html").render(context))
        added, removed = (listing.added, listing.removed) if listing else (0, 0)
        return Shown(change, anchor, added, removed, complete, html)

    def _lines(
        self, change: Change, old: Content | None, new: Content | None, alone: bool
    ) -> tuple[Listing | None, dict[str, Any]]:
        forms = {each.form for each in (old, new) if each}
        if "text" not in forms or "large" in forms:
            return None, {}
        layout = WHOLE if old is new else self.layout if old and new else UNIFIED
        notes: dict[tuple[str, int], str] = defaultdict(str)
        for note in self._notes[change.path]:
            if note.line and note.side in (OLD, NEW):
                notes[note.side, note.line] += note.html
        link = None
        if self.commenting:
            link = escape(self._address(comment=None)) + "&amp;comment=", f"-{quote(change.path)}"
        listing = Listing(old, new, layout, file_anchor(change.path), notes, link)
        wanted = listing.unfolded(layout == WHOLE or (alone and self.query.get("context") == "all"))

        size = ROWS_A_PAGE if alone else min(ROWS_AMONG_OTHERS, self._rows_left)
        part = self._part(len(wanted)) if alone else 1
        first, last = (part - 1) * size, min(part * size, len(wanted))
        self._rows_left -= last - first
        later = len(wanted) - last
        within = range(wanted[first] if first else 0, wanted[last] if later else len(listing.rows))
        to = cache(partial(self._file_address, change))
        html = listing.html(
            wanted[first:last],
            within,
            lambda row: to(context="all", part=row // ROWS_A_PAGE + 1),
            self._for_colours,
            self._for_words,
        )
        context = self.query.get("context") if alone else None
        return listing, {
            "html": mark_safe(html),
            "layout": layout,
            "earlier": first and (first, to(context=context, part=part - 1)),
            "later": later and (later, to(context=context, part=part + 1 if alone else None)),
        }

    def _part(self, rows: int) -> int:
        asked = self.query.get("part", "")
        number = int(asked) if re.fullmatch("[0-9]{1,9}", asked) else 1
        return max(min(number, -(-rows // ROWS_A_PAGE)), 1)

    def _file_address(self, change: Change, **parameters: object) -> str:
        return self._address(**dict.fromkeys(_OWN_PARAMETERS) | {"file": change.path} | parameters)

    def _address(self, **parameters: object) -> str:
        query = self.query | parameters
        return f"?{urlencode({name: v for name, v in query.items() if v is not None})}"
