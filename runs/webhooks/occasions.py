"""Finding sign-offs and Iterations to tell of. The lookout finds Runs and Gates."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from functools import partial

from django.db import transaction
from django.db.models import F

from runs.artifacts.model import family_of
from runs.iterations.models import Iteration
from runs.models import Receipt, Request, Run, Topic
from runs.reports.runs import SUMMARY_RELATIONS
from runs.states import Kind
from runs.webhooks import messages
from runs.webhooks.messages import Message, occasion_of
from runs.webhooks.models import Delivery, Event, Webhook

SLOWEST_COMMIT = timedelta(minutes=5)
"""A row is dated before it is committed, so each look goes back this far before the last."""

Found = Iterator[tuple[str, Callable[[], Message]]]


def stirred_webhooks() -> list[int]:
    """Those whose Project has changed since their last look."""
    seeking = [
        each
        for each in Webhook.objects.active().only("project", "events", "revision")
        if not _SEEKERS.keys().isdisjoint(each.events)
    ]
    topics = Topic.objects.in_bulk({Topic.of_project(each.project_id) for each in seeking})
    return [
        each.pk
        for each in seeking
        if (topic := topics.get(Topic.of_project(each.project_id)))
        and topic.revision != each.revision
    ]


def look_for_news(webhook: Webhook, at: datetime) -> None:
    # Read first, so that a change meanwhile stirs it again.
    topic = Topic.objects.filter(pk=Topic.of_project(webhook.project_id)).first()
    if not (webhook.active and topic and topic.revision != webhook.revision):
        return
    since = max(webhook.since, webhook.looked_at - SLOWEST_COMMIT)
    found = {
        occasion: compose
        for event, seek in _SEEKERS.items()
        if event in webhook.events
        for occasion, compose in seek(webhook.project_id, since)
    }
    told = webhook.deliveries.exclude(occasion="").filter(occasion__among=found)
    for occasion in told.values_list("occasion", flat=True):
        del found[occasion]
    news = sorted(((compose(), name) for name, compose in found.items()), key=lambda n: n[0].at)
    deliveries = [message.delivery(webhook, at, occasion) for message, occasion in news]
    with transaction.atomic(durable=True):
        if Webhook.objects.filter(pk=webhook.pk).update(revision=topic.revision, looked_at=at):
            Delivery.objects.bulk_create(deliveries, ignore_conflicts=True)


def _requested(project: int, since: datetime) -> Found:
    """One message for all the files of a review. A Run that only joins it tells nothing again."""
    waiting = Request.objects.waiting_for_people().filter(
        run__project=project, execution__origin=F("pk"), execution__started_at__gte=since
    )
    rows = waiting.order_by("position").values_list("run", "eval", "pk", "execution__started_at")
    reviews: dict[tuple[str, str], tuple[str, datetime]] = {}
    for run, name, request, started_at in rows:
        reviews.setdefault((run, family_of(name)), (request, started_at))

    def compose(request_id: str, at: datetime) -> Message:
        request = Request.objects.get(pk=request_id)
        return messages.signoff_requested(_run(request.run_id), request, at)

    for review, first in reviews.items():
        yield occasion_of(Event.SIGNOFF_REQUESTED, *review), partial(compose, *first)


def _decided(project: int, since: datetime) -> Found:
    """One message for the files of a review that were decided together."""
    signed = Receipt.objects.filter(
        project=project, kind=Kind.HUMAN, waiver=False, created_at__gte=since
    )
    together = defaultdict(list)
    for receipt in signed.defer("criteria", "covers", "fields", "comment").order_by("pk"):
        together[receipt.run_id, family_of(receipt.eval), receipt.created_at].append(receipt)

    def compose(receipts: list[Receipt]) -> Message:
        return messages.signoff_decided(_run(receipts[0].run_id), receipts)

    for receipts in together.values():
        yield occasion_of(Event.SIGNOFF_DECIDED, receipts[0].pk), partial(compose, receipts)


def _ended(project: int, since: datetime) -> Found:
    played = Iteration.objects.light().defer("overview").exclude(snapshot=None)
    for each in played.filter(project=project, ended_at__gte=since):
        yield occasion_of(Event.ITERATION_ENDED, each.pk), partial(messages.iteration_ended, each)


def _run(run_id: str) -> Run:
    return Run.objects.select_related(*SUMMARY_RELATIONS).defer("reused").get(pk=run_id)


_SEEKERS = {
    Event.SIGNOFF_REQUESTED: _requested,
    Event.SIGNOFF_DECIDED: _decided,
    Event.ITERATION_ENDED: _ended,
}
