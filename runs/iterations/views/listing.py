"""A Project's Iterations, their trend, and the forms that add one."""

from math import floor
from typing import NamedTuple

from django.db.models import F, JSONField
from django.db.models.functions import Cast
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from runs.charts import Axis, Reading, Trend, trend
from runs.errors import Refusal
from runs.iterations.actions import import_iteration, start_iteration
from runs.iterations.display import outline
from runs.iterations.forms import ImportForm, StartForm
from runs.iterations.manifests.files import Place
from runs.iterations.models import Baseline, Iteration, IterationQuerySet, Status
from runs.iterations.reports.figures import Standing
from runs.iterations.reports.ranking import Ranking
from runs.projects.access import Actor, project_for
from runs.projects.models import Project, Role
from runs.snapshots.actions import upload_archive
from runs.views.common import form_page, paginate

MOST_IN_TREND = 20
PERCENT = Axis(lambda value: f"{value:.0f}%", 50)


class Trends(NamedTuple):
    length: int
    drift: Trend
    passed: Trend
    cost: Trend | None


@form_page
def list_iterations(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    project = project_for(actor, name)
    forms: dict[str, StartForm | ImportForm] = {"start": StartForm(), "import": ImportForm()}
    if request.method == "POST":
        actor.require(project, Role.MEMBER, "add an Iteration")
        sent = "import" if "import" in request.POST else "start"
        forms[sent] = form = type(forms[sent])(request.POST, request.FILES)
        try:
            if form.is_valid():
                return redirect(_add(actor, project, form))
        except Refusal as refusal:
            form.add_error(None, refusal.detail)

    sought = request.GET.get("q", "").strip()
    iterations = project.iterations.light().filter(title__icontains=sought)
    context = {
        "project": project,
        "tab": "iterations",
        "iterations": paginate(request, iterations.defer("overview").select_related("submitter")),
        "sought": sought,
        "trends": _trends(iterations),
        "pinned": Baseline.objects.filter(project=project).first(),
        "forms": forms if actor.has_role(project, Role.MEMBER) else None,
    }
    return render(request, "iterations/list.html", context)


def _add(actor: Actor, project: Project, form: StartForm | ImportForm) -> Iteration:
    given = form.cleaned_data
    if isinstance(form, ImportForm):
        return import_iteration(actor, project, given["summary"].name, given["summary"].read())
    digest = upload_archive(actor, project, given["upload"]).digest
    return start_iteration(actor, project, digest, Place(given["manifest"], given["working_dir"]))


def _trends(iterations: IterationQuerySet) -> Trends | None:
    """Of each one's best variant, scenario for scenario, so that a larger matrix is no worse."""
    finished = iterations.filter(status__in=(Status.PASSED, Status.FAILED))
    # The database picks it out, because a ranking may have thousands of variants.
    latest = finished.alias(report=Cast("overview", JSONField())).values_list(
        "pk", "title", F("report__rankings__0"), F("report__live__by_variant__standings__0")
    )[:MOST_IN_TREND]
    series: list[list[Reading]] = [[], [], []]
    for iteration_id, title, best, standing in reversed(list(latest)):
        url = reverse("iteration", args=[iteration_id])
        for readings, value in zip(series, _averages(best, standing), strict=True):
            readings.append(Reading(title, url, value))
    drift, passed, cost = series
    if len(drift) < 2:
        return None
    return Trends(
        length=len(drift),
        drift=trend(drift, outline.DRIFT),
        passed=trend(passed, PERCENT),
        cost=trend(cost, outline.COST) if any(each.value for each in cost) else None,
    )


def _averages(
    best: Ranking | None, live: Standing | None
) -> tuple[float | None, float | None, float | None]:
    if not (best and outline.is_whole(best)):
        return None, None, None
    scenarios = best["scenarios_completed"]
    passed: float | None = 100 * best["scenarios_passed"] // scenarios
    if live:  # An answer that nothing checked is no pass.
        rate = live["pass_rate"]
        passed = floor(round(100 * rate["rate"], 9)) if rate else None
    return (
        -(-best["drift_score"] // scenarios),  # Rounded against it: only no drift reads as 0.
        passed,
        best["cost_usd"] / scenarios if best["cost_known"] and best["cost_usd"] else None,
    )
