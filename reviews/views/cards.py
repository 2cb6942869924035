"""The files of a review's page, each with its viewed mark, its verdict and its notes."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple
from urllib.parse import quote

from django.core.paginator import Page, Paginator
from django.http import HttpRequest
from django.utils.safestring import mark_safe

from reviews.forms.edits import Values, field_name, verdict_key
from reviews.models import Draft
from reviews.views.carrying import Carried
from reviews.views.comparison import Comparison
from reviews.views.notes import Remark, blank_comment, blob_of, note_of
from runs.models import Receipt, Request, Run
from runs.trees.tree import FILE, digest_of
from runs.viewers.changes import Change
from runs.viewers.characters import visible_name
from runs.viewers.places import Note
from runs.views.viewing import Shown, Viewer, asked_line

FILES_A_PAGE = 500


class Card(NamedTuple):
    shown: Shown
    viewed_as: str | None
    """The `version` that this person marked as viewed."""
    notes: int
    request: Request | None
    """With `each`, the Request for this file."""
    verdict_field: str
    """Empty unless this person can give the file a verdict."""
    verdict: str
    receipt: Receipt | None

    @property
    def version(self) -> str:
        return version_of(self.shown.change)

    @property
    def status(self) -> str:
        return self.shown.change.status

    @property
    def is_viewed(self) -> bool:
        return self.viewed_as == self.version

    @property
    def quoted_path(self) -> str:
        return quote(self.shown.change.path)

    @property
    def blobs(self) -> tuple[str, str]:
        return blob_of(self.shown.change.old) or "", blob_of(self.shown.change.new) or ""

    @property
    def folder(self) -> str:
        return mark_safe(visible_name(self.shown.change.path.rpartition("/")[0]))

    @property
    def name(self) -> str:
        return mark_safe(visible_name(self.shown.change.path.rpartition("/")[2]))


def version_of(change: Change) -> str:
    """A viewed mark holds only while this is the same. For a plain file it is its digest."""
    entry = change.new
    if entry and entry.kind == FILE:
        return entry.ref
    return digest_of(f"{entry.kind}{entry.ref}".encode() if entry else b"deleted")


def changes_here(
    request: HttpRequest, changes: Sequence[Change]
) -> tuple[list[Change], Page[Change]]:
    """Those that this address shows: a page of them, or the one that it names."""
    page = Paginator(changes, FILES_A_PAGE).get_page(request.GET.get("files"))
    alone = request.GET.get("file")
    return [each for each in changes if each.path == alone] if alone else list(page), page


class Cards:
    """`draft` is None for someone who cannot write."""

    def __init__(
        self,
        request: HttpRequest,
        run: Run,
        comparison: Comparison,
        remarks: Sequence[Remark],
        findings: Sequence[Note],
        draft: Draft | None,
    ) -> None:
        changes = comparison.changes
        here, self.page = changes_here(request, changes)
        by_path = {each.path: each for each in here}
        remarks = [*remarks, *(_asked_editor(request, by_path, remarks) if draft else ())]
        notes = [*findings]
        notes += [note_of(r, by_path[r.comment.path]) for r in remarks if r.comment.path in by_path]
        self.elsewhere = [r for r in remarks if r.field and r.comment.path not in by_path]
        """One's own comments on files that are not on this page."""
        old_run = comparison.baseline.run if comparison.baseline else None
        self.viewer = Viewer(request, run, old_run, notes, commenting=draft is not None)
        self._shown = self.viewer.show(here)
        query = request.GET.copy()
        query.pop("comment", None)
        self.comment_address = f"?{query.urlencode()}&comment=file-"
        self._notes = Counter(note.path for note in notes)
        self._draft = draft or Draft()
        viewed = self._draft.viewed
        self.viewed = sum(viewed.get(c.path) == version_of(c) for c in changes if c.path in viewed)

    def listed(
        self, requests: Mapping[str, Request], answerable: set[str], receipts: Mapping[str, Receipt]
    ) -> list[Card]:
        """`requests` are those of an `each`, by path. `receipts` are by Request."""
        verdicts = Values.of(self._draft).verdicts

        def card(shown: Shown) -> Card:
            path = shown.change.path
            request = requests.get(path)
            key = verdict_key(request) if request and request.pk in answerable else ""
            return Card(
                shown,
                viewed_as=self._draft.viewed.get(path),
                notes=self._notes[path],
                request=request,
                verdict_field=key and f"verdict:{key}",
                verdict=verdicts.get(key, ""),
                receipt=receipts.get(request.pk) if request else None,
            )

        return list(map(card, self._shown))


def _asked_editor(
    request: HttpRequest, changes: Mapping[str, Change], remarks: Sequence[Remark]
) -> list[Remark]:
    """Without JavaScript, a link opens an editor."""
    kind, _, whole_file = request.GET.get("comment", "").partition("-")
    path, side, line = asked_line(request) or (whole_file if kind == "file" else "", None, None)
    if path not in changes:
        return []
    comment = blank_comment(changes[path], side, line)
    name = field_name(comment)
    is_new = all(remark.field != name for remark in remarks)
    return [Remark(Carried(comment), name, focused=True)] if is_new else []
