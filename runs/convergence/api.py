from functools import partial
from typing import Any

from django.http import HttpResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase
from ninja import Field, Header, Query, Router
from pydantic import BaseModel, ConfigDict

from runs.api.common import LONGEST_WAIT, Call, Page, Paging, Wait, answer, answers_with, page_of
from runs.api.receipts import Grounds
from runs.convergence import actions
from runs.convergence.downloads import call_transcript_file, sarif_file
from runs.convergence.following import await_change, events_of, stream_of
from runs.convergence.lookups import RELATIONS, convergence_for
from runs.convergence.models import Status
from runs.convergence.reports import report_of, summary_of
from runs.convergence.rules.settings import Settings
from runs.convergence.types import ConvergenceReport, ConvergenceSummary
from runs.options import Count
from runs.projects.access import project_for

router = Router(tags=["Convergences"])
EVENT_STREAM = "text/event-stream"
LAST_EVENT_ID: Any = Header(0, alias="Last-Event-ID")  # type: ignore[type-arg]


def _setting(kind: Any, name: str) -> Any:
    """Described here, but checked by `read_settings`, which names every problem at once."""
    return Field(Settings().as_json()[name], json_schema_extra={"type": kind})


class NewConvergence(BaseModel):
    """Models are written PROVIDER/MODEL."""

    model_config = ConfigDict(extra="allow")

    items: list[Any] = Field(description='Any JSON values. {"path", "content"} is a file.')
    model: Any = _setting(["string", "null"], "model")
    producer_models: Any = _setting("array", "producer_models")
    adversary_models: Any = _setting("array", "adversary_models")
    adversarial: Any = _setting("boolean", "adversarial")
    vote_threshold: Any = _setting(["number", "string"], "vote_threshold")
    max_rounds: Any = _setting("integer", "max_rounds")
    producers_per_item: Any = _setting("integer", "producers_per_item")
    adversaries_per_finding: Any = _setting("integer", "adversaries_per_finding")
    producer_prompt: Any = _setting("string", "producer_prompt")
    adversary_prompt: Any = _setting("string", "adversary_prompt")
    max_calls: Any = _setting("integer", "max_calls")
    max_cost_usd: Any = _setting(["number", "null"], "max_cost_usd")


@router.post("/projects/{project}/convergences", response=ConvergenceReport)
def start_convergence(request: Call, project: str, body: NewConvergence) -> HttpResponse:
    """Have a panel raise Findings on some items, and vote on them."""
    found, settings = project_for(request.auth, project), body.model_dump(exclude={"items"})
    return answer(report_of(actions.start_convergence(request.auth, found, body.items, settings)))


@router.get("/projects/{project}/convergences", response=Page[ConvergenceSummary])
def list_convergences(
    request: Call,
    project: str,
    paging: Query[Paging],
    status: Status | None = None,
    eval: str | None = None,
) -> HttpResponse:
    """Newest first."""
    found = project_for(request.auth, project).convergences.light().select_related(*RELATIONS)
    found = found.filter(status=status) if status else found
    found = found.filter(eval=eval) if eval else found
    return page_of(found, paging, partial(map, summary_of))


@router.get("/convergences/{id}", response=ConvergenceReport)
def show_convergence(
    request: Call, id: str, wait: Wait = 0, after: Count | None = None
) -> HttpResponse:
    """With `wait`, the answer comes when it ends or, with `after`, passes that `revision`."""
    if wait:
        await_change(convergence_for(request.auth, id), after, min(wait, LONGEST_WAIT))
    return answer(report_of(convergence_for(request.auth, id)))


@router.get(
    "/convergences/{id}/events", response={204: None}, openapi_extra=answers_with(EVENT_STREAM)
)
def follow_convergence(request: Call, id: str, seen: int = LAST_EVENT_ID) -> HttpResponseBase:
    """Server-sent events, from the first: `started`, a `round` for each, and `done`."""
    convergence = convergence_for(request.auth, id)
    if convergence.is_open:
        unbuffered = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
        return StreamingHttpResponse(stream_of(id, seen), EVENT_STREAM, headers=unbuffered)
    unseen = [event for number, event in events_of(convergence) if number > seen]
    # 204 tells an EventSource not to come back.
    return HttpResponse(unseen, EVENT_STREAM, 200 if unseen else 204)


@router.get("/convergences/{id}/sarif", openapi_extra=answers_with("application/sarif+json"))
def export_sarif(request: Call, id: str) -> HttpResponse:
    """Its survivors, as SARIF 2.1.0."""
    return sarif_file(convergence_for(request.auth, id))


@router.get(
    "/convergences/{id}/calls/{number}/transcript",
    openapi_extra=answers_with("application/x-ndjson"),
)
def show_call(request: Call, id: str, number: Count) -> HttpResponse:
    """One finished call's events, as JSON Lines."""
    return call_transcript_file(convergence_for(request.auth, id), number)


@router.post("/convergences/{id}/cancel", response=ConvergenceReport)
def cancel_convergence(request: Call, id: str) -> HttpResponse:
    """Cancelling one that has ended does nothing. An Eval's is cancelled with its Run."""
    actions.cancel_convergence(request.auth, convergence_for(request.auth, id))
    return answer(report_of(convergence_for(request.auth, id)))


@router.post("/convergences/{id}/findings/{finding}/dismiss", response=ConvergenceReport)
def dismiss_finding(request: Call, id: str, finding: str, body: Grounds) -> HttpResponse:
    """For maintainers. A RED that is left without a cause is revoked."""
    actions.dismiss_finding(request.auth, convergence_for(request.auth, id), finding, body.reason)
    return answer(report_of(convergence_for(request.auth, id)))


@router.post("/convergences/{id}/findings/{finding}/restore", response=ConvergenceReport)
def restore_finding(request: Call, id: str, finding: str) -> HttpResponse:
    """For maintainers: undo a dismissal. Each GREEN that rested on it is revoked."""
    actions.undo_dismissal(request.auth, convergence_for(request.auth, id), finding)
    return answer(report_of(convergence_for(request.auth, id)))
