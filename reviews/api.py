from typing import Annotated, Any

from django.http import HttpResponse
from ninja import Query, Router, Schema
from pydantic import BeforeValidator, ConfigDict

from reviews import actions
from reviews.queue import waiting_signoffs
from runs.api.common import Call, Page, Paging, Text, answer, page_of
from runs.lookups import request_for
from runs.projects.access import project_for
from runs.reports.receipts import detail_request
from runs.reports.requests import report_rows
from runs.reports.types import RequestDetails, RequestReport
from runs.states import Verdict

router = Router(tags=["Sign-offs"])


class Submission(Schema):
    model_config = ConfigDict(extra="forbid")

    verdict: Annotated[Verdict, BeforeValidator(lambda verdict: str(verdict).upper())]
    fields: dict[str, Any] = {}
    comment: Text = ""


@router.get("/projects/{project}/signoffs", response=Page[RequestReport])
def list_signoffs(request: Call, project: str, paging: Query[Paging]) -> HttpResponse:
    """Those that wait, oldest first. Each is listed once, as its oldest open Request."""
    return page_of(waiting_signoffs([project_for(request.auth, project)]), paging, report_rows)


@router.post("/requests/{id}/claim", response=RequestDetails)
def claim(request: Call, id: str) -> HttpResponse:
    """Needs a token that can sign. Claiming again keeps a claim from lapsing."""
    actions.claim(request.auth, request_for(request.auth, id))
    return _details(request, id)


@router.post("/requests/{id}/unclaim", response=RequestDetails)
def unclaim(request: Call, id: str) -> HttpResponse:
    actions.unclaim(request.auth, request_for(request.auth, id))
    return _details(request, id)


@router.post("/requests/{id}/submit", response=RequestDetails)
def submit(request: Call, id: str, body: Submission) -> HttpResponse:
    """Only by the claimant. `fields` must fit the Eval's pass or fail schema."""
    located = request_for(request.auth, id)
    actions.submit(request.auth, located, body.verdict, body.fields, body.comment)
    return _details(request, id)


def _details(request: Call, id: str) -> HttpResponse:
    return answer(detail_request(*request_for(request.auth, id)))
