"""What the buttons of a Convergence's page do."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from runs.convergence import actions
from runs.convergence.downloads import sarif_file
from runs.convergence.lookups import convergence_for
from runs.projects.access import Actor
from runs.views.common import action, page


@page
def download_sarif(request: HttpRequest, actor: Actor, convergence_id: str) -> HttpResponse:
    return sarif_file(convergence_for(actor, convergence_id))


@action
def cancel(request: HttpRequest, actor: Actor, convergence_id: str) -> HttpResponse:
    convergence = convergence_for(actor, convergence_id)
    actions.cancel_convergence(actor, convergence)
    return redirect(convergence)


@action
def dismiss(
    request: HttpRequest, actor: Actor, convergence_id: str, finding_id: str
) -> HttpResponse:
    convergence = convergence_for(actor, convergence_id)
    actions.dismiss_finding(actor, convergence, finding_id, request.POST.get("reason", ""))
    messages.success(request, "The Finding is dismissed.")
    return redirect(convergence)


@action
def restore(
    request: HttpRequest, actor: Actor, convergence_id: str, finding_id: str
) -> HttpResponse:
    convergence = convergence_for(actor, convergence_id)
    actions.undo_dismissal(actor, convergence, finding_id)
    messages.success(request, "The dismissal is undone.")
    return redirect(convergence)
