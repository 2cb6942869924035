"""A Run's page."""

from collections import Counter

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from runs.actions.runs import cancel_run, may_cancel
from runs.lookups import run_for
from runs.projects.access import Actor
from runs.reports.gate import gate_of
from runs.reports.money import spent_and_saved
from runs.reports.requests import requests_of
from runs.reports.runs import summarize_run
from runs.states import RunStatus
from runs.views.common import action, page, paginate
from runs.views.standings import URGENCY, standings

MOST_BLOCKERS = 5
_WORST_FIRST = (RunStatus.RED, RunStatus.ERROR, RunStatus.INCOMPLETE, RunStatus.YELLOW)


@page
def show_run(request: HttpRequest, actor: Actor, run_id: str) -> HttpResponse:
    run = run_for(actor, run_id)
    requests = requests_of(run)
    gate = gate_of(run, requests)
    ranked = standings(requests, gate)
    counts = Counter(each.group for each in ranked)
    status = request.GET.get("status") if request.GET.get("status") in URGENCY else None
    sought = request.GET.get("q", "").strip()
    shown = [
        each
        for each in ranked
        if status in (None, each.group)
        and sought.casefold() in f"{each.report['eval']} {each.report['title']}".casefold()
    ]
    # Otherwise the first rows say the same, and only causes without a Request need telling.
    gate_differs = not run.is_open and gate["status"] != run.status
    blockers = [each for each in gate["blocking"] if gate_differs or not each["request"]]
    blockers.sort(key=lambda each: _WORST_FIRST.index(each["status"]))
    spent, saved = spent_and_saved(run)
    context = {
        "project": run.project,
        "run": run,
        "idle_until": summarize_run(run)["idle_until"],
        "status_now": gate["status"] if gate_differs else run.status,
        "gate_differs": gate_differs,
        "blockers": blockers[:MOST_BLOCKERS],
        "more_blockers": len(blockers[MOST_BLOCKERS:]),
        "counts": [(each, counts[each]) for each in URGENCY if counts[each] or each == status],
        "reused_count": sum(each["reused"] for each in requests),
        "spent": spent,
        "saved": saved,
        "status": status,
        "sought": sought,
        "standings": paginate(request, shown),
        "may_cancel": run.is_open and may_cancel(actor, run),
    }
    return render(request, "runs/run.html", context)


@action
def cancel(request: HttpRequest, actor: Actor, run_id: str) -> HttpResponse:
    run = run_for(actor, run_id)
    cancel_run(actor, run)
    return redirect(run)
