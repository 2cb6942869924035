"""Login links and passwords. Django's own views log out, and reset a password."""

import re
from time import time
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login, update_session_auth_hash
from django.contrib.auth.forms import AuthenticationForm, PasswordChangeForm, SetPasswordForm
from django.contrib.auth.views import LoginView
from django.db import transaction
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods

from runs.accounts.tasks import mail_password_reset
from runs.accounts.throttling import Throttled, count_bad_secret, trying_password
from runs.auditlog.entries import Event, record
from runs.projects.access import Actor
from runs.projects.actions import redeem_login_link
from runs.projects.models import User
from runs.views.common import form_page

FRESH_LINK_SECONDS = 15 * 60
_LINKED_AT = "linked_at"
# Chat services fetch each link in a message, as "Slackbot-LinkExpanding" or "SkypeUriPreview".
_PREVIEWER = re.compile("bot|preview|whatsapp|externalhit", re.IGNORECASE)


class LoginForm(AuthenticationForm):
    def clean(self) -> dict[str, Any]:
        if self.errors:  # No password will be looked at, so this must not pass for a good try.
            return self.cleaned_data
        assert self.request
        with trying_password(self.request, self.cleaned_data["username"]):
            return super().clean()


class PasswordLogin(LoginView):
    form_class = LoginForm
    template_name = "accounts/login.html"

    def post(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        try:
            return super().post(request, *args, **kwargs)
        except Throttled as refusal:
            form = self.form_class(request, initial={"username": request.POST["username"]})
            context = self.get_context_data(form=form, refusal=refusal)
            return self.render_to_response(context, status=refusal.status, headers=refusal.headers)


class SetForm(SetPasswordForm):  # type: ignore[type-arg]
    @transaction.atomic
    def save(self, commit: bool = True) -> Any:
        record(Event.PASSWORD_SET, Actor(self.user), None, self.user)
        return super().save(commit)


class ChangeForm(SetForm, PasswordChangeForm):
    """Whoever finds a browser that is logged in could guess the password here."""

    def __init__(self, request: HttpRequest, posted: QueryDict | None) -> None:
        assert isinstance(request.user, User)
        super().__init__(request.user, posted)
        self.request = request

    def clean_old_password(self) -> str:
        with trying_password(self.request, self.user.get_username()):
            return super().clean_old_password()


class ForgottenForm(forms.Form):
    email = forms.EmailField(widget=forms.EmailInput({"autocomplete": "email"}))


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def follow_login_link(request: HttpRequest, secret: str) -> HttpResponse:
    if request.method == "HEAD":  # A link checker, which must not use the link up.
        return HttpResponse()
    if request.method == "GET" and _PREVIEWER.search(request.headers.get("User-Agent", "")):
        return render(request, "accounts/login_link.html")  # In case it is a person after all.
    if user := redeem_login_link(secret):
        login(request, user)
        request.session[_LINKED_AT] = time()
        return redirect("projects")
    count_bad_secret(request, "The link is used, too old or unknown.")
    return render(request, "accounts/spent_link.html", status=410)


@sensitive_post_parameters()
@form_page
def change_password(request: HttpRequest, actor: Actor) -> HttpResponse:
    """A fresh login link stands in for the old password, which its user may have forgotten."""
    just_linked = time() - request.session.get(_LINKED_AT, 0) < FRESH_LINK_SECONDS
    asks_for_old = actor.user.has_usable_password() and not just_linked
    posted = request.POST if request.method == "POST" else None
    form = ChangeForm(request, posted) if asks_for_old else SetForm(actor.user, posted)
    if form.is_valid():
        update_session_auth_hash(request, form.save())
        request.session.pop(_LINKED_AT, None)
        messages.success(request, "Your password is set.")
        return redirect("projects")
    return render(request, "accounts/password.html", {"form": form})


@require_http_methods(["GET", "HEAD", "POST"])
def forget_password(request: HttpRequest) -> HttpResponse:
    """A worker looks the address up, so that neither the answer nor its timing gives it away."""
    form = ForgottenForm(request.POST if request.method == "POST" else None)
    if settings.MAIL_IS_ON and form.is_valid():
        mail_password_reset(form.cleaned_data["email"])
        messages.success(request, "If an account has that address, a link is on its way.")
        return redirect("login")
    context = {"form": form, "mail_is_on": settings.MAIL_IS_ON}
    return render(request, "accounts/forgotten.html", context)
