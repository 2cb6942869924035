"""A Project's Convergences, and the form that starts one."""

from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from runs.convergence.actions import start_convergence
from runs.convergence.forms import StartForm
from runs.errors import Refusal
from runs.models import Provider
from runs.projects.access import Actor, project_for
from runs.projects.models import Project, Role
from runs.views.common import form_page, paginate


@form_page
def list_convergences(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    project = project_for(actor, name)
    if request.method != "POST":
        form = _form() if actor.has_role(project, Role.MEMBER) else None
        return _list(request, project, form)
    actor.require(project, Role.MEMBER, "start a Convergence")
    form = _form(request.POST, request.FILES)
    if not form.is_valid():
        return _list(request, project, form, Refusal.status)
    items = [item.value for item in form.items]
    return redirect(start_convergence(actor, project, items, form.settings.as_json()))


def _form(*posted: object) -> StartForm:
    return StartForm(*posted, providers=sorted(Provider.objects.known()))


def _list(
    request: HttpRequest, project: Project, form: StartForm | None, status: int = 200
) -> HttpResponse:
    rows = project.convergences.light().select_related("submitter")
    context = {
        "project": project,
        "tab": "convergences",
        "form": form,
        "convergences": paginate(request, rows.annotate(verdict=F("execution__verdict"))),
    }
    return render(request, "convergence/list.html", context, status=status)
