"""Sending Deliveries. A Webhook has one sender at a time, which keeps its messages in order."""

import time
from datetime import datetime, timedelta
from http import HTTPStatus

from django.db import transaction
from django.utils import timezone

from runs.outbound.sending import SECONDS, Reply, Unreached, send
from runs.webhooks.models import PING, Attempt, Delivery, Webhook
from runs.webhooks.occasions import look_for_news
from runs.webhooks.signatures import signed_headers

LEASE = timedelta(seconds=3 * SECONDS)
WAITS = (
    timedelta(seconds=5),
    *(timedelta(minutes=count) for count in (1, 5, 30)),
    *(timedelta(hours=count) for count in (2, 5, 10, 24)),
)
KEPT_ATTEMPTS = 20
KEPT_CHARACTERS = 1000


def take(webhook_id: int, at: datetime) -> datetime | None:
    """The end of the lease, unless another sender holds it."""
    free = Webhook.objects.unattended(at).filter(pk=webhook_id)
    return at + LEASE if free.update(attended_until=at + LEASE) else None


def send_all(webhook_id: int, lease: datetime) -> None:
    """Until nothing is due. A fault leaves the lease to run out, and that paces the next try."""
    row = Webhook.objects.filter(pk=webhook_id)
    while webhook := row.filter(attended_until=lease).select_related("project").first():
        look_for_news(webhook, now := timezone.now())
        delivery = webhook.deliveries.due(now).order_by("pk").first()
        renewed = timezone.now() + LEASE if delivery else None
        if not (row.filter(attended_until=lease).update(attended_until=renewed) and renewed):
            return
        assert delivery
        lease = renewed
        _try(webhook, delivery)


def _try(webhook: Webhook, delivery: Delivery) -> None:
    row = Delivery.objects.filter(pk=delivery.pk)
    if delivery.attempts and delivery.is_outdated():
        row.update(due_at=None, superseded=True)
        return
    attempt, reply = _post(webhook, delivery)
    delivered = bool(reply and reply.is_success)
    is_gone = attempt["status"] == HTTPStatus.GONE
    is_last = delivery.tries >= len(WAITS)
    again = None
    if not (delivered or is_gone or is_last or delivery.event == PING):
        again = timezone.now() + max(WAITS[delivery.tries], _asked_to_wait(reply))
    with transaction.atomic(durable=True):
        # Its maintainer may have changed, paused or deleted it meanwhile.
        locking = Webhook.objects.select_for_update(no_key=True)
        unchanged = locking.filter(pk=webhook.pk, url=webhook.url).first()
        row.update(attempts=[*delivery.attempts, attempt][-KEPT_ATTEMPTS:], delivered=delivered)
        row.filter(due_at=delivery.due_at).update(due_at=again, tries=delivery.tries + 1)
        if unchanged and is_gone:
            unchanged.stop("Its receiver answered 410 Gone.")
        elif unchanged and is_last and not _has_got_through_since(delivery):
            unchanged.stop("Nothing reached its receiver for more than a day.")


def _post(webhook: Webhook, delivery: Delivery) -> tuple[Attempt, Reply | None]:
    at, began, body = timezone.now(), time.monotonic(), delivery.body.encode()
    reply, error = None, "The worker cannot read the secret with its secret_key. Make a new one."
    if secrets := webhook.secrets(at):
        headers = signed_headers(secrets, delivery.message_id, at, body)
        try:
            reply = send("POST", webhook.url, headers, body)
            error = "Redirects are not followed." if 300 <= reply.status < 400 else ""
        except Unreached as failure:
            error = str(failure)
    attempt = Attempt(
        at=at.isoformat(timespec="seconds"),
        duration_ms=round((time.monotonic() - began) * 1000),
        status=reply.status if reply else None,
        reply=reply.body.decode(errors="replace")[:KEPT_CHARACTERS] if reply else "",
        error=error,
    )
    return attempt, reply


def _asked_to_wait(reply: Reply | None) -> timedelta:
    asked = reply.headers.get("Retry-After", "") if reply else ""
    is_seconds = asked.isdecimal() and len(asked) < 10
    return min(timedelta(seconds=int(asked) if is_seconds else 0), WAITS[-1])


def _has_got_through_since(delivery: Delivery) -> bool:
    later = Delivery.objects.filter(webhook=delivery.webhook_id, pk__gte=delivery.pk)
    return later.filter(delivered=True).exists()
