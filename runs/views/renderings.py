"""A file as what it is meant to be: a picture, a document, a table, a page, a recording."""

from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import quote

from django.urls import reverse
from django.utils.safestring import mark_safe

from runs.models import Run
from runs.viewers import markdown, tables
from runs.viewers.contents import Content
from runs.viewers.listings import Listing
from runs.viewers.places import NEW, OLD, Note

MARKDOWN_A_PAGE = 256 * 1024
CELLS_A_PAGE = 50_000
_TABLE_TEXT_A_PAGE = 4 * 1024**2


class Pin(NamedTuple):
    number: int
    x: str
    y: str


class Version(NamedTuple):
    side: str
    label: str
    """Empty where there is only one to show."""
    content: Content
    download: str
    """Empty if a browser cannot fetch it in one go."""
    address: str = ""
    html: str = ""
    pins: Sequence[Pin] = ()


class Rendering(NamedTuple):
    versions: Sequence[Version] = ()
    grid: tables.Grid | None = None
    caption: str = ""
    trouble: str = ""
    suffices: bool = False
    """Whether the source can stay folded. It cannot where a rendering may hide a change."""
    leads: bool = True
    """Whether it is unfolded itself."""

    @property
    def compares_images(self) -> bool:
        return [version.content.rendering for version in self.versions] == ["image", "image"]


class Renderer:
    def __init__(self, run: Run, old_run: Run | None) -> None:
        self._runs = {NEW: run, OLD: old_run}
        self._blobs = reverse("blob", args=[run.project.name, "-", "-"]).removesuffix("-/-")
        self._markdown_left = MARKDOWN_A_PAGE
        self._cells_left = CELLS_A_PAGE
        self._table_text_left = _TABLE_TEXT_A_PAGE

    def unshown(self, old: Content | None, new: Content | None) -> list[Version]:
        """The versions that can only be downloaded."""
        versions = self._versions(old, new)
        if any(version.content.form == "large" for version in versions):
            return versions
        return [v for v in versions if v.content.form != "text" and not _can_render(v)]

    def rendering(
        self,
        old: Content | None,
        new: Content | None,
        listing: Listing | None,
        notes: Sequence[Note],
    ) -> Rendering | None:
        versions = self._versions(old, new)
        kinds = {version.content.rendering for version in versions}
        if listing and kinds == {"table"}:
            return self._table(versions)
        if listing and kinds == {"markdown"}:
            return self._markdown(versions, listing)
        embedded = [self._embedded(version, notes) for version in versions if _can_render(version)]
        return Rendering(embedded) if embedded else None

    def _versions(self, old: Content | None, new: Content | None) -> list[Version]:
        if old and new and (old.entry.ref, old.rendering) == (new.entry.ref, new.rendering):
            old = None
        sides = (OLD, "Before", old), (NEW, "After", new)
        return [
            Version(side, label if old and new else "", content, self._download(content))
            for side, label, content in sides
            if content
        ]

    def _download(self, content: Content) -> str:
        if not content.entry.is_file:
            return ""
        name = content.path.rpartition("/")[2].replace("\n", " ")
        return f"{self._blobs}{content.entry.ref}/{quote(name)}?download"

    def _embedded(self, version: Version, notes: Sequence[Note]) -> Version:
        content, run = version.content, self._runs[version.side]
        address = f"{self._blobs}{content.entry.ref}/file.{content.suffix}"
        if content.rendering == "page" and run:  # There its styles and images are beside it.
            address = f"{_addresses(run).raw(content.path)}?digest={content.entry.ref}"
        pins = [
            Pin(number, f"{note.point[0]:.2%}", f"{note.point[1]:.2%}")
            for number, note in enumerate((note for note in notes if note.point), 1)
            if note.point and note.side == version.side
        ]
        return version._replace(address=address, pins=pins)

    def _markdown(self, versions: list[Version], listing: Listing) -> Rendering:
        size = sum(len(version.content.text) for version in versions)
        if size > self._markdown_left:
            return Rendering(trouble="It is not rendered: there is too much Markdown for one page.")
        self._markdown_left -= size
        edited = len(versions) == 2
        rows = [row for row in listing.rows if edited and not row.same]
        changed = {
            OLD: [row.old for row in rows if row.old is not None],
            NEW: [row.new for row in rows if row.new is not None],
        }

        def document(version: Version) -> Version:
            content, run = version.content, self._runs[version.side]
            addresses = _addresses(run) if run else None
            html = markdown.rendered(content.text, content.path, addresses, changed[version.side])
            return version._replace(html=mark_safe(html))

        try:
            documents = [document(version) for version in versions]
        except markdown.TooIntricate:
            return Rendering(trouble="It is not rendered: its tables or links would be too large.")
        is_whole, last = listing.old is listing.new, documents[-1]
        suffices = is_whole and not markdown.hides_words(last.content.text, last.html)
        return Rendering(documents, suffices=suffices, leads=not edited)

    def _table(self, versions: list[Version]) -> Rendering:
        size = sum(len(version.content.text) for version in versions)
        if size > self._table_text_left or self._cells_left <= 0:
            return Rendering(trouble="It is not shown as a table: that is too much for one page.")
        self._table_text_left -= size
        try:
            read = [tables.table_of(version.content.text) for version in versions]
        except tables.NotATable as error:
            return Rendering(trouble=f"It is not shown as a table: {error}.")
        grid = tables.grid(read[0], read[-1], self._cells_left)
        self._cells_left -= grid.cells
        separators = dict.fromkeys(tables.SEPARATORS[table.separator] for table in read)
        return Rendering(
            grid=grid._replace(html=mark_safe(grid.html)),
            caption=f"separated by {' before, and now by '.join(separators)}",
            suffices=len(read) == 1 and not grid.left_out,
        )


def _can_render(version: Version) -> bool:
    kind = version.content.rendering
    return kind in ("audio", "video") or (
        kind in ("image", "pdf", "page") and bool(version.download)
    )


def _addresses(run: Run) -> markdown.Addresses:
    page, raw = (reverse(name, args=[run.pk, "-"])[:-1] for name in ("file", "raw"))
    return markdown.Addresses(lambda path: page + quote(path), lambda path: raw + quote(path))
