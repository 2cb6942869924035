"""A Run's page."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from django.db.models import F
from django.db.models.functions import Right
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from runs.actions.repeats import run_again
from runs.actions.runs import cancel_run, may_cancel
from runs.forge.reports import candidate_of
from runs.live.listeners import Onlooker
from runs.live.painters import Viewpoints, draw, paints
from runs.lookups import run_for
from runs.models import Log, Receipt, Run
from runs.projects.access import Actor
from runs.projects.models import Role, User
from runs.reports.gate import gate_of
from runs.reports.money import spent_and_saved
from runs.reports.requests import requests_of
from runs.reports.runs import SUMMARY_RELATIONS, summarize_run
from runs.reports.types import Blocker, Gate, RequestReport
from runs.states import Kind, RequestStatus, RunStatus
from runs.views.common import action, page, paginate
from runs.views.graphs import RunGraph
from runs.views.standings import URGENCY, standings
from runs.wording import judge

MOST_TURNS = 4
MOST_BLOCKERS = 3
"""Of each Turn."""
MOST_LOGS = 4
LOG_LINES = 6
LOG_CHARACTERS = 2000
_WORST_FIRST = (RunStatus.RED, RunStatus.ERROR, RunStatus.INCOMPLETE, RunStatus.YELLOW)


class Turn(NamedTuple):
    """What blocks the Gate until these people act."""

    who: tuple[str, ...]
    blockers: list[Blocker]
    more: int


@page
def show_run(request: HttpRequest, actor: Actor, run_id: str) -> HttpResponse:
    run = run_for(actor, run_id)
    return render(request, "runs/run.html", _contents(request, run) | _buttons(actor, run))


@paints("run")
def paint_run(request: HttpRequest, onlookers: Sequence[Onlooker], run_id: str) -> list[list[str]]:
    run = Run.objects.select_related(*SUMMARY_RELATIONS).get(pk=run_id)
    owners = run.submitter_id, run.repeated_by_id
    viewpoints = Viewpoints(
        onlookers, lambda each: (each.roles[run.project_id], each.id if each.id in owners else None)
    )
    users = User.objects.in_bulk([each.id for each in viewpoints.samples])
    buttons = (_buttons(Actor(users[each.id]), run) for each in viewpoints.samples)
    return [
        [draw(request, "runs/run_live.html", _contents(request, run))] * len(onlookers),
        viewpoints.spread(draw(request, "runs/run_heading.html", each) for each in buttons),
    ]


def _buttons(actor: Actor, run: Run) -> dict[str, object]:
    return {
        "run": run,
        "may_cancel": run.is_open and may_cancel(actor, run),
        "may_run_again": not run.is_open and actor.has_role(run.project, Role.MEMBER),
    }


def _contents(request: HttpRequest, run: Run) -> dict[str, object]:
    """The same for everyone who can see the Run."""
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
    gate_differs = not run.is_open and gate["status"] != run.status
    turns = _turns(gate)
    spent, saved = spent_and_saved(run)
    later = run.project.runs.filter(created_at__gte=run.created_at)  # Which an index finds.
    return {
        "project": run.project,
        "run": run,
        "idle_until": summarize_run(run)["idle_until"],
        "status_now": gate["status"] if gate_differs else run.status,
        "gate_differs": gate_differs,
        "turns": _with_objections(turns[:MOST_TURNS], requests),
        "more_turns": len(turns) > MOST_TURNS,
        "waived": gate["waived"],
        "passed": run.eval_count - sum(bool(each["request"]) for each in gate["blocking"]),
        "graph": RunGraph(run, ranked),
        "logs": _logs(requests),
        "counts": [(each, counts[each]) for each in URGENCY if counts[each] or each == status],
        "reused_count": sum(each["reused"] for each in requests),
        "spent": spent,
        "saved": saved,
        "status": status,
        "sought": sought,
        "standings": paginate(request, shown),
        "repeat": later.filter(repeats=run).defer("reused").first(),
        "candidate": candidate_of(run),
    }


@action
def cancel(request: HttpRequest, actor: Actor, run_id: str) -> HttpResponse:
    run = run_for(actor, run_id)
    cancel_run(actor, run)
    return redirect(run)


@action
def again(request: HttpRequest, actor: Actor, run_id: str) -> HttpResponse:
    return redirect(run_again(actor, run_for(actor, run_id)))


def _turns(gate: Gate) -> list[Turn]:
    """What needs nobody, such as work under way, is told only if it is all that there is."""
    blocking = sorted(gate["blocking"], key=lambda each: _WORST_FIRST.index(each["status"]))
    causes = [each for each in blocking if each["who"] or not each["request"]]
    turns = defaultdict(list)
    for blocker in causes if causes or gate["open"] else blocking:
        turns[tuple(blocker["who"])].append(blocker)
    return [Turn(who, own[:MOST_BLOCKERS], len(own[MOST_BLOCKERS:])) for who, own in turns.items()]


def _with_objections(turns: list[Turn], requests: list[RequestReport]) -> list[Turn]:
    """Why something is RED tells its author more than where it was judged."""
    shown = {b["request"] for t in turns for b in t.blockers if b["status"] == RunStatus.RED}
    reds = {
        each["id"]: each["receipt"]["id"]
        for each in requests
        if each["id"] in shown and each["receipt"] and each["status"] == RequestStatus.RED
    }
    receipts = Receipt.objects.filter(pk__in=reds.values(), revocation=None, flip=False)
    objections = {
        each.pk: _objection(each) for each in receipts.select_related("author", "execution")
    }

    def explained(blocker: Blocker) -> Blocker:
        objection = objections.get(reds.get(blocker["request"] or "", 0))
        return {**blocker, "reason": objection} if objection else blocker

    return [turn._replace(blockers=list(map(explained, turn.blockers))) for turn in turns]


def _objection(red: Receipt) -> str:
    if red.kind == Kind.RUNTIME:
        return f"RED. The command exited with {red.execution.exit_code}."
    words = f": “{red.comment}”" if red.comment else "."
    return f"RED, says {judge(red.kind, red.author.username)}{words}"


def _logs(requests: list[RequestReport]) -> list[tuple[RequestReport, str]]:
    """The last lines of those that have been running longest."""
    commands = (each for each in requests if each["kind"] == Kind.RUNTIME)
    running = [each for each in commands if each["status"] == RequestStatus.RUNNING]
    longest = sorted(running, key=lambda each: str(each["started_at"]))[:MOST_LOGS]
    logs = Log.objects.filter(
        execution__in=[each["execution"] for each in longest], attempt=F("execution__attempt")
    )
    tails = dict(logs.values_list("execution", Right("text", LOG_CHARACTERS)))
    return [
        (each, "\n".join(tails.get(each["execution"] or "", "").splitlines()[-LOG_LINES:]))
        for each in longest
    ]
