from functools import partial

from django.http import HttpResponse
from ninja import Query, Router

from runs.actions.repeats import run_again
from runs.actions.runs import cancel_run, submit_run
from runs.actions.status import status_of
from runs.api.common import LONGEST_WAIT, Call, Digest, Page, Paging, Wait, answer, page_of
from runs.lookups import run_for
from runs.options import RunOptions, Selection
from runs.projects.access import project_for
from runs.reports.gate import gate_of
from runs.reports.runs import SUMMARY_RELATIONS, report_progress, report_run, summarize_run
from runs.reports.types import Forecast, Gate, Progress, RunReport, RunSummary
from runs.states import RunStatus
from runs.waiting import await_end, await_gate, await_progress

router = Router(tags=["Runs"])


class NewRun(RunOptions):
    snapshot: Digest


class StatusQuestion(Selection):
    snapshot: Digest


@router.post("/projects/{project}/runs", response=RunReport)
def start_run(request: Call, project: str, body: NewRun) -> HttpResponse:
    """Verify a Snapshot. With no selector, every Eval is selected."""
    options = RunOptions(**body.model_dump(exclude={"snapshot"}))
    submitted = submit_run(request.auth, project_for(request.auth, project), body.snapshot, options)
    return answer(report_run(*submitted))


@router.get("/projects/{project}/runs", response=Page[RunSummary])
def list_runs(
    request: Call,
    project: str,
    paging: Query[Paging],
    status: RunStatus | None = None,
    lane: str | None = None,
) -> HttpResponse:
    """Newest first."""
    runs = project_for(request.auth, project).runs.select_related(*SUMMARY_RELATIONS)
    runs = runs.filter(status=status) if status else runs
    runs = runs.filter(lane__name=lane) if lane else runs
    return page_of(runs.defer("reused"), paging, partial(map, summarize_run))


@router.post("/projects/{project}/status", response=Forecast)
def show_status(request: Call, project: str, body: StatusQuestion) -> HttpResponse:
    """What a Run would reuse, execute, wait for or block, and why. Only scripts are run."""
    selection = Selection(**body.model_dump(exclude={"snapshot"}))
    found = project_for(request.auth, project)
    return answer(status_of(request.auth, found, body.snapshot, selection))


@router.get("/runs/{run}", response=RunReport)
def show_run(request: Call, run: str, wait: Wait = 0) -> HttpResponse:
    """With `wait`, the answer comes when the Run ends or the time is up."""
    if wait:
        await_end(run_for(request.auth, run), min(wait, LONGEST_WAIT))
    return answer(report_run(run_for(request.auth, run)))


@router.get("/runs/{run}/progress", response=Progress)
def show_progress(request: Call, run: str, after: int = 0, wait: Wait = 0) -> HttpResponse:
    """The Requests that changed after the `revision` of an earlier answer.

    A PROVISIONAL Request shows as GREEN here: only the whole Run tells them apart.
    """
    if wait:
        await_progress(run_for(request.auth, run), after, min(wait, LONGEST_WAIT))
    return answer(report_progress(run_for(request.auth, run), after))


@router.get("/runs/{run}/gate", response=Gate)
def show_gate(request: Call, run: str, wait: Wait = 0) -> HttpResponse:
    """With `wait`, the answer is held back while the Gate is `pending`."""
    if wait:
        await_gate(run_for(request.auth, run), min(wait, LONGEST_WAIT))
    return answer(gate_of(run_for(request.auth, run)))


@router.post("/runs/{run}/again", response=RunReport)
def again(request: Call, run: str) -> HttpResponse:
    """A new Run of the same Snapshot, with the same options and trust, and without `force`."""
    return answer(report_run(run_again(request.auth, run_for(request.auth, run))))


@router.post("/runs/{run}/cancel", response=RunReport)
def cancel(request: Call, run: str) -> HttpResponse:
    """Cancelling a Run that has ended does nothing."""
    cancel_run(request.auth, run_for(request.auth, run))
    return answer(report_run(run_for(request.auth, run)))
