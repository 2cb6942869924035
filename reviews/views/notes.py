"""What a review's page attaches to files: findings, published comments, and one's own editors."""

from collections.abc import Sequence
from typing import NamedTuple

from django.template.loader import get_template
from django.utils.safestring import mark_safe

from reviews.answers import Comment
from reviews.views.carrying import Carried
from runs.convergence.types import Survivor
from runs.models.signoffs import Signer
from runs.trees.tree import Entry
from runs.viewers.changes import Change
from runs.viewers.places import NEW, OLD, Note


class Remark(NamedTuple):
    """A comment on its way to the page. One's own has a `field`, and any other an `author`."""

    carried: Carried
    field: str = ""
    author: str = ""
    of_last_red: bool = False
    focused: bool = False

    @property
    def comment(self) -> Comment:
        return self.carried.comment

    @property
    def where(self) -> str:
        comment = self.comment
        if comment.x is not None and comment.y is not None:
            return f"the point {comment.x:.0%} across, {comment.y:.0%} down"
        if comment.line:
            return f"{'old line' if comment.side == OLD else 'line'} {comment.line}"
        return "the whole file"


def comments_in(signers: Sequence[Signer]) -> list[tuple[str, Comment]]:
    """Each with its author."""
    return [
        (each["author"], Comment.model_validate({k: v for k, v in each.items() if k != "author"}))
        for signer in signers
        for each in signer["comments"]
    ]


def blob_of(entry: Entry | None) -> str | None:
    return entry.ref if entry and entry.is_file else None


def blank_comment(change: Change, side: str | None = None, line: int | None = None) -> Comment:
    side = side or (NEW if change.new else OLD)
    blob = blob_of(change.new if side == NEW else change.old)
    return Comment.model_construct(path=change.path, text="", side=side, line=line, blob=blob)


def note_of(remark: Remark, change: Change) -> Note:
    comment = remark.comment
    html = _render("editor" if remark.field else "comment", remark=remark)
    if comment.side == OLD and comment.blob not in (None, blob_of(change.old)):
        return Note(change.path, html)  # The page compares with another version than it did.
    point = None if comment.x is None or comment.y is None else (comment.x, comment.y)
    return Note(change.path, html, comment.side, comment.line, point)


def finding_notes(survivors: Sequence[Survivor]) -> list[Note]:
    return [
        Note(location["file"], _render("finding", finding=each), line=location["line"])
        for each in survivors
        if (location := each["location"])
    ]


def _render(name: str, **context: object) -> str:
    return mark_safe(get_template(f"reviews/notes/{name}.html").render(context))
