"""Noticing that a Run has ended, or that its Gate has changed.

The leader calls `look_out`, beside its scheduling. All that it goes by is in the database, so what
happened while no worker ran is told when one starts.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from django.db import transaction
from django.db.models import F, Q, QuerySet

from runs.models import GateWatch, KeyNews, Receipt, Request, Run, Sighting, Topic
from runs.models.lanes import LANE_LIFE
from runs.models.runs import SLOWEST_SUBMISSION
from runs.reports.gate import gate_of
from runs.reports.runs import SUMMARY_RELATIONS, is_busy
from runs.reports.types import Gate
from runs.states import OPEN_RUN, Kind, RunStatus, Verdict


class Change(NamedTuple):
    """A look at a Run that may have changed. States that pass between two looks are not told."""

    run: Run
    ended: bool
    """True once for each Run."""
    gate: Gate | None
    """None while machines are at work, when the Gate says little."""
    gate_before: RunStatus | None
    """The last that was told, or None if this is the first."""

    @property
    def gate_changed(self) -> bool:
        return self.gate is not None and self.gate["status"] != self.gate_before


class Subscriber(NamedTuple):
    projects: Callable[[], Mapping[int, datetime]]
    """By a Project's id, when the subscription began. It is called four times a second."""
    hear: Callable[[Change], None]
    """Called once for each Change, in the transaction that records it. It only writes rows."""


class _Overtaken(Exception):
    """A leader that has lost its lease may still be looking."""


def stirred_watches(subscribers: Sequence[Subscriber]) -> list[GateWatch]:
    """Those whose Project has changed since the last look. An idle server only reads."""
    wanted: dict[int, datetime] = {}
    for subscriber in subscribers:
        for project, since in subscriber.projects().items():
            wanted[project] = min(since, wanted.get(project, since))
    watches = GateWatch.objects.in_bulk()
    if unwanted := watches.keys() - wanted.keys():
        GateWatch.objects.filter(pk__in=unwanted).delete()
    for project in wanted.keys() - watches.keys():
        start = {"since": wanted[project], "looked_at": wanted[project]}
        watches[project] = GateWatch.objects.get_or_create(project_id=project, defaults=start)[0]
    revisions = _revisions(list(map(Topic.of_project, wanted)))
    return [
        watches[project]
        for project in wanted
        if watches[project].revision != revisions.get(Topic.of_project(project), 0)
    ]


def look_out(watch: GateWatch, subscribers: Sequence[Subscriber], at: datetime) -> None:
    topic = Topic.of_project(watch.pk)
    revision = _revisions([topic]).get(topic, 0)  # First, so that a change meanwhile stirs again.
    hearers = [each.hear for each in subscribers if watch.pk in each.projects()]
    news = list(watch.news.all())
    _sight_new_runs(watch)
    try:
        for run_id in dict.fromkeys([*_moved(watch, at), *_concerned(watch, news, at)]):
            _look_at(run_id, hearers)
    except _Overtaken:
        return
    with transaction.atomic():
        KeyNews.objects.filter(pk__among=[each.pk for each in news]).delete()
        GateWatch.objects.filter(pk=watch.pk).update(revision=revision, looked_at=at)


def _revisions(topics: Collection[str]) -> dict[str, int]:
    return dict(Topic.objects.filter(pk__among=topics).values_list("name", "revision"))


def _sight_new_runs(watch: GateWatch) -> None:
    earliest = max(watch.since, watch.looked_at - SLOWEST_SUBMISSION)
    unseen = Run.objects.filter(project=watch.pk, created_at__gte=earliest, sighting=None)
    Sighting.objects.bulk_create(
        [
            Sighting(run_id=run_id, watch=watch, created_at=created_at)
            for run_id, created_at in unseen.values_list("pk", "created_at")
        ],
        ignore_conflicts=True,
    )


def _moved(watch: GateWatch, at: datetime) -> list[str]:
    """The Runs whose own Requests have changed. Sign-offs outlive a Run."""
    waiting = Q(gate=RunStatus.YELLOW, created_at__gte=at - LANE_LIFE)
    unsettled = watch.sightings.filter(Q(status__in=("", *OPEN_RUN)) | waiting)
    seen = dict(unsettled.order_by("created_at").values_list("pk", "revision"))
    now = _revisions(list(map(Topic.of_run, seen)))
    return [run for run, revision in seen.items() if now.get(Topic.of_run(run), 0) != revision]


def _concerned(watch: GateWatch, news: Sequence[KeyNews], at: datetime) -> Iterator[str]:
    """The Runs that need one of the Keys, newest first."""
    if not news:
        return
    receipts = Receipt.objects.filter(project=watch.pk)
    keys = list({key for each in news for key in each.keys})

    def any_receipt(**such: object) -> bool:
        return receipts.filter(key__among=keys, **such).exists()

    sightings = watch.sightings.order_by("-created_at")
    # What can end a pass reaches any age. A RED after a waiver can, and is no flip.
    if not (any(each.overturns for each in news) or any_receipt(waiver=True)):
        reached = Q(created_at__gte=at - LANE_LIFE)
        if any_receipt(kind=Kind.HUMAN):
            reached |= ~Q(gate=RunStatus.GREEN)
        sightings = sightings.filter(reached)
    runs = {run for each in news for run in each.runs}
    requests = Request.objects.filter(run__in=sightings.values("pk"), key__among=keys)
    runs.update(requests.values_list("run", flat=True))
    if disputed := set(_disputed(receipts.filter(key__among=keys))):
        lists = sightings.values_list("pk", "run__reused").iterator(100)
        runs.update(run for run, reused in lists if not disputed.isdisjoint(reused))
    yield from [run for run in sightings.values_list("pk", flat=True) if run in runs]


def _disputed(receipts: QuerySet[Receipt]) -> Iterator[int]:
    """Where all the Receipts of a Key are GREEN, one more changes nothing for who reused one."""
    failed = receipts.filter(Q(verdict=Verdict.RED) | Q(revocation__isnull=False))
    return iter(receipts.filter(key__in=failed.values("key")).values_list("pk", flat=True))


def _look_at(run_id: str, hearers: Sequence[Callable[[Change], None]]) -> None:
    seen, topic = Sighting.objects.get(pk=run_id), Topic.of_run(run_id)
    revision = _revisions([topic]).get(topic, 0)
    run = Run.objects.select_related(*SUMMARY_RELATIONS).get(pk=run_id)
    change = Change(
        run,
        ended=not run.is_open and seen.status != run.status,
        gate=None if is_busy(run) else gate_of(run),
        gate_before=RunStatus(seen.gate) if seen.gate else None,
    )
    with transaction.atomic(durable=True):
        if not Sighting.objects.filter(pk=run_id, looks=seen.looks).update(
            status=run.status,
            gate=change.gate["status"] if change.gate else seen.gate,
            revision=revision,
            looks=F("looks") + 1,
        ):
            raise _Overtaken
        for hear in hearers:
            hear(change)
