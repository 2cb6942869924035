"""Requests as users see them: rows and reused results alike, with what is derived from others."""

from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cache
from typing import Any, cast

from django.conf import settings
from django.db.models import Case, Q, QuerySet, When

from runs.models import Receipt, Request, Run
from runs.models.receipts import Stub
from runs.models.requests import CRITERIA_TEXT, policy_in
from runs.models.runs import REQUEST_PAGES
from runs.models.signoffs import claimants_of
from runs.reports.obstacles import Obstacles
from runs.reports.types import Provenance, RequestReport
from runs.reports.upstream import behind
from runs.states import ErrorCode, ExecutionState, Kind, RequestStatus, Verdict

Status = RequestStatus
MEMBERS = "@members"
_UNDER_WAY = (Status.QUEUED, Status.RUNNING)
_OWN = "id", "run", "position", "eval", "title", "kind", "key", "selected"
_NEEDS = "mutex", "provider", "runs_on"
_STATE = "status", "reason", "error_code", "execution", "revision"
_EXECUTION = "origin", "state", "message", "exit_code", "started_at", "duration_ms"
_COLUMNS = (
    *_OWN,
    *_NEEDS,
    *_STATE,
    *(f"execution__{c}" for c in _EXECUTION),
)
_POLICY = Case(When(status=Status.DEFERRED, then=CRITERIA_TEXT))


def request_url(request_id: str) -> str:
    return f"{settings.PUBLIC_URL}/{REQUEST_PAGES}/{request_id}"


def provenance(stub: Stub) -> Provenance:
    return {
        "id": stub.id,
        "run": stub.run,
        "author": stub.author,
        "flip": stub.flip,
        "revoked": bool(stub.revocation),
        "waiver": stub.waiver,
        "self_approved": stub.self_approved,
    }


def awaits_people(request: RequestReport) -> bool:
    """A sign-off that is waiting, or that this Run was content to leave unanswered."""
    return (
        request["status"] == Status.DEFERRED
        or request["error_code"] == ErrorCode.SUPERSEDED
        or (request["status"] == Status.UNREVIEWED and request["selected"])
    )


def requests_of(run: Run, known: Iterable[Stub] = ()) -> list[RequestReport]:
    """All of a Run's Requests, in its agenda's order. `known` saves looking Receipts up again."""
    stubs = {stub.id: stub for stub in known}
    wanted = [receipt for receipt in run.reused if receipt and receipt not in stubs]
    stubs |= {stub.id: stub for stub in Receipt.objects.stubs("id", wanted)}
    rows = dict(_report_rows(run.requests.all(), lambda _: run))
    reused, urls = run.reused or [0] * run.eval_count, request_url("")
    requests = [
        rows.get(position) or _rowless(run, position, entry, stubs.get(receipt), urls)
        for position, (entry, receipt) in enumerate(zip(run.agenda.evals, reused, strict=True))
    ]
    if rows:
        _explain_dependents(run, dict(enumerate(requests)))
    return requests


def requests_at(run: Run, positions: Collection[int]) -> list[RequestReport]:
    """As in `requests_of`, at the cost of just these and of the Requests that others wait for."""
    reused, evals = run.reused or [0] * run.eval_count, run.agenda.evals
    stubs = {
        each.id: each
        for each in Receipt.objects.stubs("id", {reused[at] for at in positions} - {0})
    }
    rows = Request.objects.filter(
        id__among=[run.request_id(at) for at in positions if not reused[at]]
    )
    requests, urls = dict(_report_rows(rows, lambda _: run)), request_url("")
    for at in set(positions) - requests.keys():
        requests[at] = _rowless(run, at, evals[at], stubs.get(reused[at]), urls)
    present = {each["status"] for each in requests.values()}
    if 0 in reused:
        causes = Q(kind=Kind.HUMAN) if Status.GREEN in present else Q(pk__in=[])
        if Status.WAIT_DEPENDENCY in present:
            causes |= Q(status__in=_UNDER_WAY)
        others = run.requests.filter(causes).exclude(status__in=list(Verdict))
        _explain_dependents(run, dict(_report_rows(others, lambda _: run)) | requests)
    return [requests[at] for at in positions]


def report_rows(rows: QuerySet[Request]) -> list[RequestReport]:
    """Some Requests on their own. Only a whole Run's report knows which are PROVISIONAL."""
    run_of = cache(lambda run_id: Run.objects.defer("reused").get(pk=run_id))
    return [report for _, report in _report_rows(rows, run_of)]


def _rowless(
    run: Run, position: int, entry: list[Any], stub: Stub | None, urls: str
) -> RequestReport:
    """Reused from the start or, without a Receipt, in a Run that has not been prepared."""
    request_id = run.request_id(position)
    if stub:
        # Left as text: an enum takes longer to write as JSON than all the other fields.
        status, reason, code = cast("RequestStatus", stub.verdict), "", None
    elif run.is_open:
        status, reason, code = Status.QUEUED, "Waiting for fingerprint scripts.", None
    else:
        code = ErrorCode.CANCELLED if run.cancelled_by_id else ErrorCode.PREPARATION_FAILED
        status, reason = Status.ERROR, "The Run ended before its Keys were known."
    return {
        "id": request_id,
        "run": run.id,
        "eval": entry[0],
        "title": entry[1],
        "kind": entry[2],
        "status": status,
        "reason": reason,
        "selected": True,
        "key": stub.key if stub else None,
        "execution": stub.execution if stub else None,
        "reused": bool(stub),
        "receipt": provenance(stub) if stub else None,
        "error_code": code,
        "exit_code": None,
        "started_at": None,
        "duration_ms": None,
        "claimed_by": None,
        "reviewers": [],
        "url": urls + request_id,
    }


def _report_rows(
    requests: QuerySet[Request], run_of: Callable[[str], Run]
) -> list[tuple[int, RequestReport]]:
    rows = list(requests.values(*_COLUMNS, policy=_POLICY))
    judged = {row["execution"] for row in rows if row["execution__state"] == ExecutionState.JUDGED}
    stubs = {stub.execution: stub for stub in Receipt.objects.stubs("execution", judged)}
    obstacles = cache(lambda run_id: Obstacles(run_of(run_id)))
    claimants = claimants_of({row["execution"] for row in rows if row["policy"]})
    reports, urls = [], request_url("")
    for row in rows:
        report = _report(row, stubs.get(row["execution"]), urls)
        if report["status"] is Status.QUEUED:
            report["reason"] = obstacles(row["run"]).describe(row)
        elif report["status"] is Status.DEFERRED:
            report["claimed_by"] = ", ".join(claimants.get(row["execution"], ())) or None
            report["reviewers"] = list(policy_in(row["policy"]).reviewers) or [MEMBERS]
        reports.append((row["position"], report))
    return reports


def _report(row: Mapping[str, Any], stub: Stub | None, urls: str) -> RequestReport:
    status = Status(row["status"])
    if status is Status.DEFERRED and stub:
        status = Status(stub.verdict)  # The scheduler has yet to hear of it.
    judged = status in (Status.GREEN, Status.RED)
    reused = judged and row["execution__origin"] != row["id"]
    return {
        "id": row["id"],
        "run": row["run"],
        "eval": row["eval"],
        "title": row["title"],
        "kind": row["kind"],
        "status": status,
        "reason": row["execution__message"] if status is Status.RUNNING else row["reason"],
        "selected": row["selected"],
        "key": row["key"] or None,
        "execution": row["execution"],
        "reused": reused,
        "receipt": provenance(stub) if stub and judged else None,
        "error_code": row["error_code"] or None,
        "exit_code": row["execution__exit_code"],
        "started_at": None if reused else row["execution__started_at"],
        "duration_ms": row["execution__duration_ms"],
        "claimed_by": None,
        "reviewers": [],
        "url": urls + row["id"],
    }


def _explain_dependents(run: Run, requests: Mapping[int, RequestReport]) -> None:
    def behind_those(chosen: Callable[[RequestReport], bool]) -> dict[int, int]:
        return behind(run.agenda.gates, [at for at, each in requests.items() if chosen(each)])

    signoffs = behind_those(awaits_people)
    work = behind_those(lambda each: each["status"] in _UNDER_WAY)
    for position, request in requests.items():
        if request["status"] == Status.GREEN and position in signoffs:
            request["status"] = Status.PROVISIONAL
            request["reason"] = (
                f"It passed, and {requests[signoffs[position]]['eval']} is unsigned."
            )
        elif request["status"] == Status.WAIT_DEPENDENCY and position in work:
            request["reason"] = (
                request["reason"] or f"Waiting for {requests[work[position]]['eval']}."
            )
