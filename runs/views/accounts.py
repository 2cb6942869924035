"""Login links and passwords. Django's own views log in by password, and out."""

from django.contrib import messages
from django.contrib.auth import login, update_session_auth_hash
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_safe

from runs.projects.access import Actor
from runs.projects.actions import redeem_login_link
from runs.views.common import form_page


@never_cache
@require_safe
def follow_login_link(request: HttpRequest, secret: str) -> HttpResponse:
    if request.method == "HEAD":  # A link checker, which must not use the link up.
        return HttpResponse()
    if user := redeem_login_link(secret):
        login(request, user)
        return redirect("projects")
    return render(request, "accounts/spent_link.html", status=410)


@sensitive_post_parameters()
@form_page
def change_password(request: HttpRequest, actor: Actor) -> HttpResponse:
    form_class = PasswordChangeForm if actor.user.has_usable_password() else SetPasswordForm
    form = form_class(actor.user, request.POST if request.method == "POST" else None)
    if form.is_valid():
        update_session_auth_hash(request, form.save())
        messages.success(request, "Your password is set.")
        return redirect("projects")
    return render(request, "accounts/password.html", {"form": form})
