from django.http import HttpResponse
from ninja import Router
from typing_extensions import TypedDict

from runs.api.common import Call, answer
from runs.downloads import transcript_file
from runs.lookups import request_for
from runs.options import Count
from runs.reports.receipts import detail_request, execution_of
from runs.reports.types import RequestDetails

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


@router.get("/requests/{id}/transcript")
def show_transcript(request: Call, id: str, attempt: Count | None = None) -> HttpResponse:
    """A review's events so far, as JSON Lines: of its last attempt, unless another is named."""
    execution = execution_of(*request_for(request.auth, id))
    return transcript_file(id, execution.transcript(attempt) if execution else [])
