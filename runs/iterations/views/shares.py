"""Making and revoking share links, and what someone who follows one sees."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from runs.iterations.forms import ShareForm
from runs.iterations.lookups import iteration_for, share_for, share_in
from runs.iterations.models import Iteration, Share
from runs.iterations.sharing import revoke_share, share_iteration
from runs.iterations.views.cells import cell_context
from runs.iterations.views.reports import report_context
from runs.projects.access import Actor
from runs.projects.models import Role
from runs.views.common import action, form_page, paginate


@never_cache
@form_page
def list_shares(request: HttpRequest, actor: Actor, iteration_id: str) -> HttpResponse:
    iteration = iteration_for(actor, iteration_id)
    form, made = ShareForm(), None
    if request.method == "POST":
        actor.require(iteration.project, Role.MEMBER, "share a report")
        form = ShareForm(request.POST)
        if form.is_valid():
            # No redirect: the secret is stored nowhere, so only this answer can show it.
            made = share_iteration(actor, iteration, form.cleaned_data["days"])
    usable = iteration.shares.usable(timezone.now()).select_related("created_by")
    context = {
        "project": iteration.project,
        "iteration": iteration,
        "shares": paginate(request, usable),
        "made": made,
        "form": form if actor.has_role(iteration.project, Role.MEMBER) else None,
    }
    return render(request, "iterations/shares.html", context)


@action
def revoke(request: HttpRequest, actor: Actor, iteration_id: str, share_id: int) -> HttpResponse:
    revoke_share(actor, share_in(iteration_for(actor, iteration_id), share_id))
    messages.success(request, "The link is revoked.")
    return redirect("iteration-shares", iteration_id)


@require_safe
@never_cache
def show_report(request: HttpRequest, secret: str) -> HttpResponse:
    share, iteration, home = _follow(secret)
    return _shared(request, "shared_report", share, report_context(request, iteration, home))


@require_safe
@never_cache
def show_cell(request: HttpRequest, secret: str, position: int) -> HttpResponse:
    share, iteration, home = _follow(secret)
    return _shared(request, "shared_cell", share, cell_context(request, iteration, position, home))


def _follow(secret: str) -> tuple[Share, Iteration, str]:
    share = share_for(secret)
    iteration = Iteration.objects.light().get(pk=share.iteration_id)
    return share, iteration, reverse("shared-iteration", args=[secret])


def _shared(request: HttpRequest, page: str, share: Share, context: dict[str, Any]) -> HttpResponse:
    response = render(request, f"iterations/{page}.html", {"share": share, **context})
    response["X-Robots-Tag"] = "noindex, nofollow"
    return response
