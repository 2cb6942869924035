"""The page that calibrates model reviewers on past sign-offs: first a forecast, then the start."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from runs.errors import Refusal
from runs.iterations.calibration.actions import (
    MANIFEST,
    forecast_calibration,
    prepare_calibration,
    start_calibration,
)
from runs.iterations.calibration.forms import CalibrationForm
from runs.iterations.calibration.signoffs import standing_signoffs
from runs.iterations.comparisons.catalogue import catalogue_of
from runs.projects.access import Actor, project_for
from runs.projects.models import Role
from runs.views.common import form_page


@form_page
def calibrate(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    project = project_for(actor, name)
    actor.require(project, Role.MEMBER, "calibrate a reviewer")
    selector = request.GET.get("of", "")
    form = CalibrationForm(request.POST if request.method == "POST" else None)
    context: dict[str, object] = {"project": project, "selector": selector, "form": form}
    if form.is_valid():
        try:
            prepared = prepare_calibration(actor, project, form.calibration(selector))
            # Only what was forecast starts: the form or the sign-offs may have changed since.
            if request.POST.get("start") == prepared.snapshot:
                return redirect(start_calibration(actor, project, prepared))
            planned = forecast_calibration(actor, project, prepared)
            if "download" in request.POST:
                saved = {"Content-Disposition": f'attachment; filename="{MANIFEST}"'}
                return HttpResponse(prepared.manifest, "application/toml", headers=saved)
            context |= {"planned": planned, "has_changed": "start" in request.POST}
        except Refusal as refusal:
            form.add_error(None, refusal.detail)
    catalogue, ticked = catalogue_of(project), request.POST.getlist("models")
    routes = dict.fromkeys([*catalogue.models, *ticked])
    context |= {
        "past": standing_signoffs(project, selector),
        "providers": catalogue.providers,
        "offered": [(each, catalogue.models.get(each), each in ticked) for each in routes],
    }
    return render(request, "iterations/calibrate.html", context)
