"""A Project's webhooks, and the log of each."""

import json

from django import forms
from django.contrib import messages
from django.db.models import OuterRef, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.cache import never_cache

from runs.errors import Refusal
from runs.projects.access import Actor, project_for
from runs.projects.models import Project, Role
from runs.views.common import action, form_page, page, paginate
from runs.webhooks import actions
from runs.webhooks.models import Delivery, Event, Webhook

_UNSEEN_SECRET = "unseen_webhook_secret"


class WebhookForm(forms.Form):
    url = forms.CharField(
        label="URL",
        widget=forms.URLInput({"placeholder": "https://", "autocomplete": "off"}),
        help_text="A public address, unless an admin has allowed others.",
    )
    events = forms.MultipleChoiceField(
        label="Send a message when",
        choices=Event.choices,
        initial=Event.values,
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Choose at least one."},
    )


class ChangeForm(WebhookForm):
    active = forms.BooleanField(required=False, help_text="Pausing it gives up what is pending.")


@form_page
def list_webhooks(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    project = project_for(actor, name)
    form = WebhookForm()
    if request.method == "POST":
        actor.require(project, Role.MAINTAINER, "add webhooks")
        if (form := WebhookForm(request.POST)).is_valid():
            try:
                issued = actions.add_webhook(actor, project, **form.cleaned_data)
            except Refusal as refusal:
                form.add_error("url", refusal.detail)
            else:
                return _reveal_secret(request, issued.webhook)
    context: dict[str, object] = {"project": project, "section": "webhooks"}
    if actor.has_role(project, Role.MAINTAINER):
        context |= {"form": form, "webhooks": _with_last_deliveries(actor, project)}
    return render(request, "webhooks/list.html", context)


@never_cache
@form_page
def show_webhook(request: HttpRequest, actor: Actor, name: str, webhook_id: int) -> HttpResponse:
    project = project_for(actor, name)
    webhook = actions.webhook_in(actor, project, webhook_id)
    stored = {field: getattr(webhook, field) for field in ChangeForm.base_fields}
    form = ChangeForm(request.POST if request.method == "POST" else None, initial=stored)
    if form.is_valid():
        try:
            actions.change_webhook(actor, project, webhook_id, **form.cleaned_data)
        except Refusal as refusal:
            form.add_error("url", refusal.detail)
        else:
            messages.success(request, "The webhook is saved.")
            return redirect(webhook)
    now = timezone.now()
    context = {
        "project": project,
        "section": "webhooks",
        "webhook": webhook,
        "form": form,
        "deliveries": paginate(request, webhook.deliveries.defer("body")),
        "is_sending": webhook.deliveries.due(now).exists(),
    }
    if request.session.get(_UNSEEN_SECRET) == webhook_id:
        del request.session[_UNSEEN_SECRET]
        context["secret"] = next(iter(webhook.secrets(now)), "")
    return render(request, "webhooks/webhook.html", context)


@page
def show_delivery(
    request: HttpRequest, actor: Actor, name: str, webhook_id: int, delivery_id: int
) -> HttpResponse:
    project = project_for(actor, name)
    delivery = actions.delivery_of(actions.webhook_in(actor, project, webhook_id), delivery_id)
    context = {
        "project": project,
        "section": "webhooks",
        "webhook": delivery.webhook,
        "delivery": delivery,
        "body": json.dumps(json.loads(delivery.body), indent=2, ensure_ascii=False),
    }
    return render(request, "webhooks/delivery.html", context)


@action
def ping(request: HttpRequest, actor: Actor, name: str, webhook_id: int) -> HttpResponse:
    return redirect(actions.ping_webhook(actor, project_for(actor, name), webhook_id).webhook)


@action
def redeliver(
    request: HttpRequest, actor: Actor, name: str, webhook_id: int, delivery_id: int
) -> HttpResponse:
    delivery = actions.redeliver(actor, project_for(actor, name), webhook_id, delivery_id)
    messages.success(request, f"{delivery} is sent again.")
    return redirect(delivery.webhook)


@action
def rotate_secret(request: HttpRequest, actor: Actor, name: str, webhook_id: int) -> HttpResponse:
    issued = actions.rotate_secret(actor, project_for(actor, name), webhook_id)
    return _reveal_secret(request, issued.webhook)


@action
def delete(request: HttpRequest, actor: Actor, name: str, webhook_id: int) -> HttpResponse:
    actions.delete_webhook(actor, project_for(actor, name), webhook_id)
    messages.success(request, "The webhook is deleted.")
    return redirect("webhooks", name)


def _reveal_secret(request: HttpRequest, webhook: Webhook) -> HttpResponse:
    """Sessions are not encrypted, so this one holds only the leave to see it once."""
    request.session[_UNSEEN_SECRET] = webhook.pk
    return redirect(webhook)


def _with_last_deliveries(actor: Actor, project: Project) -> list[tuple[Webhook, Delivery | None]]:
    newest = Delivery.objects.filter(webhook=OuterRef("pk")).values("pk")[:1]
    webhooks = actions.webhooks_of(actor, project).annotate(last=Subquery(newest))
    last = Delivery.objects.defer("body").in_bulk([each.last for each in webhooks if each.last])
    return [(each, last.get(each.last)) for each in webhooks]
