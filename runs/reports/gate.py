"""Whether a Run's Snapshot is satisfied by the Receipts that exist now."""

from collections.abc import Iterator

from runs.database import batches
from runs.models import Execution, Receipt, Run
from runs.models.receipts import Stub
from runs.options import RunOptions
from runs.reports.requests import awaits_people, requests_of
from runs.reports.runs import run_url
from runs.reports.types import Blocker, Gate, RequestReport
from runs.states import RequestStatus, RunStatus, Verdict, overall
from runs.wording import judge

_JUDGED = (RequestStatus.GREEN, RequestStatus.PROVISIONAL, RequestStatus.RED)


def gate_of(run: Run, requests: list[RequestReport] | None = None) -> Gate:
    if run.failure:
        blocking = [_of_run(run, RunStatus.ERROR, run.failure)]
    else:
        blocking = list(_blockers(run, requests_of(run) if requests is None else requests))
    status = overall(blocker["status"] for blocker in blocking)
    options = RunOptions(**run.options)
    return {
        "run": run.id,
        "snapshot": run.snapshot.digest,
        "selectors": options.chosen,
        "profile": options.profile,
        "status": status,
        "open": run.is_open,
        "pending": run.is_open or (status is RunStatus.YELLOW and _people_are_asked(run, blocking)),
        "blocking": blocking,
    }


def _people_are_asked(run: Run, blocking: list[Blocker]) -> bool:
    """Also for a sign-off that this Run no longer asks for, but another one does."""
    waiting = Execution.objects.waiting_for_people()
    return any(
        waiting.filter(work__in=run.requests.filter(pk__in=batch).values("work")).exists()
        for batch in batches(blocker["request"] for blocker in blocking)
    )


def _blockers(run: Run, requests: list[RequestReport]) -> Iterator[Blocker]:
    newest = Receipt.objects.newest(run.project_id, [request["key"] for request in requests])
    # A result without a Key counts for its own Run alone.
    keyless = [each["receipt"]["id"] for each in requests if each["receipt"] and not each["key"]]
    own = {stub.id: stub for stub in Receipt.objects.stubs("id", keyless)}
    forced_past = dict(run.requests.exclude(forced_past=None).values_list("id", "forced_past"))
    for request in requests:
        key, receipt = request["key"], request["receipt"]
        stub = newest.get(key) if key else own[receipt["id"]] if receipt else None
        if stub and stub.id <= (forced_past.get(request["id"]) or 0):
            stub = None
        if not stub or stub.revocation or stub.verdict != Verdict.GREEN:
            status, reason = _objection(request, stub)
            yield {
                "eval": request["eval"],
                "request": request["id"],
                "status": status,
                "reason": reason,
                "url": request["url"],
            }
    for artifact in run.agenda.unreviewed:
        yield _of_run(run, RunStatus.INCOMPLETE, f"{artifact} has no Evals, parts or basis.")


def _objection(request: RequestReport, stub: Stub | None) -> tuple[RunStatus, str]:
    if stub and not stub.revocation:
        flip = " It contradicts an earlier Receipt." if stub.flip else ""
        return RunStatus.RED, f"RED in {stub.run}, by {judge(request['kind'], stub.author)}.{flip}"
    if awaits_people(request):
        return RunStatus.YELLOW, request["reason"] or "Waiting for a sign-off."
    if request["status"] == RequestStatus.ERROR:
        return RunStatus.ERROR, f"{request['error_code']}: {request['reason']}"
    if request["status"] in _JUDGED:
        cause = "Its Receipt was revoked." if stub else "Its dependencies have not passed yet."
        return RunStatus.INCOMPLETE, cause
    return RunStatus.INCOMPLETE, request["reason"] or f"It is {request['status']}."


def _of_run(run: Run, status: RunStatus, reason: str) -> Blocker:
    return {"eval": None, "request": None, "status": status, "reason": reason, "url": run_url(run)}
