from typing import Annotated, Any, Literal

from django.http import HttpResponse
from ninja import Field, Query, Router, Schema
from pydantic import BeforeValidator, ConfigDict
from typing_extensions import TypedDict

from reviews import actions, drafts, rows
from reviews.answers import Answer, Comment
from reviews.models import Draft
from reviews.queue import Queue, claim_next, waiting_signoffs
from reviews.reports import DraftReport, ReviewReport, report_draft, report_review
from reviews.review import Review
from reviews.waitlist import Filters
from runs.api.common import Call, Page, Paging, Text, answer, page_of
from runs.errors import Refusal
from runs.lookups import request_for
from runs.projects.access import Actor, project_for
from runs.reports.receipts import detail_request
from runs.reports.requests import report_rows
from runs.reports.types import RequestDetails, RequestReport
from runs.states import Verdict

router = Router(tags=["Sign-offs"])


class Body(Schema):
    model_config = ConfigDict(extra="forbid")


class Judged(Body):
    verdict: Annotated[Verdict, BeforeValidator(lambda verdict: str(verdict).upper())]
    fields: dict[str, Any] = {}
    comment: Text = ""


class Submission(Judged):
    comments: list[Comment] = []


class FileAnswer(Judged):
    request: Text


class ReviewSubmission(Body):
    answers: list[FileAnswer]
    comments: list[Comment] = []


class DraftEdit(Body):
    values: dict[str, Any] = {}
    comments: list[Comment] = []
    viewed: dict[str, str] = Field({}, description="By path, the digest of the file.")


class Narrowing(Schema):
    project: Text = ""
    submitter: Text = ""
    q: Text = Field("", max_length=200, description="Words of an Eval, title, Lane or submitter.")

    def filters(self, actor: Actor) -> Filters:
        if self.project:
            project_for(actor, self.project)  # A misspelt name must not read as an empty queue.
        return Filters(self.project, self.submitter, self.q)


class Next(TypedDict):
    review: ReviewReport | None


@router.get("/projects/{project}/signoffs", response=Page[RequestReport])
def list_signoffs(request: Call, project: str, paging: Query[Paging]) -> HttpResponse:
    """Those that wait, oldest first. Each is listed once, as its oldest open Request."""
    return page_of(waiting_signoffs([project_for(request.auth, project)]), paging, report_rows)


@router.get("/queue", response=Page[rows.QueueRow])
def list_queue(
    request: Call,
    narrowing: Query[Narrowing],
    paging: Query[Paging],
    section: Literal["todo", "mine", "taken", "elsewhere"] | None = None,
) -> HttpResponse:
    """The reviews that wait in all your Projects, oldest first. An `each` is one review."""
    queue = Queue.of(request.auth, narrowing.filters(request.auth))
    entries = getattr(queue, section or "entries")
    shown = entries[paging.offset : paging.offset + paging.limit]
    return answer({"items": rows.describe(queue.waitlist, shown), "count": len(entries)})


@router.get("/queue/done", response=Page[rows.DoneRow])
def list_done(request: Call, narrowing: Query[Narrowing], paging: Query[Paging]) -> HttpResponse:
    """Recent submits, newest first."""
    submits = rows.done(request.auth, narrowing.filters(request.auth))
    shown = submits[paging.offset : paging.offset + paging.limit]
    return answer({"items": rows.describe_done(shown), "count": submits.count()})


@router.post("/queue/next", response=Next)
def review_next(request: Call, narrowing: Query[Narrowing]) -> HttpResponse:
    """Claim the oldest review that you could answer. `review` is null if none is free."""
    claimed = claim_next(request.auth, narrowing.filters(request.auth))
    return answer({"review": report_review(_review(request, claimed)) if claimed else None})


@router.post("/requests/{id}/claim", response=RequestDetails)
def claim(request: Call, id: str) -> HttpResponse:
    """Of its whole review. Needs a token that can sign. Claiming again puts off the lapse."""
    actions.claim(request.auth, request_for(request.auth, id))
    return _details(request, id)


@router.post("/requests/{id}/unclaim", response=RequestDetails)
def unclaim(request: Call, id: str, claimant: Text | None = None) -> HttpResponse:
    """Your own claim, or for a maintainer another's. In a quorum, name that `claimant`."""
    actions.unclaim(request.auth, request_for(request.auth, id), claimant)
    return _details(request, id)


@router.post("/requests/{id}/submit", response=RequestDetails)
def submit(request: Call, id: str, body: Submission) -> HttpResponse:
    """Only by a claimant. `fields` must fit the Eval's pass or fail schema. Safe to repeat."""
    located = request_for(request.auth, id)
    actions.submit(request.auth, located, body.verdict, body.fields, body.comment, body.comments)
    return _details(request, id)


@router.post("/requests/{id}/retract", response=RequestDetails)
def retract(request: Call, id: str) -> HttpResponse:
    """Take back your approval of a review that still waits for others."""
    actions.retract(request.auth, request_for(request.auth, id))
    return _details(request, id)


@router.get("/requests/{id}/review", response=ReviewReport)
def show_review(request: Call, id: str) -> HttpResponse:
    return answer(report_review(_review(request, id)))


@router.post("/requests/{id}/review", response=ReviewReport)
def submit_review(request: Call, id: str, body: ReviewSubmission) -> HttpResponse:
    """A verdict for each of several files, all or none. Those left out go on waiting."""
    located = request_for(request.auth, id)
    answers = {a.request: Answer(a.verdict, a.fields, a.comment) for a in body.answers}
    if len(answers) < len(body.answers):
        raise Refusal("answers: a Request is named twice.")
    actions.submit_review(request.auth, located, answers, body.comments)
    return show_review(request, id)


@router.get("/requests/{id}/draft", response=DraftReport)
def show_draft(request: Call, id: str) -> HttpResponse:
    """Your own. It is empty if you have saved none."""
    return answer(report_draft(_review(request, id).draft))


@router.patch("/requests/{id}/draft", response=DraftReport)
def edit_draft(request: Call, id: str, body: DraftEdit) -> HttpResponse:
    """Replaces the parts that are given. It needs no claim."""

    def change(draft: Draft) -> None:
        for part, value in body.model_dump(include=body.model_fields_set).items():
            setattr(draft, part, value)

    draft = drafts.edit_draft(request.auth, request_for(request.auth, id), change)
    return answer(report_draft(draft))


@router.delete("/requests/{id}/draft", response=DraftReport)
def discard_draft(request: Call, id: str) -> HttpResponse:
    drafts.discard_draft(request.auth, request_for(request.auth, id))
    return show_draft(request, id)


def _review(request: Call, id: str) -> Review:
    return Review(request.auth, request_for(request.auth, id))


def _details(request: Call, id: str) -> HttpResponse:
    return answer(detail_request(*request_for(request.auth, id)))
