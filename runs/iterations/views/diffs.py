"""What changed between two Iterations, or between two variants."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from django.db.models import Q
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import render

from runs.iterations.display.heat import columns_of
from runs.iterations.downloads import DiffFormat, diff_file
from runs.iterations.forms import MOST_CHOICES, VariantsForm
from runs.iterations.lookups import baseline_for, iteration_for
from runs.iterations.models import Cell, Iteration, Status
from runs.iterations.reading import diff_of
from runs.iterations.reports.diff import Diff, Entry, has_regressed
from runs.iterations.views.reports import format_among, pinned_for
from runs.projects.access import Actor
from runs.views.common import page, paginate

WORST_FIRST = ("regressed", "missing", "improved", "unchanged")


class Change(NamedTuple):
    entry: Entry
    before: Cell | None
    after: Cell | None


@page
def show_diff(request: HttpRequest, actor: Actor, iteration_id: str) -> HttpResponseBase:
    candidate = iteration_for(actor, iteration_id)
    candidate.require_report()
    pinned = pinned_for(candidate)
    others = candidate.project.iterations.light().defer("overview").exclude(pk=candidate.pk)
    others = others.exclude(status=Status.RUNNING)
    ranked = [column.name for column in columns_of(candidate)]

    old, new = (request.GET.get(f"{side}_variant") or None for side in ("baseline", "candidate"))
    baseline: Iteration | None
    if asked := request.GET.get("baseline"):
        baseline = baseline_for(candidate, asked)
    elif old or new:
        baseline = candidate
    elif pinned and pinned != candidate:
        baseline = pinned
    else:
        earlier = others.filter(created_at__lt=candidate.created_at)
        # The one just before a comparison tends to be its trial, or of another spreadsheet.
        baseline = (earlier.filter(title=candidate.title) if candidate.live else earlier).first()
        if baseline is None and len(ranked) > 1:
            baseline, old, new = candidate, ranked[0], ranked[1]

    diff = diff_of(baseline, candidate, old, new) if baseline else None
    if diff and "format" in request.GET:
        return diff_file(diff, format_among(request, DiffFormat))
    choices = dict.fromkeys([*others[:MOST_CHOICES], pinned, baseline])
    context = {
        "project": candidate.project,
        "iteration": candidate,
        "baseline": baseline,
        "pinned": pinned,
        "choices": [each for each in choices if each not in (None, candidate)],
        "form": VariantsForm(ranked, [old, new] if old and new else ranked) if ranked[1:] else None,
    }
    if baseline and diff:
        context |= _changes_context(request, diff, baseline, candidate)
    return render(request, "iterations/diff.html", context)


def _changes_context(
    request: HttpRequest, diff: Diff, baseline: Iteration, candidate: Iteration
) -> dict[str, Any]:
    entries = sorted(diff["entries"], key=_urgency)
    choices = {"changes": [each for each in entries if _is_news(each)]}
    choices |= {name: [each for each in entries if each["status"] == name] for name in WORST_FIRST}
    if flaky := [each for each in entries if "noise" in each and each["noise"]["flaky"]]:
        choices["flaky"] = flaky
    show = request.GET.get("show", "")
    show = show if show in choices else "changes"
    shown = paginate(request, choices[show])
    before = _cells_of(baseline, shown, diff["baseline_variant"])
    after = _cells_of(candidate, shown, None)
    return {
        "diff": diff,
        "has_regressed": has_regressed(diff),
        "compared": diff["regressed"] + diff["improved"] + diff["unchanged"],
        "filters": [(name, len(found)) for name, found in choices.items()],
        "show": show,
        "entries": shown,
        "changes": list(map(Change, shown, before, after)),
    }


def _is_news(entry: Entry) -> bool:
    """The same drift can hide a finding that took another's place."""
    return entry["status"] != "unchanged" or bool(entry["findings_came"] or entry["findings_went"])


def _urgency(entry: Entry) -> tuple[int, bool, int]:
    may_be_chance = "noise" in entry and entry["noise"]["movement"] == "within_noise"
    return WORST_FIRST.index(entry["status"]), may_be_chance, -abs(entry["delta"] or 0)


def _cells_of(
    iteration: Iteration, entries: Sequence[Entry], variant: str | None
) -> Iterable[Cell | None]:
    pairs = [(each["scenario_id"], variant or each["variant_id"]) for each in entries]
    wanted = Q(pk__in=[])
    for scenario_id, variant_id in pairs:
        wanted |= Q(scenario_id=scenario_id, variant_id=variant_id)
    cells = iteration.cells.filter(wanted).defer("findings", "transcript")
    return map({(cell.scenario_id, cell.variant_id): cell for cell in cells}.get, pairs)
