"""One cell with its transcript, and two side by side."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.utils.http import urlencode

from runs.iterations.audit.events import Event
from runs.iterations.audit.types import Finding
from runs.iterations.cells import live_transcript
from runs.iterations.display import answers
from runs.iterations.display.heat import COLUMNS, descriptions_of
from runs.iterations.display.timeline import Timeline, align
from runs.iterations.downloads import transcript_file
from runs.iterations.lookups import baseline_for, cell_in, iteration_for
from runs.iterations.models import Cell, Iteration
from runs.iterations.reading import transcript_of
from runs.iterations.reports.scoring import Sample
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
    sample = _sample_asked_for(request, cell)
    findings = sample["findings"] if sample else cell.findings
    timeline = Timeline(_events_of(cell, sample), findings)
    places = Paginator(range(len(timeline)), EVENTS_A_PAGE).get_page(request.GET.get("page"))
    is_live = answers.is_live(iteration)
    others = iteration.cells.defer("findings", "transcript") if is_live else iteration.cells.light()
    neighbours = others.filter(
        scenario_position=cell.scenario_position,
        variant_position__range=(cell.variant_position - COLUMNS, cell.variant_position + COLUMNS),
    )
    return {
        "iteration": iteration,
        "home": home,
        "cell": cell,
        "sample": sample,
        "description": descriptions_of(iteration).get(cell.scenario_id),
        "neighbours": list(neighbours),
        "citations": _citations(request, findings, timeline, range(len(timeline))),
        "places": places,
        "moments": [timeline.at(place) for place in places],
    }


@page
def download_transcript(
    request: HttpRequest, actor: Actor, iteration_id: str, position: int
) -> HttpResponseBase:
    cell = cell_in(iteration_for(actor, iteration_id), position)
    sample = _sample_asked_for(request, cell)
    return transcript_file(cell, sample["repeat"] if sample else 1)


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
    old_events, new_events = (
        _events_of(each, answers.telling_sample(each)) for each in (before, after)
    )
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
                _citations(request, before.findings, old, [each.before for each in lines]),
            ),
            Side(
                "Candidate",
                after,
                _citations(request, after.findings, new, [each.after for each in lines]),
            ),
        ],
        "pairs": pairs,
        "moments": [
            (None if left is None else old.at(left), None if right is None else new.at(right), same)
            for left, right, same in pairs
        ],
    }
    return render(request, "iterations/pair.html", context)


def _sample_asked_for(request: HttpRequest, cell: Cell) -> Sample | None:
    samples = {str(each["repeat"]): each for each in answers.samples_of(cell)}
    return samples.get(request.GET.get("repeat", "")) or answers.telling_sample(cell)


def _events_of(cell: Cell, sample: Sample | None) -> list[Event]:
    if cell.iteration.live:
        return live_transcript(cell, sample["repeat"]) if sample else []
    return [] if cell.transcript is None else transcript_of(cell)


def _citations(
    request: HttpRequest,
    findings: Iterable[Finding],
    timeline: Timeline,
    places: Iterable[int | None],
) -> list[Citation]:
    """`places` are the events that the lines of the list show, over all its pages."""
    lines = {place: line for line, place in enumerate(places)}
    citations = []
    for finding in findings:
        href = ""
        if (place := timeline.place_of(finding)) is not None:
            pages_before = lines[place] // EVENTS_A_PAGE
            asked = {"repeat": request.GET.get("repeat"), "page": pages_before and pages_before + 1}
            query = urlencode({name: value for name, value in asked.items() if value})
            href = f"{request.path}{'?' * bool(query)}{query}#line-{lines[place]}"
        citations.append(Citation(finding, href))
    # Those about the whole transcript come first, because no event will show them.
    return sorted(citations, key=lambda each: bool(each.href))[:MOST_LISTED]
