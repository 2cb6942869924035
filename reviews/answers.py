"""What a person submits: a verdict, its fields, and comments on files."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from runs.artifacts.schemas import result_errors, with_constants
from runs.errors import Refusal
from runs.models import Request
from runs.states import Verdict

MOST_RESULT_CHARACTERS = 256_000
MOST_COMMENTS = 1000
MOST_COMMENT_CHARACTERS = 10_000


class Comment(BaseModel):
    """On a `line`, on a point of an image (`x` and `y`, as fractions), or on the whole file."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    path: str = Field(max_length=4096, description="From the Snapshot's root.")
    text: str = Field(max_length=MOST_COMMENT_CHARACTERS, pattern=r"^[^\x00]*$")
    side: Literal["old", "new"] = Field("new", description="`old` is the last approved version.")
    line: int | None = Field(None, ge=1, le=2**31 - 1)
    x: float | None = Field(None, ge=0, le=1)
    y: float | None = Field(None, ge=0, le=1)
    blob: str | None = Field(
        None, pattern=r"^[0-9a-f]{64}$", description="The digest of the file it was written on."
    )

    @field_validator("path")
    @classmethod
    def _is_in_a_snapshot(cls, path: str) -> str:
        if "\0" in path or {"", ".", ".."} & set(path.split("/")):
            raise ValueError("expected a file's path from the Snapshot's root, such as docs/a.md")
        return path

    @model_validator(mode="after")
    def _has_one_place(self) -> Self:
        if (self.x is None) != (self.y is None):
            raise ValueError("a point needs both x and y")
        if self.line is not None and self.x is not None:
            raise ValueError("a comment is on a line or on a point, not on both")
        return self


class Answer(NamedTuple):
    """For one Key."""

    verdict: Verdict
    fields: dict[str, Any] = {}
    comment: str = ""


class InvalidFields(Refusal):
    code = "invalid_fields"

    def __init__(self, request: Request, errors: dict[str, str]) -> None:
        causes = (f"{name}: {cause}" if name else cause for name, cause in errors.items())
        super().__init__(f"The fields do not fit the schema of {request.eval}. {' '.join(causes)}")
        self.errors = errors

    def extra(self) -> dict[str, object]:
        return {"fields": self.errors}


def checked(request: Request, answer: Answer) -> Answer:
    """With the schema's constants filled in."""
    if len(repr(answer.fields)) + len(answer.comment) > MOST_RESULT_CHARACTERS:
        raise Refusal(f"Fields and comment may have {MOST_RESULT_CHARACTERS:,} characters in all.")
    schema = request.criteria["pass_schema" if answer.verdict is Verdict.GREEN else "fail_schema"]
    fields = with_constants(schema, answer.fields)
    if errors := result_errors(schema, fields):
        raise InvalidFields(request, errors)
    return answer._replace(fields=fields)


def check_comments(comments: Sequence[Comment]) -> None:
    if len(comments) > MOST_COMMENTS:
        raise Refusal(f"A review may have {MOST_COMMENTS:,} comments.")
