from django.http import HttpResponse
from ninja import Router
from typing_extensions import TypedDict

from runs.actions.repeats import retry
from runs.actions.waivers import waive
from runs.api.common import Call, answer, answers_with
from runs.api.receipts import Grounds
from runs.downloads import transcript_file
from runs.lookups import request_for
from runs.options import Count
from runs.reports.receipts import detail_request, execution_of, report_receipt
from runs.reports.runs import report_run
from runs.reports.types import ReceiptReport, RequestDetails, RunReport

router = Router(tags=["Requests"])


class Output(TypedDict):
    request: str
    execution: str | None
    log: str


@router.get("/requests/{id}", response=RequestDetails)
def show_request(request: Call, id: str) -> HttpResponse:
    return answer(detail_request(*request_for(request.auth, id)))


@router.get("/requests/{id}/logs", response=Output)
def show_logs(request: Call, id: str) -> Output:
    """What its command has printed so far. A reused result has the log of the Run that made it."""
    execution = execution_of(*request_for(request.auth, id))
    if execution is None:
        return {"request": id, "execution": None, "log": ""}
    return {"request": id, "execution": execution.pk, "log": execution.log()}


@router.get("/requests/{id}/transcript", openapi_extra=answers_with("application/x-ndjson"))
def show_transcript(request: Call, id: str, attempt: Count | None = None) -> HttpResponse:
    """A review's events so far, as JSON Lines: of its last attempt, unless another is named."""
    execution = execution_of(*request_for(request.auth, id))
    return transcript_file(id, execution.transcript(attempt) if execution else [])


@router.post("/requests/{id}/retry", response=RunReport)
def retry_red(request: Call, id: str) -> HttpResponse:
    """Repeat its Run with a new try at this command's RED. Returns the new Run."""
    return answer(report_run(retry(request.auth, request_for(request.auth, id))))


@router.post("/requests/{id}/waive", response=ReceiptReport)
def waive_failure(request: Call, id: str, body: Grounds) -> HttpResponse:
    """For maintainers, with a token that can sign. Returns the waiver, which is a Receipt."""
    return answer(report_receipt(waive(request.auth, request_for(request.auth, id), body.reason)))
