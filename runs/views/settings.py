"""A Project's limits and secrets."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.debug import sensitive_post_parameters

from runs.errors import Refusal
from runs.projects import secrets
from runs.projects.access import Actor, project_for
from runs.projects.actions import SAFEGUARDS, change_limits
from runs.projects.models import Project, Role
from runs.reports.money import spent_this_month
from runs.snapshots.models import SizeLimits
from runs.views.common import action, form_page, paginate


class LimitsForm(forms.ModelForm[Project]):
    class Meta:
        model = Project
        fields = [
            *SAFEGUARDS,
            "signoffs_on_request",
            "signoff_idle_grace_seconds",
            "claim_lapse_seconds",
            "monthly_cap_usd",
        ]
        labels = {
            "signoff_idle_grace_seconds": "Idle grace, in seconds",
            "claim_lapse_seconds": "Claim lapse, in seconds",
            "monthly_cap_usd": "Monthly cap on models, in US dollars",
        }

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        if (cap := self.instance.monthly_cap_usd) is not None:
            self.initial["monthly_cap_usd"] = f"{cap.normalize():f}"  # Not "50.000000".


class SecretForm(forms.Form):
    name = forms.CharField(help_text="The environment variable, such as NPM_TOKEN.")
    value = forms.CharField(
        widget=forms.Textarea({"rows": 3, "autocomplete": "off", "spellcheck": "false"}),
        help_text="Nobody is shown it again. A name that exists gets the new value.",
    )

    def clean_value(self) -> str:
        return str(self.cleaned_data["value"]).replace("\r\n", "\n")  # Browsers send CRLF.


@form_page
def edit_limits(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    project = project_for(actor, name)
    form = LimitsForm(instance=project)
    if request.method == "POST":
        actor.require(project, Role.MAINTAINER, "change its limits")
        form = LimitsForm(request.POST, instance=project)
        if form.is_valid():
            change_limits(actor, project, form.cleaned_data)
            messages.success(
                request, "The limits are saved. They apply to new Runs, claims and calls."
            )
            return redirect("limits", name)
    context = {
        "project": project,
        "section": "limits",
        "form": form,
        "may_change": actor.has_role(project, Role.MAINTAINER),
        "sizes": SizeLimits.current(),
        "spent": spent_this_month(project),
    }
    return render(request, "settings/limits.html", context)


@sensitive_post_parameters()
@form_page
def list_secrets(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    project = project_for(actor, name)
    form = SecretForm()
    if request.method == "POST":
        actor.require(project, Role.MAINTAINER, "set its secrets")
        form = SecretForm(posted := request.POST.copy())
        if form.is_valid():
            try:
                secret = secrets.set_secret(actor, project, **form.cleaned_data)
            except Refusal as refusal:
                form.add_error(None, refusal.detail)
            else:
                messages.success(request, f"{secret} is set.")
                return redirect("secrets", name)
        posted["value"] = ""  # Not even its sender gets it back.
    context: dict[str, object] = {"project": project, "section": "secrets"}
    if actor.has_role(project, Role.MEMBER):
        context["secrets"] = paginate(request, secrets.secrets_of(actor, project))
    if actor.has_role(project, Role.MAINTAINER):
        context["form"] = form
    return render(request, "settings/secrets.html", context)


@action
def delete_secret(request: HttpRequest, actor: Actor, name: str, secret: str) -> HttpResponse:
    secrets.delete_secret(actor, project_for(actor, name), secret)
    messages.success(request, f"{secret} is deleted.")
    return redirect("secrets", name)
