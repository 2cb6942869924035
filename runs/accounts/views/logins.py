"""Login links and passwords. Django's own views log in by password, and out."""

from time import time

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login, update_session_auth_hash
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods, require_safe

from runs.accounts.tasks import mail_password_reset
from runs.projects.access import Actor
from runs.projects.actions import redeem_login_link
from runs.views.common import form_page

FRESH_LINK_SECONDS = 15 * 60
_LINKED_AT = "linked_at"


class ForgottenForm(forms.Form):
    email = forms.EmailField(widget=forms.EmailInput({"autocomplete": "email"}))


@never_cache
@require_safe
def follow_login_link(request: HttpRequest, secret: str) -> HttpResponse:
    if request.method == "HEAD":  # A link checker, which must not use the link up.
        return HttpResponse()
    if user := redeem_login_link(secret):
        login(request, user)
        request.session[_LINKED_AT] = time()
        return redirect("projects")
    return render(request, "accounts/spent_link.html", status=410)


@sensitive_post_parameters()
@form_page
def change_password(request: HttpRequest, actor: Actor) -> HttpResponse:
    """A fresh login link stands in for the old password, which its user may have forgotten."""
    just_linked = time() - request.session.get(_LINKED_AT, 0) < FRESH_LINK_SECONDS
    asks_for_old = actor.user.has_usable_password() and not just_linked
    form_class = PasswordChangeForm if asks_for_old else SetPasswordForm
    form = form_class(actor.user, request.POST if request.method == "POST" else None)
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
