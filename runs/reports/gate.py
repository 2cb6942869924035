"""Whether a Run's Snapshot is satisfied by the Receipts that exist now."""

from collections.abc import Iterator, Sequence

from django.db.models import Exists, OuterRef

from runs.models import Execution, Receipt, Run
from runs.models.receipts import Stub
from runs.models.runs import place_of
from runs.options import RunOptions
from runs.reports.requests import awaits_people, requests_at, requests_of
from runs.reports.runs import run_url
from runs.reports.types import Blocker, Gate, RequestReport, Waiver
from runs.reuse import Need, Reuse
from runs.scheduling.machine.gating import culprit_in
from runs.states import RequestStatus, RunStatus, Verdict, overall
from runs.wording import judge

_JUDGED = (RequestStatus.GREEN, RequestStatus.PROVISIONAL, RequestStatus.RED)
_WAITING = (
    RequestStatus.QUEUED,
    RequestStatus.RUNNING,
    RequestStatus.WAIT_DEPENDENCY,
    RequestStatus.BLOCKED,
)
_Standing = tuple[RequestReport, Stub | None]


def gate_of(run: Run, requests: list[RequestReport] | None = None) -> Gate:
    """With `requests`, it speaks only for those."""
    standings: list[_Standing] = []
    if run.failure:
        blocking = [_of_run(run, RunStatus.ERROR, run.failure)]
    else:
        requests = _in_doubt(run) if requests is None else requests
        standings = list(zip(requests, receipts_now(run, requests), strict=True))
        blocking = list(_blockers(run, standings))
    status = overall(blocker["status"] for blocker in blocking)
    options = RunOptions(**run.options)
    return {
        "run": run.id,
        "snapshot": run.snapshot.digest,
        "selectors": options.chosen,
        "profile": options.profile,
        "status": status,
        "open": run.is_open,
        "pending": run.is_open or _may_yet_pass(run, status, blocking),
        "blocking": blocking,
        "waived": _waivers(standings),
    }


def _in_doubt(run: Run) -> list[RequestReport]:
    """Its Requests, but for those that reused a plain GREEN which is still its Key's last word."""
    receipts = Receipt.objects.filter(project_id=run.project_id)
    newer = receipts.filter(key=OuterRef("key"), id__gt=OuterRef("id"))
    reused = Receipt.objects.filter(id__among=[receipt for receipt in run.reused if receipt])
    plain = reused.filter(~Exists(newer), verdict=Verdict.GREEN, waiver=False, revocation=None)
    if not (run.reused_count and (certain := set(plain.values_list("id", flat=True)))):
        return requests_of(run)
    positions = [at for at, receipt in enumerate(run.reused) if receipt not in certain]
    return requests_at(run, positions) if positions else []


def _may_yet_pass(run: Run, status: RunStatus, blocking: list[Blocker]) -> bool:
    if status is RunStatus.GREEN or run.failure:
        return False
    if status is RunStatus.YELLOW and _people_are_asked(run, blocking):
        return True
    return Run.objects.open().filter(repeats=run).exists()


def _people_are_asked(run: Run, blocking: list[Blocker]) -> bool:
    """Also for a sign-off that this Run no longer asks for, but another one does."""
    unmet = run.requests.filter(id__among={each["request"] for each in blocking} - {None})
    elsewhere = Execution.objects.waiting_for_people().filter(work__in=unmet.values("work"))
    return unmet.waiting_for_people().exists() or elsewhere.exists()  # The first is far quicker.


def receipts_now(run: Run, requests: Sequence[RequestReport]) -> list[Stub | None]:
    """For each Request, the newest Receipt that applies to it, which may have been revoked."""
    if not requests:
        return []
    forced_past = dict(run.requests.exclude(forced_past=None).values_list("id", "forced_past"))
    needs = [
        Need(
            each["key"],
            run.agenda.home(place_of(each["id"])[1]),
            each["receipt"]["id"] if each["receipt"] else None,
            forced_past.get(each["id"]),
        )
        for each in requests
    ]
    return Reuse.of(run).newest(needs)


def _blockers(run: Run, standings: Sequence[_Standing]) -> Iterator[Blocker]:
    unmet = [(request, stub) for request, stub in standings if not _passes(stub)]
    passed = {each["eval"] for each, _ in standings} - {each["eval"] for each, _ in unmet}
    for request, stub in unmet:
        status, reason = _objection(request, stub)
        who = _who(run, request, status)
        if not run.is_open and (culprit := culprit_in(reason)) in passed:
            reason = f"It was never tried, since {culprit} passed only later. Run it again."
            who = [run.submitter.username]
        yield {
            "eval": request["eval"],
            "request": request["id"],
            "status": status,
            "reason": reason,
            "who": who,
            "url": request["url"],
        }
    for artifact in run.agenda.unreviewed:
        yield _of_run(run, RunStatus.INCOMPLETE, f"{artifact} has no Evals, parts or basis.")


def _passes(stub: Stub | None) -> bool:
    return bool(stub and not stub.revocation and stub.verdict == Verdict.GREEN)


def _waivers(standings: Sequence[_Standing]) -> list[Waiver]:
    waived = [(each, stub) for each, stub in standings if stub and stub.waiver and _passes(stub)]
    if not waived:
        return []
    receipts = Receipt.objects.filter(id__among=[stub.id for _, stub in waived])
    reasons = dict(receipts.values_list("pk", "comment"))
    return [
        {
            "eval": request["eval"],
            "request": request["id"],
            "receipt": stub.id,
            "author": stub.author,
            "reason": reasons[stub.id],
            "self_approved": stub.self_approved,
        }
        for request, stub in waived
    ]


def _who(run: Run, request: RequestReport, status: RunStatus) -> list[str]:
    if status is RunStatus.YELLOW and request["status"] == RequestStatus.DEFERRED:
        return request["claimed_by"].split(", ") if request["claimed_by"] else request["reviewers"]
    if status is RunStatus.INCOMPLETE and request["status"] in _WAITING:
        return []
    return [run.submitter.username]


def _objection(request: RequestReport, stub: Stub | None) -> tuple[RunStatus, str]:
    if stub and not stub.revocation:
        flip = " It contradicts an earlier Receipt." if stub.flip else ""
        return RunStatus.RED, f"RED in {stub.run}, by {judge(request['kind'], stub.author)}.{flip}"
    if awaits_people(request):
        return RunStatus.YELLOW, request["reason"] or "Waiting for a sign-off."
    if request["status"] == RequestStatus.ERROR:
        return RunStatus.ERROR, f"{request['error_code']}: {request['reason']}"
    if request["status"] in _JUDGED:
        if stub:
            return (
                RunStatus.INCOMPLETE,
                f"Its {'waiver' if stub.waiver else 'Receipt'} was revoked.",
            )
        if request["receipt"]:
            return RunStatus.INCOMPLETE, "Its Receipt does not apply to this Run."
        return RunStatus.INCOMPLETE, "Its dependencies have not passed yet."
    return RunStatus.INCOMPLETE, request["reason"] or f"It is {request['status']}."


def _of_run(run: Run, status: RunStatus, reason: str) -> Blocker:
    return {
        "eval": None,
        "request": None,
        "status": status,
        "reason": reason,
        "who": [run.submitter.username],
        "url": run_url(run),
    }
