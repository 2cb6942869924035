import json
from datetime import datetime
from functools import partial
from typing import Any

from django.http import HttpResponse
from ninja import Field, Query, Router, Schema
from pydantic import ConfigDict
from typing_extensions import TypedDict

from runs.api.common import Call, Page, Paging, answer, page_of
from runs.projects.access import project_for
from runs.webhooks import actions
from runs.webhooks.models import Attempt, Delivery, DeliveryState, Event, Webhook

router = Router(tags=["Webhooks"])
ALL = "/projects/{project}/webhooks"
ONE = ALL + "/{webhook}"


class NewWebhook(Schema):
    model_config = ConfigDict(extra="forbid")

    url: str
    events: list[Event] = Field(list(Event), min_length=1)


class WebhookChanges(Schema):
    model_config = ConfigDict(extra="forbid")

    url: str | None = None
    events: list[Event] | None = Field(None, min_length=1)
    active: bool | None = None


class WebhookReport(TypedDict):
    id: int
    url: str
    events: list[Event]
    active: bool
    stopped_because: str | None
    set_by: str


class IssuedWebhook(WebhookReport):
    """`secret` is not shown again."""

    secret: str


class DeliveryReport(TypedDict):
    """`message_id` is the header webhook-id. `due_at` is when it is tried next."""

    id: int
    message_id: str
    event: str
    state: DeliveryState
    created_at: datetime
    due_at: datetime | None
    attempts: list[Attempt]
    body: dict[str, Any]


@router.get(ALL, response=Page[WebhookReport])
def list_webhooks(request: Call, project: str, paging: Query[Paging]) -> HttpResponse:
    """For maintainers, like every route of webhooks."""
    found = actions.webhooks_of(request.auth, project_for(request.auth, project))
    return page_of(found.select_related("set_by"), paging, partial(map, _report))


@router.post(ALL, response=IssuedWebhook)
def add_webhook(request: Call, project: str, body: NewWebhook) -> HttpResponse:
    found = project_for(request.auth, project)
    return _issued(actions.add_webhook(request.auth, found, body.url, body.events))


@router.get(ONE, response=WebhookReport)
def show_webhook(request: Call, project: str, webhook: int) -> HttpResponse:
    found = project_for(request.auth, project)
    return answer(_report(actions.webhook_in(request.auth, found, webhook)))


@router.patch(ONE, response=WebhookReport)
def change_webhook(request: Call, project: str, webhook: int, body: WebhookChanges) -> HttpResponse:
    """Pausing it gives up what is pending."""
    found = project_for(request.auth, project)
    return answer(_report(actions.change_webhook(request.auth, found, webhook, **dict(body))))


@router.post(f"{ONE}/secret", response=IssuedWebhook)
def rotate_secret(request: Call, project: str, webhook: int) -> HttpResponse:
    """Make a new secret. For 24 hours, messages are signed with the old one too."""
    return _issued(actions.rotate_secret(request.auth, project_for(request.auth, project), webhook))


@router.post(f"{ONE}/ping", response=DeliveryReport)
def ping_webhook(request: Call, project: str, webhook: int) -> HttpResponse:
    """A worker sends it, once. The Delivery then says how it went."""
    found = project_for(request.auth, project)
    return answer(_report_delivery(actions.ping_webhook(request.auth, found, webhook)))


@router.get(f"{ONE}/deliveries", response=Page[DeliveryReport])
def list_deliveries(
    request: Call, project: str, webhook: int, paging: Query[Paging]
) -> HttpResponse:
    """Those of the last 30 days, newest first."""
    found = actions.webhook_in(request.auth, project_for(request.auth, project), webhook)
    return page_of(found.deliveries.all(), paging, partial(map, _report_delivery))


@router.get(ONE + "/deliveries/{delivery}", response=DeliveryReport)
def show_delivery(request: Call, project: str, webhook: int, delivery: int) -> HttpResponse:
    found = actions.webhook_in(request.auth, project_for(request.auth, project), webhook)
    return answer(_report_delivery(actions.delivery_of(found, delivery)))


@router.post(ONE + "/deliveries/{delivery}/redeliver", response=DeliveryReport)
def redeliver(request: Call, project: str, webhook: int, delivery: int) -> HttpResponse:
    """With the same id and body. A Gate that has changed since is refused, as `outdated`."""
    found = project_for(request.auth, project)
    return answer(_report_delivery(actions.redeliver(request.auth, found, webhook, delivery)))


@router.delete(ONE, response={204: None})
def delete_webhook(request: Call, project: str, webhook: int) -> HttpResponse:
    """With its Deliveries."""
    actions.delete_webhook(request.auth, project_for(request.auth, project), webhook)
    return HttpResponse(status=204)


def _issued(issued: actions.Issued) -> HttpResponse:
    return answer(IssuedWebhook(**_report(issued.webhook), secret=issued.secret))


def _report(webhook: Webhook) -> WebhookReport:
    return {
        "id": webhook.pk,
        "url": webhook.url,
        "events": webhook.events,
        "active": webhook.active,
        "stopped_because": webhook.stopped_because or None,
        "set_by": webhook.set_by.username,
    }


def _report_delivery(delivery: Delivery) -> DeliveryReport:
    return {
        "id": delivery.pk,
        "message_id": delivery.message_id,
        "event": delivery.event,
        "state": delivery.state,
        "created_at": delivery.created_at,
        "due_at": delivery.due_at,
        "attempts": delivery.attempts,
        "body": json.loads(delivery.body),
    }
