"""A Project's members, and the invitations that bring new ones."""

import json
from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.forms import UserCreationForm
from django.db import IntegrityError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods

from runs.accounts import members
from runs.accounts.models import Invitation
from runs.errors import Refusal
from runs.models import Request
from runs.models.requests import CRITERIA_TEXT, policy_in
from runs.projects.access import Actor, project_for
from runs.projects.models import Role, User
from runs.states import Kind
from runs.views.common import action, form_page, paginate


class InvitationForm(forms.ModelForm[Invitation]):
    class Meta:
        model = Invitation
        fields = ["note", "role"]
        help_texts = {"note": "Optional. If a sign-off's reviewers list them, their username."}


class NewcomerForm(UserCreationForm[User]):
    class Meta:
        model = User
        fields = ["username", "email"]
        help_texts = {
            "username": "Receipts will name you by it. Letters, digits and @ . + - _",
            "email": "Optional. For sign-offs that wait for you, and to reset your password.",
        }

    def __init__(self, invitation: Invitation, data: Any) -> None:
        super().__init__(data)
        self._invitation = invitation

    def clean_username(self) -> str:
        """A name that nobody has yet may already be listed in a sign-off's `reviewers`."""
        name = super().clean_username()
        signoffs = Request.objects.filter(run__project=self._invitation.project, kind=Kind.HUMAN)
        texts = signoffs.annotate(text=CRITERIA_TEXT).filter(text__contains=json.dumps(name))
        policies = map(policy_in, texts.values_list("text", flat=True).distinct())
        if name != self._invitation.note and any(name in each.reviewers for each in policies):
            raise forms.ValidationError(
                "Sign-offs ask for someone of that name. If it is you, ask to be invited by it."
            )
        return name


@never_cache
@form_page
def list_members(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    project = project_for(actor, name)
    form, invited = InvitationForm(request.POST if request.method == "POST" else None), None
    if form.is_bound:
        actor.require(project, Role.MAINTAINER, "change its members")
    if form.is_valid():
        invited = members.invite(actor, project, **form.cleaned_data)
        form = InvitationForm()
    context = {
        "project": project,
        "section": "members",
        "members": paginate(request, members.members_of(project)),
        "roles": Role.choices,
    }
    if actor.has_role(project, Role.MAINTAINER):
        invitations = paginate(request, members.invitations_of(actor, project), "invitations")
        context |= {"form": form, "invited": invited, "invitations": invitations}
    return render(request, "settings/members.html", context)


@action
def change_role(request: HttpRequest, actor: Actor, name: str, user: str) -> HttpResponse:
    project = project_for(actor, name)
    actor.require(project, Role.MAINTAINER, "change its members")
    if not (role := Role.__members__.get(request.POST.get("role", "").upper())):
        raise Refusal("Choose a role.")
    members.change_role(actor, project, user, role)
    messages.success(request, f"{user} is now a {role.label}.")
    return redirect("members", name)


@action
def remove_member(request: HttpRequest, actor: Actor, name: str, user: str) -> HttpResponse:
    members.remove_member(actor, project_for(actor, name), user)
    messages.success(request, f"{user} is no longer a member.")
    return redirect("members", name)


@action
def withdraw(request: HttpRequest, actor: Actor, name: str, invitation_id: int) -> HttpResponse:
    members.withdraw_invitation(actor, project_for(actor, name), invitation_id)
    messages.success(request, "The invitation is withdrawn.")
    return redirect("members", name)


@sensitive_post_parameters()
@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def answer_invitation(request: HttpRequest, secret: str) -> HttpResponse:
    """Looking uses nothing up: chat programs and mail scanners open links too."""
    invitation, posted = members.find_invitation(secret), request.method == "POST"
    form = NewcomerForm(invitation, request.POST if posted else None)
    if posted and isinstance(request.user, User):
        members.accept_invitation(invitation, request.user)
        return redirect(invitation.project)
    if form.is_valid():
        try:
            members.accept_invitation(invitation, user := form.save(commit=False))
        except IntegrityError:
            form.add_error("username", "Someone has just taken that name.")
        else:
            login(request, user)
            return redirect(invitation.project)
    return render(request, "accounts/invitation.html", {"invitation": invitation, "form": form})
