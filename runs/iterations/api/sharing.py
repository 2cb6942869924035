from datetime import datetime
from functools import partial

from django.http import HttpResponse
from ninja import Field, Query, Router, Schema
from pydantic import ConfigDict
from typing_extensions import TypedDict

from runs.api.common import Call, Page, Paging, answer, page_of
from runs.iterations.api.iterations import IterationReport, report_iteration
from runs.iterations.lookups import baseline_of, iteration_for, share_in
from runs.iterations.models import Share
from runs.iterations.sharing import (
    SHARE_DAYS,
    pin_baseline,
    revoke_share,
    share_iteration,
    unpin_baseline,
)
from runs.projects.access import project_for

router = Router()


class NewShare(Schema):
    model_config = ConfigDict(extra="forbid")

    days: int = Field(SHARE_DAYS, strict=True, description="Until it expires.")


class ShareReport(TypedDict):
    id: int
    created_by: str
    created_at: datetime
    expires_at: datetime
    revoked_at: datetime | None


class ShareLink(ShareReport):
    url: str


@router.get("/projects/{project}/baseline", response=IterationReport)
def show_baseline(request: Call, project: str) -> HttpResponse:
    """The pinned Iteration. Without one, the answer is 404 `no_baseline`."""
    return answer(report_iteration(baseline_of(project_for(request.auth, project))))


@router.post("/iterations/{iteration}/pin", response=IterationReport)
def pin(request: Call, iteration: str) -> HttpResponse:
    """For maintainers. It becomes its Project's baseline, in place of any other."""
    found = iteration_for(request.auth, iteration)
    pin_baseline(request.auth, found)
    return answer(report_iteration(found))


@router.delete("/projects/{project}/baseline", response={204: None})
def unpin(request: Call, project: str) -> HttpResponse:
    """For maintainers."""
    unpin_baseline(request.auth, project_for(request.auth, project))
    return HttpResponse(status=204)


@router.post("/iterations/{iteration}/shares", response=ShareLink)
def share(request: Call, iteration: str, body: NewShare) -> HttpResponse:
    """A link that shows this report without an account. Its `url` is told only here."""
    shared = share_iteration(request.auth, iteration_for(request.auth, iteration), body.days)
    return answer({**_report_share(shared.share), "url": shared.url})


@router.get("/iterations/{iteration}/shares", response=Page[ShareReport])
def list_shares(request: Call, iteration: str, paging: Query[Paging]) -> HttpResponse:
    """Newest first, expired and revoked ones included."""
    shares = iteration_for(request.auth, iteration).shares.select_related("created_by")
    return page_of(shares, paging, partial(map, _report_share))


@router.delete("/iterations/{iteration}/shares/{share}", response=ShareReport)
def revoke_link(request: Call, iteration: str, share: int) -> HttpResponse:
    found = iteration_for(request.auth, iteration)
    revoke_share(request.auth, share_in(found, share))
    return answer(_report_share(share_in(found, share)))


def _report_share(share: Share) -> ShareReport:
    return {
        "id": share.pk,
        "created_by": share.created_by.username,
        "created_at": share.created_at,
        "expires_at": share.expires_at,
        "revoked_at": share.revoked_at,
    }
