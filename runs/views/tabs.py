"""The tabs of a Project that are the same for everyone who can see it."""

from collections.abc import Callable, Mapping, Sequence

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from runs.live.listeners import Onlooker
from runs.live.painters import draw, paints
from runs.projects.access import Actor, project_for
from runs.projects.models import Project
from runs.views.common import View, page

Contents = Callable[[HttpRequest, Project], Mapping[str, object]]


def shared_tab(tab: str, *, address: str = "") -> Callable[[Contents], View]:
    """Makes its view and its painter. `address` is the name of its URL, if that is not `tab`."""
    template = f"projects/{tab}.html"

    def register(contents: Contents) -> View:
        def context(request: HttpRequest, project: Project) -> dict[str, object]:
            return {"project": project, "tab": tab, **contents(request, project)}

        @paints(address or tab)
        def paint(
            request: HttpRequest, onlookers: Sequence[Onlooker], name: str
        ) -> list[list[str]]:
            project = Project.objects.get(name=name)
            if any(project.pk not in each.roles for each in onlookers):
                raise Project.DoesNotExist("Its name has passed to another Project.")
            return [[draw(request, template, context(request, project))] * len(onlookers)]

        @page
        def show(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
            return render(request, template, context(request, project_for(actor, name)))

        return show

    return register
