"""What every route shares: the caller, waits, pages and answers."""

from collections.abc import Callable, Iterable
from typing import Annotated, Any, Generic, TypeVar

from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse, JsonResponse
from ninja import Field, Schema
from ninja.security import HttpBearer
from pydantic_core import to_json
from typing_extensions import TypedDict

from runs.accounts.throttling import count_bad_secret
from runs.errors import Refusal, TooLargeBody
from runs.projects.access import Actor
from runs.projects.actions import find_token

T = TypeVar("T")
M = TypeVar("M", bound=Model)

LONGEST_WAIT = 600
Digest = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
Text = Annotated[str, Field(pattern=r"^[^\x00]*$")]
Wait = Annotated[
    float,
    Field(ge=0, allow_inf_nan=False, description=f"Seconds. It waits {LONGEST_WAIT} at most."),
]


class Call(HttpRequest):
    """A request that has passed `Bearer`."""

    auth: Actor


class Bearer(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> Actor | None:
        if found := find_token(token.strip()):
            return Actor(found.user, found)
        count_bad_secret(request, "The token is unknown or revoked.")
        return None


class Paging(Schema):
    limit: int = Field(100, ge=1, le=1000)
    offset: int = Field(0, ge=0, le=2**31 - 1)


class Page(TypedDict, Generic[T]):
    items: list[T]
    count: int


def page_of(
    everything: QuerySet[M], paging: Paging, describe: Callable[[QuerySet[M]], Iterable[Any]]
) -> HttpResponse:
    shown = everything[paging.offset : paging.offset + paging.limit]
    return answer({"items": list(describe(shown)), "count": everything.count()})


def answer(report: object, status: int = 200) -> HttpResponse:
    """mypy has checked the report's shape. Checking it again costs more than making it."""
    return HttpResponse(to_json(report), content_type="application/json", status=status)


def error_answer(refusal: Refusal) -> HttpResponse:
    # Escaped, because it may quote input that is not valid Unicode.
    return JsonResponse(refusal.report(), status=refusal.status, headers=refusal.headers)


def answers_with(*media_types: str, partly: bool = False) -> dict[str, Any]:
    """OpenAPI's description of an answer that is a file. `partly` is for one that takes a Range."""
    content: dict[str, Any] = {each: {} for each in media_types}
    part = {206: {"description": "Partial Content", "content": content}} if partly else {}
    return {"responses": {200: {"description": "OK", "content": content}, **part}}


def bytes_of(request: HttpRequest) -> bytes:
    """`request.body` would be kept for as long as its request, which only the collector frees."""
    if len(body := request.read(TooLargeBody.LIMIT + 1)) > TooLargeBody.LIMIT:
        raise TooLargeBody
    request.close()  # It holds another copy.
    return body


def raw_body(description: str) -> dict[str, Any]:
    """OpenAPI's description of a request body that is not JSON."""
    content = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
    return {"requestBody": {"description": description, "required": True, "content": content}}
