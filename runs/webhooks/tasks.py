"""What wakes a Webhook's sender. The rows say what is due, so a lost task loses nothing."""

from datetime import datetime, timedelta
from threading import Thread

from django.utils import timezone
from huey import crontab
from huey.contrib.djhuey import close_db, db_periodic_task, db_task

from runs.database import after_commit
from runs.lookout import Change, Subscriber
from runs.webhooks import messages, outbox
from runs.webhooks.models import Delivery, Event, Webhook
from runs.webhooks.occasions import stirred_webhooks

LOG_LIFE = timedelta(days=30)


@db_task(expires=60)  # type: ignore[untyped-decorator]
def deliver(webhook_id: int) -> None:
    if lease := outbox.take(webhook_id, timezone.now()):
        # Not on Huey's few threads, where slow receivers would hold up every Project's Runs.
        Thread(target=close_db(outbox.send_all), args=(webhook_id, lease), daemon=True).start()


def wake_senders(at: datetime) -> None:
    """The leader's chore. An idle server only reads."""
    # With DISTINCT, SQLite would walk every Delivery there has been.
    due = Delivery.objects.due(at).order_by().values_list("webhook", flat=True)
    wanted = Webhook.objects.unattended(at).filter(pk__in={*due, *stirred_webhooks()})
    for webhook_id in wanted.values_list("pk", flat=True):
        deliver(webhook_id)


def enqueue(delivery: Delivery) -> None:
    delivery.save()
    after_commit(deliver, delivery.webhook_id)


@db_periodic_task(crontab(minute="17"), expires=3600)  # type: ignore[untyped-decorator]
def prune_deliveries() -> None:
    Delivery.objects.filter(created_at__lt=timezone.now() - LOG_LIFE, due_at=None).delete()


def _subscribed_projects() -> dict[int, datetime]:
    newest_first = Webhook.objects.active().order_by("-since")
    return {
        project: since
        for project, since, events in newest_first.values_list("project", "since", "events")
        if Event.RUN_ENDED in events or Event.GATE_CHANGED in events
    }


def _hear(change: Change) -> None:
    now, news = timezone.now(), []
    if change.gate and change.gate_changed:
        news.append(messages.gate_changed(change.run, change.gate, change.gate_before, now))
    if change.ended:
        news.append(messages.run_ended(change.run))
    # Locked, so that none is deleted before its Deliveries are committed.
    listening = change.run.project.webhooks.active().select_for_update(no_key=True)
    for webhook in listening if news else ():
        for message in news:
            if message.event in webhook.events and message.at >= webhook.since:
                enqueue(message.delivery(webhook, now))


SUBSCRIBER = Subscriber(_subscribed_projects, _hear)
