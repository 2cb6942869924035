"""An Iteration's report, and what can be done with it."""

from collections.abc import Sequence
from typing import Any, TypeVar, get_args

from django.contrib import messages
from django.core.paginator import Page, Paginator
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render

from runs.errors import Refusal
from runs.iterations.actions import cancel_iteration, may_cancel, resume_iteration
from runs.iterations.comparisons.saving import comparison_in
from runs.iterations.display import heat
from runs.iterations.display.answers import is_live
from runs.iterations.display.outline import plots_of
from runs.iterations.downloads import ReportFormat, report_file
from runs.iterations.lookups import iteration_for, pinned_in
from runs.iterations.models import Iteration, Outcome, Status
from runs.iterations.sharing import pin_baseline, unpin_baseline
from runs.iterations.views.answers import live_context
from runs.projects.access import Actor, project_for
from runs.projects.models import Role
from runs.views.common import action, page, paginate

T = TypeVar("T")


@page
def show_report(request: HttpRequest, actor: Actor, iteration_id: str) -> HttpResponse:
    iteration = iteration_for(actor, iteration_id)
    project, finished = iteration.project, iteration.status in (Status.PASSED, Status.FAILED)
    context = {
        "project": project,
        "pinned": pinned_for(iteration),
        "may_cancel": iteration.is_open and may_cancel(actor, iteration),
        "may_pin": finished and actor.has_role(project, Role.MAINTAINER),
        **report_context(request, iteration, iteration.get_absolute_url()),
    }
    if iteration.live and not iteration.is_open:
        is_member = actor.has_role(project, Role.MEMBER)
        context |= {
            "may_resume": is_member and iteration.can_resume,
            "resumed_as": iteration.resumptions.values_list("pk", flat=True).first(),
            "comparison": comparison_in(iteration.snapshot) if is_member else None,
        }
    return render(request, "iterations/report.html", context)


def pinned_for(iteration: Iteration) -> Iteration | None:
    """A live Iteration shares no cell with a replayed one."""
    pinned = pinned_in(iteration.project)
    return pinned if pinned and is_live(pinned) == is_live(iteration) else None


def report_context(request: HttpRequest, iteration: Iteration, home: str) -> dict[str, Any]:
    """What a share link shows too. `home` is the address below which the cells are."""
    iteration.refresh_from_db(fields=["scenario_ids", "variant_ids"])
    if is_live(iteration):
        return {"iteration": iteration, "home": home, **live_context(request, iteration, home)}
    rankings = _ten_of(request, iteration.rankings, "ranks")
    return {
        "iteration": iteration,
        "home": home,
        "rankings": rankings,
        "ranks_before": max(rankings.start_index() - 1, 0),
        "plots": plots_of(iteration.rankings),
        **_heat_context(request, iteration, home),
    }


def _heat_context(request: HttpRequest, iteration: Iteration, home: str) -> dict[str, Any]:
    names, cells = iteration.scenario_ids, iteration.cells
    choices: dict[str, Sequence[int]] = {
        "all": range(len(names)),
        "failures": list(cells.failing_scenarios()),
        "disagreements": list(cells.disputed_scenarios()),
    }
    show = request.GET.get("show", "")
    show = show if show in choices else "all"
    sought = request.GET.get("q", "").strip()
    found = [at for at in choices[show] if sought.casefold() in names[at].casefold()]

    columns = heat.columns_of(iteration)
    if show == "failures" and len(columns) > heat.COLUMNS:  # Or they would be on the last page.
        failed = cells.filter(outcome__in=(Outcome.FAILED, Outcome.BROKEN)).order_by()
        failing = set(failed.values_list("variant_position", flat=True).distinct())
        columns = [column for column in columns if column.position in failing]

    scenarios, variants = paginate(request, found), _ten_of(request, columns, "variants")
    shown = cells.light().filter(
        scenario_position__in=list(scenarios),
        variant_position__in=[column.position for column in variants],
    )
    tiles = {
        (cell.scenario_position, cell.variant_position): heat.tile_of(
            cell, f"{home}/cells/{cell.position}"
        )
        for cell in shown.order_by()
    }
    descriptions = heat.descriptions_of(iteration)
    return {
        "map": heat.heat_map(iteration, scenarios, variants, tiles, descriptions),
        "scenarios": scenarios,
        "variants": variants,
        "filters": [(name, len(positions)) for name, positions in choices.items()],
        "show": show,
        "sought": sought,
    }


def _ten_of(request: HttpRequest, variants: Sequence[T], parameter: str) -> Page[T]:
    return Paginator(variants, heat.COLUMNS).get_page(request.GET.get(parameter))


@page
def export(request: HttpRequest, actor: Actor, iteration_id: str) -> HttpResponseBase:
    iteration = iteration_for(actor, iteration_id)
    return report_file(iteration, format_among(request, ReportFormat))


def format_among(request: HttpRequest, formats: object) -> Any:
    """One of a Literal's values, and by default its first."""
    known = get_args(formats)
    if (asked := request.GET.get("format", known[0])) not in known:
        raise Refusal(f"The format must be one of {', '.join(known)}.")
    return asked


@action
def cancel(request: HttpRequest, actor: Actor, iteration_id: str) -> HttpResponse:
    iteration = iteration_for(actor, iteration_id)
    cancel_iteration(actor, iteration)
    return redirect(iteration)


@action
def resume(request: HttpRequest, actor: Actor, iteration_id: str) -> HttpResponse:
    return redirect(resume_iteration(actor, iteration_for(actor, iteration_id)))


@action
def pin(request: HttpRequest, actor: Actor, iteration_id: str) -> HttpResponse:
    iteration = iteration_for(actor, iteration_id)
    pin_baseline(actor, iteration)
    messages.success(request, f"This is now the baseline of {iteration.project}.")
    return redirect(iteration)


@action
def unpin(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    unpin_baseline(actor, project_for(actor, name))
    messages.success(request, f"{name} has no pinned baseline now.")
    return redirect("iterations", name)
