"""One cell with its transcript, and two side by side."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from runs.iterations.audit.events import Event
from runs.iterations.audit.types import Finding
from runs.iterations.display.heat import COLUMNS, descriptions_of
from runs.iterations.display.timeline import Timeline, align
from runs.iterations.downloads import transcript_file
from runs.iterations.lookups import baseline_for, cell_in, iteration_for
from runs.iterations.models import Cell, Iteration
from runs.iterations.reading import transcript_of
from runs.projects.access import Actor
from runs.views.common import page

EVENTS_A_PAGE = 200
MOST_LISTED = 50


class Citation(NamedTuple):
    finding: Finding
    href: str
    """Of its event, unless it is about the whole transcript."""


class Side(NamedTuple):
    name: str
    cell: Cell
    citations: list[Citation]


@page
def show_cell(request: HttpRequest, actor: Actor, iteration_id: str, position: int) -> HttpResponse:
    iteration = iteration_for(actor, iteration_id)
    context = cell_context(request, iteration, position, iteration.get_absolute_url())
    return render(request, "iterations/cell.html", {"project": iteration.project, **context})


def cell_context(
    request: HttpRequest, iteration: Iteration, position: int, home: str
) -> dict[str, Any]:
    """What a share link shows too. `home` is the report's address."""
    cell = cell_in(iteration, position)
    timeline = Timeline(_events_of(cell), cell.findings)
    places = Paginator(range(len(timeline)), EVENTS_A_PAGE).get_page(request.GET.get("page"))
    neighbours = iteration.cells.light().filter(
        scenario_position=cell.scenario_position,
        variant_position__range=(cell.variant_position - COLUMNS, cell.variant_position + COLUMNS),
    )
    return {
        "iteration": iteration,
        "home": home,
        "cell": cell,
        "description": descriptions_of(iteration).get(cell.scenario_id),
        "neighbours": list(neighbours),
        "citations": _citations(request, cell, timeline, range(len(timeline))),
        "places": places,
        "moments": [timeline.at(place) for place in places],
    }


@page
def download_transcript(
    request: HttpRequest, actor: Actor, iteration_id: str, position: int
) -> HttpResponse:
    return transcript_file(cell_in(iteration_for(actor, iteration_id), position))


@page
def show_pair(
    request: HttpRequest,
    actor: Actor,
    iteration_id: str,
    position: int,
    baseline_id: str,
    baseline_position: int,
) -> HttpResponse:
    iteration = iteration_for(actor, iteration_id)
    baseline = baseline_for(iteration, baseline_id)
    before, after = cell_in(baseline, baseline_position), cell_in(iteration, position)
    old_events, new_events = _events_of(before), _events_of(after)
    old, new = Timeline(old_events, before.findings), Timeline(new_events, after.findings)
    lines = align(old_events, new_events)
    pairs = Paginator(lines, EVENTS_A_PAGE).get_page(request.GET.get("page"))
    context = {
        "project": iteration.project,
        "iteration": iteration,
        "baseline": baseline,
        "before": before,
        "after": after,
        "sides": [
            Side(
                "Baseline",
                before,
                _citations(request, before, old, [each.before for each in lines]),
            ),
            Side(
                "Candidate", after, _citations(request, after, new, [each.after for each in lines])
            ),
        ],
        "pairs": pairs,
        "moments": [
            (None if left is None else old.at(left), None if right is None else new.at(right), same)
            for left, right, same in pairs
        ],
    }
    return render(request, "iterations/pair.html", context)


def _events_of(cell: Cell) -> list[Event]:
    return [] if cell.transcript is None else transcript_of(cell)


def _citations(
    request: HttpRequest, cell: Cell, timeline: Timeline, places: Iterable[int | None]
) -> list[Citation]:
    """`places` are the events that the lines of the list show, over all its pages."""
    lines = {place: line for line, place in enumerate(places)}
    citations = []
    for finding in cell.findings:
        href = ""
        if (place := timeline.place_of(finding)) is not None:
            pages_before = lines[place] // EVENTS_A_PAGE
            query = f"?page={pages_before + 1}" if pages_before else ""
            href = f"{request.path}{query}#line-{lines[place]}"
        citations.append(Citation(finding, href))
    # Those about the whole transcript come first, because no event will show them.
    return sorted(citations, key=lambda each: bool(each.href))[:MOST_LISTED]
