from datetime import datetime
from functools import partial
from typing import Annotated, Any

from django.conf import settings
from django.http import HttpResponse
from ninja import Field, Query, Router, Schema
from pydantic import ConfigDict
from typing_extensions import TypedDict

from runs.api.common import (
    LONGEST_WAIT,
    Call,
    Digest,
    Page,
    Paging,
    Text,
    Wait,
    answer,
    page_of,
    raw_body,
)
from runs.iterations.actions import (
    cancel_iteration,
    forecast_iteration,
    import_iteration,
    resume_iteration,
    start_iteration,
)
from runs.iterations.forecasts import Forecast
from runs.iterations.lookups import iteration_for
from runs.iterations.manifests.files import Place
from runs.iterations.models import Iteration, Status
from runs.models import Topic
from runs.projects.access import project_for
from runs.relay import wait_until
from runs.waiting import PROMPT_SECONDS

router = Router()
Path = Annotated[Text, Field(max_length=4096)]


class NewIteration(Schema):
    model_config = ConfigDict(extra="forbid")

    snapshot: Digest
    manifest: Path | None = Field(None, description="Its path. By default, the only one there is.")
    working_dir: Path = Field("", description="The folder that a relative `base_dir` follows.")
    root: Path | None = Field(
        None, description="The absolute path of the Snapshot's root, if the manifest has any."
    )
    force: bool = Field(False, description="Sample every live cell afresh.")

    @property
    def place(self) -> Place:
        return Place(self.manifest or "", self.working_dir, self.root)


class IterationReport(TypedDict):
    iteration: str
    project: str
    title: str
    status: Status
    error: str | None
    url: str
    snapshot: str | None
    submitter: str
    live: bool
    resumes: str | None
    total: int
    done: int
    revision: int
    headline: str | None
    rankings: list[dict[str, Any]]
    created_at: datetime
    ended_at: datetime | None


def report_iteration(iteration: Iteration) -> IterationReport:
    return {
        "iteration": iteration.id,
        "project": iteration.project.name,
        "title": iteration.title,
        "status": Status(iteration.status),
        "error": iteration.error or None,
        "url": settings.PUBLIC_URL + iteration.get_absolute_url(),
        "snapshot": iteration.snapshot.digest if iteration.snapshot else None,
        "submitter": iteration.submitter.username,
        "live": iteration.live,
        "resumes": iteration.resumes_id,
        "total": iteration.total,
        "done": iteration.done,
        "revision": iteration.revision,
        "headline": iteration.headline or None,
        "rankings": iteration.rankings,
        "created_at": iteration.created_at,
        "ended_at": iteration.ended_at,
    }


@router.post("/projects/{project}/iterations", response=IterationReport)
def start(request: Call, project: str, body: NewIteration) -> HttpResponse:
    """Run a manifest of a Snapshot. All that is wrong with it is refused before anything runs."""
    found = project_for(request.auth, project)
    iteration = start_iteration(request.auth, found, body.snapshot, body.place, force=body.force)
    return answer(report_iteration(iteration))


@router.post("/projects/{project}/iterations/forecast", response=Forecast)
def forecast(request: Call, project: str, body: NewIteration) -> HttpResponse:
    """What starting it would reuse, play and cost. No model is called."""
    found = project_for(request.auth, project)
    return answer(
        forecast_iteration(request.auth, found, body.snapshot, body.place, force=body.force)
    )


@router.get("/projects/{project}/iterations", response=Page[IterationReport])
def list_iterations(
    request: Call, project: str, paging: Query[Paging], status: Status | None = None
) -> HttpResponse:
    """Newest first."""
    iterations = project_for(request.auth, project).iterations.light()
    iterations = iterations.filter(status=status) if status else iterations
    related = iterations.select_related("snapshot", "submitter")
    return page_of(related, paging, partial(map, report_iteration))


@router.post(
    "/projects/{project}/iterations/import",
    response=IterationReport,
    openapi_extra=raw_body("The summary.json of an Iteration that ran elsewhere."),
)
def import_summary(request: Call, project: str) -> HttpResponse:
    """It can be shown, shared, pinned and diffed, but has no transcripts."""
    found = project_for(request.auth, project)
    imported = import_iteration(request.auth, found, "summary.json", request.body)
    return answer(report_iteration(imported))


@router.get("/iterations/{iteration}", response=IterationReport)
def show_iteration(
    request: Call, iteration: str, wait: Wait = 0, after: int | None = None
) -> HttpResponse:
    """With `wait`, the answer comes when it ends, or when its `revision` has passed `after`."""
    found = iteration_for(request.auth, iteration)
    if wait:
        _await_news(found, after, min(wait, LONGEST_WAIT))
        found = iteration_for(request.auth, iteration)
    return answer(report_iteration(found))


@router.post("/iterations/{iteration}/cancel", response=IterationReport)
def cancel(request: Call, iteration: str) -> HttpResponse:
    """The cells that are left are skipped. Cancelling one that has ended does nothing."""
    cancel_iteration(request.auth, iteration_for(request.auth, iteration))
    return answer(report_iteration(iteration_for(request.auth, iteration)))


@router.post("/iterations/{iteration}/resume", response=IterationReport)
def resume(request: Call, iteration: str) -> HttpResponse:
    """Start a new Iteration that pays only for what this live one left unjudged."""
    resumed = resume_iteration(request.auth, iteration_for(request.auth, iteration))
    return answer(report_iteration(resumed))


def _await_news(iteration: Iteration, after: int | None, seconds: float) -> None:
    quiet = Iteration.objects.running().filter(pk=iteration.pk)
    quiet = quiet if after is None else quiet.filter(revision__lte=after)
    topic = Topic.of_iteration(iteration.pk)
    wait_until(topic, lambda: not quiet.exists(), seconds, PROMPT_SECONDS)
