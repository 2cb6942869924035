"""All of it is for maintainers: a URL can be a credential, and a reply is the receiver's own."""

from collections.abc import Collection
from typing import NamedTuple

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from yarl import URL

from runs.auditlog import entries as audit
from runs.database import after_commit
from runs.errors import Conflict, Refusal
from runs.lookups import the_one
from runs.outbound.sending import check_url
from runs.projects.access import Actor
from runs.projects.models import Project, Role
from runs.projects.secrets import encrypt
from runs.webhooks import messages
from runs.webhooks.models import Delivery, Event, Webhook
from runs.webhooks.signatures import new_secret
from runs.webhooks.tasks import deliver, enqueue

MOST_WEBHOOKS = 20


class Issued(NamedTuple):
    webhook: Webhook
    secret: str


def webhooks_of(actor: Actor, project: Project) -> QuerySet[Webhook]:
    actor.require(project, Role.MAINTAINER, "see or change its webhooks")
    return project.webhooks.all()


def webhook_in(actor: Actor, project: Project, webhook_id: int) -> Webhook:
    return the_one(webhooks_of(actor, project).filter(pk=webhook_id), f"webhook {webhook_id}")


def delivery_of(webhook: Webhook, delivery_id: int) -> Delivery:
    return the_one(webhook.deliveries.filter(pk=delivery_id), f"delivery {delivery_id}")


@transaction.atomic(durable=True)
def add_webhook(actor: Actor, project: Project, url: str, events: Collection[str]) -> Issued:
    existing = webhooks_of(actor, project)
    Project.objects.select_for_update(no_key=True).get(pk=project.pk)
    if existing.count() >= MOST_WEBHOOKS:
        raise Conflict(f"A Project has at most {MOST_WEBHOOKS} webhooks.")
    secret, now = new_secret(), timezone.now()
    webhook = project.webhooks.create(
        url=_checked_url(url, existing),
        events=_checked_events(events),
        set_by=actor.user,
        encrypted_secret=encrypt(secret).encode(),
        secret_made_at=now,
        since=now,
        looked_at=now,
    )
    audit.record(audit.Event.WEBHOOK_ADDED, actor, project, webhook, **_settings(webhook))
    return Issued(webhook, secret)


@transaction.atomic(durable=True)
def change_webhook(
    actor: Actor,
    project: Project,
    webhook_id: int,
    *,
    url: str | None = None,
    events: Collection[str] | None = None,
    active: bool | None = None,
) -> Webhook:
    """What is left out stays. What happened while it was paused is not told afterwards."""
    webhook = _locked(actor, project, webhook_id)
    before, old_url = _settings(webhook), webhook.url
    if url not in (None, webhook.url):
        webhook.url = _checked_url(url or "", project.webhooks.exclude(pk=webhook.pk))
    if events is not None:
        webhook.events = _checked_events(events)
    if active and not webhook.active:
        webhook.active, webhook.stopped_because, webhook.since = True, "", timezone.now()
    webhook.set_by = actor.user
    webhook.save(update_fields=["url", "events", "active", "stopped_because", "since", "set_by"])
    if active is False and webhook.active:
        webhook.stop()
    moved = {"url": "changed"} if webhook.url != old_url else {}
    if changed := audit.changes(before, _settings(webhook)) | moved:
        audit.record(audit.Event.WEBHOOK_CHANGED, actor, project, webhook, **changed)
    return webhook


@transaction.atomic(durable=True)
def rotate_secret(actor: Actor, project: Project, webhook_id: int) -> Issued:
    """For a day the old one signs too, so that the receiver can change over without a gap."""
    webhook, secret = _locked(actor, project, webhook_id), new_secret()
    webhook.encrypted_old_secret = webhook.encrypted_secret
    webhook.encrypted_secret, webhook.secret_made_at = encrypt(secret).encode(), timezone.now()
    webhook.save(update_fields=["encrypted_secret", "encrypted_old_secret", "secret_made_at"])
    audit.record(audit.Event.WEBHOOK_ROTATED, actor, project, webhook)
    return Issued(webhook, secret)


@transaction.atomic(durable=True)
def delete_webhook(actor: Actor, project: Project, webhook_id: int) -> None:
    webhook = _locked(actor, project, webhook_id)
    audit.record(audit.Event.WEBHOOK_DELETED, actor, project, webhook, **_settings(webhook))
    webhook.delete()


@transaction.atomic(durable=True)
def ping_webhook(actor: Actor, project: Project, webhook_id: int) -> Delivery:
    """It is tried once, even if the Webhook is paused."""
    webhook, now = _locked(actor, project, webhook_id), timezone.now()
    enqueue(delivery := messages.ping(webhook, now).delivery(webhook, now))
    return delivery


@transaction.atomic(durable=True)
def redeliver(actor: Actor, project: Project, webhook_id: int, delivery_id: int) -> Delivery:
    """With the same id and body, and its retries anew."""
    delivery = delivery_of(_locked(actor, project, webhook_id), delivery_id)
    if delivery.is_outdated():
        raise Conflict(
            f"The Gate of {delivery.subject} may have changed since, so this is not sent again.",
            code="outdated",
        )
    delivery.due_at, delivery.tries = timezone.now(), 0
    delivery.save(update_fields=["due_at", "tries"])
    after_commit(deliver, webhook_id)
    return delivery


def _locked(actor: Actor, project: Project, webhook_id: int) -> Webhook:
    found = webhooks_of(actor, project).select_for_update().filter(pk=webhook_id)
    return the_one(found, f"webhook {webhook_id}")


def _settings(webhook: Webhook) -> dict[str, object]:
    """For the audit log, which keeps no credential, and so no path."""
    return {"host": URL(webhook.url).host, "events": webhook.events, "active": webhook.active}


def _checked_url(url: str, others: QuerySet[Webhook]) -> str:
    check_url(url := url.strip())
    if twin := others.filter(url=url).first():
        raise Conflict(f"{twin} already has that URL.")
    return url


def _checked_events(events: Collection[str]) -> list[str]:
    if chosen := [each for each in Event.values if each in events]:
        return chosen
    raise Refusal("Choose at least one event.")
