"""A Project's page for commit statuses."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.debug import sensitive_post_parameters

from runs.errors import Refusal
from runs.forge import actions
from runs.forge.models import GITHUB_API, Forge
from runs.forge.reports import report_forge
from runs.projects.access import Actor, project_for
from runs.projects.models import Role
from runs.views.common import action, form_page, paginate


class ForgeForm(forms.Form):
    repository = forms.CharField(help_text="As in its address: OWNER/NAME.")
    token = forms.CharField(
        required=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="A fine-grained token for this repository, with “Commit statuses: Read and "
        "write”. Nobody is shown it again. Leave it empty to keep a stored one.",
    )
    api_url = forms.CharField(
        label="API URL",
        initial=GITHUB_API,
        help_text="For GitHub Enterprise Server: https://HOST/api/v3.",
    )


@sensitive_post_parameters()
@form_page
def edit_github(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    project = project_for(actor, name)
    forge = Forge.objects.select_related("set_by").filter(project=project).first()
    form = ForgeForm(
        initial={"repository": forge.repository, "api_url": forge.api_url} if forge else {}
    )
    if request.method == "POST":
        actor.require(project, Role.MAINTAINER, "set up its commit statuses")
        form = ForgeForm(request.POST)
        if form.is_valid():
            try:
                actions.turn_on(actor, project, **form.cleaned_data)
            except Refusal as refusal:
                field, _, cause = refusal.detail.partition(": ")
                form.add_error(
                    *((field, cause) if field in form.fields else (None, refusal.detail))
                )
            else:
                messages.success(request, "Commit statuses are on, and so is “protect criteria”.")
                return redirect("github", name)
    context: dict[str, object] = {"project": project, "section": "GitHub"}
    if forge:
        context["forge"] = report_forge(forge)
        context["statuses"] = paginate(request, forge.statuses.order_by("-pk"))
    if actor.has_role(project, Role.MAINTAINER):
        context["form"] = form
    return render(request, "settings/github.html", context)


@action
def turn_off(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    actions.turn_off(actor, project_for(actor, name))
    messages.success(request, "Commit statuses are off, and the token is deleted.")
    return redirect("github", name)
