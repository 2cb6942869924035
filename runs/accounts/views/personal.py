"""My account, and my tokens."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from runs.accounts import personal
from runs.errors import Forbidden
from runs.projects.access import Actor
from runs.projects.models import Project, Role, User
from runs.views.common import action, form_page, paginate


class ProfileForm(forms.ModelForm[User]):
    class Meta:
        model = User
        fields = ["email", "mail_signoffs", "mail_runs"]
        widgets = {"mail_runs": forms.RadioSelect}


class TokenForm(forms.Form):
    project = forms.ModelChoiceField(Project.objects.none(), empty_label=None)
    role = forms.TypedChoiceField(
        choices=Role.choices,
        coerce=lambda number: Role(int(number)),
        initial=Role.MEMBER,
        help_text="The most that it may do. It never does more than you may.",
    )
    can_sign = forms.BooleanField(
        label="It can sign off in my name",
        required=False,
        help_text="Give such a token to no program that acts alone.",
    )
    ci = forms.BooleanField(
        label="It is for CI",
        required=False,
        help_text="Its Runs are trusted, and get secrets. Only for maintainers.",
    )

    def __init__(self, actor: Actor, data: Any) -> None:
        super().__init__(data)
        self.fields["project"].queryset = actor.projects()  # type: ignore[attr-defined]


@form_page
def edit_account(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = ProfileForm(request.POST if request.method == "POST" else None, instance=actor.user)
    if form.is_valid():
        personal.change_profile(actor, form.cleaned_data)
        messages.success(request, "Your account is saved.")
        return redirect("account")
    context = {"form": form, "mail_is_on": settings.MAIL_IS_ON}
    return render(request, "accounts/account.html", context)


@never_cache
@form_page
def list_tokens(request: HttpRequest, actor: Actor) -> HttpResponse:
    form, issued = TokenForm(actor, request.POST if request.method == "POST" else None), None
    if form.is_valid():
        try:
            issued = personal.create_token(actor, **form.cleaned_data)
        except Forbidden as refusal:
            form.add_error(None, refusal.detail)
    context = {
        "form": form,
        "issued": issued,
        "tokens": paginate(request, personal.tokens_of(actor)),
        "site": settings.PUBLIC_URL,
    }
    return render(request, "accounts/tokens.html", context)


@action
def revoke_token(request: HttpRequest, actor: Actor, token_id: int) -> HttpResponse:
    personal.revoke_own_token(actor, token_id)
    messages.success(request, "The token is revoked.")
    return redirect("tokens")
