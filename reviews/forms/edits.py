"""A draft as the fields of a form. A post changes only what it names, so tabs and pages merge."""

from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import quote, unquote

from django.http import QueryDict
from pydantic import BaseModel, ValidationError

from reviews.answers import MOST_COMMENT_CHARACTERS, Comment
from reviews.models import Draft
from runs.errors import Refusal
from runs.models import Request
from runs.states import Verdict

_NOT_KEPT = ("csrfmiddlewaretoken", "button", "delete", "relied_on", "seen_elsewhere")


class Values(BaseModel):
    """What the page keeps in `Draft.values`."""

    form: dict[str, list[str]] = {}
    verdicts: dict[str, Verdict] = {}
    """Of single files, by Key, so that a file that changes loses its verdict."""

    @classmethod
    def of(cls, draft: Draft) -> "Values":
        with suppress(ValidationError):  # The API stores anything there.
            return cls.model_validate(draft.values)
        return cls()

    def data(self, shown: str) -> QueryDict:
        """Words carry over to other content. A verdict does not."""
        data = QueryDict(mutable=True)
        for name, values in self.form.items():
            if name != "verdict" or self.form.get("shown") == [shown]:
                data.setlist(name, values)
        return data


def verdict_key(request: Request) -> str:
    return request.key or request.pk


def field_name(comment: Comment) -> str:
    """review-comments.js makes the same names."""
    place = comment.line or ("" if comment.x is None else f"{comment.x:.4f},{comment.y:.4f}")
    return f"note:{comment.side}:{place}:{comment.blob or ''}:{quote(comment.path)}"


def comments_of(draft: Draft) -> dict[str, Comment]:
    """By the name of their field. Several in one place, which the API allows, become one."""
    comments: dict[str, Comment] = {}
    for comment in (Comment.model_construct(**each) for each in draft.comments):
        name = field_name(comment)
        texts = [comments[name].text, comment.text] if name in comments else [comment.text]
        comments[name] = comment.model_copy(update={"text": "\n\n".join(texts)})
    return comments


def apply(posted: QueryDict, draft: Draft, sent: Iterable[str] = ()) -> None:
    """`sent` names the comments that have been submitted."""
    values, comments, form = Values.of(draft), comments_of(draft), {}
    for name, listed in posted.lists():
        texts = [text.replace("\r\n", "\n").replace("\0", "") for text in listed]
        match name.replace("\0", "").split(":", 1):
            case ["note", place]:
                comment = _comment(place, texts[-1])
                comments[field_name(comment)] = comment
            case ["viewed", path]:
                draft.viewed[unquote(path).replace("\0", "")] = texts[-1]
            case ["verdict", key] if texts[-1] in Verdict.__members__:
                values.verdicts[key] = Verdict(texts[-1])
            case ["verdict", key]:
                values.verdicts.pop(key, None)
            case [plain] if plain not in _NOT_KEPT:
                form[plain] = texts
    gone = {*sent, posted.get("delete")}
    # The comment travels alone, so that a tab in which it is stale does not overwrite it.
    comment_field = {"comment": form.pop("comment", values.form.get("comment", []))}
    values.form = (form or values.form) | comment_field
    draft.values = values.model_dump(mode="json")
    draft.viewed = {path: digest for path, digest in draft.viewed.items() if digest}
    draft.comments = [
        comment.model_dump()
        for name, comment in comments.items()
        if comment.text.strip() and name not in gone
    ]


def _comment(name: str, text: str) -> Comment:
    if len(text) > MOST_COMMENT_CHARACTERS:
        raise Refusal(f"A comment may have {MOST_COMMENT_CHARACTERS:,} characters.")
    try:
        side, place, blob, path = name.split(":", 3)
        x, is_point, y = place.partition(",")
        where = {"x": x, "y": y} if is_point else {"line": place or None}
        fields = {"path": unquote(path), "text": text, "side": side, "blob": blob or None}
        return Comment.model_validate(fields | where)
    except ValueError:
        raise Refusal("A comment names no place in a file.") from None
