"""The JSON API's root. Every error leaves it as `{"code", "detail"}`."""

import json
import logging
from typing import Any

from django.core.exceptions import RequestDataTooBig, TooManyFieldsSent
from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt
from ninja.errors import AuthenticationError, HttpError, ValidationError
from ninja.parser import Parser

import reviews.api
import reviews.tools_api
from artifactize.openapi import DocumentedAPI
from runs.accounts import api as accounts
from runs.api import (
    evidence,
    lanes,
    projects,
    receipts,
    requests,
    reuses,
    runs,
    secrets,
    snapshots,
    trends,
)
from runs.api.common import Bearer, error_answer
from runs.auditlog import api as auditlog
from runs.convergence import api as convergences
from runs.errors import NotFound, Refusal, TooLargeBody
from runs.forge import api as forge
from runs.iterations.api import root as iterations
from runs.lookups import pruned_meanwhile
from runs.outages import outage_of
from runs.webhooks import api as webhooks

logger = logging.getLogger(__name__)


class StrictParser(Parser):
    """Python reads NaN, 1e999 and lone surrogates, but no answer could hold them once stored."""

    def parse_body(self, request: HttpRequest) -> dict[str, Any]:
        body = super().parse_body(request)
        json.dumps(body, allow_nan=False, ensure_ascii=False).encode()
        return body


api = DocumentedAPI(
    title="artifactize",
    version="1",
    description="Make a token with `artifactize token create`, and send it as a bearer token.",
    auth=Bearer(),
    parser=StrictParser(),
)
for module in (
    *(runs, snapshots, requests, evidence, reviews.api, reviews.tools_api, receipts, reuses),
    *(lanes, projects, trends, secrets, accounts, convergences, iterations, webhooks, forge),
    auditlog,
):
    api.add_router("", module.router)


class Unauthenticated(Refusal):
    status = 401
    code = "unauthenticated"
    headers = {"WWW-Authenticate": "Bearer"}


class Malformed(Refusal):
    status = 400
    code = "malformed"


class Broken(Refusal):
    status = 500
    code = "server_error"


@api.exception_handler(Refusal)
def _refused(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    return error_answer(refusal)


@api.exception_handler(AuthenticationError)
def _unauthenticated(request: HttpRequest, error: AuthenticationError) -> HttpResponse:
    detail = "The token is missing, unknown or revoked. Send `Authorization: Bearer TOKEN`."
    return error_answer(Unauthenticated(detail))


@api.exception_handler(ValidationError)
def _invalid(request: HttpRequest, error: ValidationError) -> HttpResponse:
    def describe(place: tuple[object, ...], message: str) -> str:
        # It begins with the part of the request and then, in a body, the view's argument.
        names = [str(step) for step in place[2 if place[0] == "body" else 1 :]]
        return f"{'.'.join(names) or 'The body'}: {message.removeprefix('Value error, ')}."

    return error_answer(Refusal(" ".join(describe(e["loc"], e["msg"]) for e in error.errors)))


@api.exception_handler(HttpError)
def _malformed(request: HttpRequest, error: HttpError) -> HttpResponse:
    return error_answer(Malformed(f"The body is not valid JSON: {error.__cause__ or error}."))


@api.exception_handler(TooManyFieldsSent)
def _too_many(request: HttpRequest, error: TooManyFieldsSent) -> HttpResponse:
    return error_answer(Malformed("The query has too many parameters."))


@api.exception_handler(RequestDataTooBig)
def _too_large(request: HttpRequest, error: RequestDataTooBig) -> HttpResponse:
    return error_answer(TooLargeBody())


@api.exception_handler(Exception)
def _broken(request: HttpRequest, error: Exception) -> HttpResponse:
    if refusal := outage_of(error) or pruned_meanwhile(request.path, error):
        return error_answer(refusal)
    logger.error("%s %s failed.", request.method, request.path, exc_info=error)
    return error_answer(Broken("The server failed. Its log says why."))


@csrf_exempt
def unknown_route(request: HttpRequest) -> HttpResponse:
    return error_answer(NotFound(f"There is no route {request.path}. See /api/v1/docs."))
