"""A Project's Convergences, and the form that starts one."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from runs.projects.access import Actor, project_for
from runs.views.common import form_page, paginate


@form_page
def list_convergences(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    project = project_for(actor, name)
    convergences = project.convergences.light().select_related("submitter")
    context = {
        "project": project,
        "tab": "convergences",
        "convergences": paginate(request, convergences),
    }
    return render(request, "convergence/list.html", context)
