"""Why an old Run or Iteration stays. A Run is kept whole or dropped whole, so no Gate changes."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any

from django.apps import apps
from django.db.models import Case, Exists, F, OuterRef, Q, QuerySet, Value, When

from runs.convergence.models import OPEN, Convergence, Ruling
from runs.database import batches
from runs.forge.models import Candidate
from runs.forge.rules import Entry, deciding
from runs.iterations.models import Baseline, Iteration, Share
from runs.models import (
    Execution,
    GateWatch,
    KeyNews,
    Lane,
    Receipt,
    Request,
    Run,
    Sighting,
    Submission,
)
from runs.models.lanes import LANE_LIFE
from runs.reports.trends import DAYS
from runs.states import OPEN_EXECUTION, Kind, RequestStatus
from runs.webhooks.models import Delivery

# Of `reviews`, which nothing in `runs` imports.
Draft: Any = apps.get_model("reviews", "Draft")
Letter: Any = apps.get_model("mail", "Letter")


class Need(StrEnum):
    RECEIPT = "receipt"
    WORK = "open_work"
    ANSWER = "answer"
    DRAFT = "draft"
    LANE = "lane"
    WATCH = "watched_gate"
    STATUS = "commit_status"
    MESSAGE = "message"
    ASKER = "self_approval"
    FINDINGS = "findings"
    CHART = "chart"
    OTHER = "kept_run"
    PINNED = "pinned"
    SHARED = "share_link"
    RESUMED = "resumed"


WORDS = {
    Need.RECEIPT: "Runs that made a Receipt",
    Need.WORK: "Runs with a waiting sign-off or other open work",
    Need.ANSWER: "Runs in which someone answered a sign-off",
    Need.DRAFT: "Runs with a draft",
    Need.LANE: "Runs that are the newest of a Lane",
    Need.WATCH: "Runs whose Gate is watched",
    Need.STATUS: "Runs that decide a commit's status",
    Need.MESSAGE: "Runs with a webhook or mail still to be sent",
    Need.ASKER: "Runs that bar their submitter from approving",
    Need.FINDINGS: "Runs whose Findings later panels remember",
    Need.CHART: "Runs that the charts have yet to count",
    Need.OTHER: "Runs that a kept Run joined or repeats",
    Need.PINNED: "Iterations that are pinned",
    Need.SHARED: "Iterations with a live share link",
    Need.RESUMED: "Iterations that a kept one resumes",
}
Links = list[tuple[str, Any]]
"""The first of each pair needs the second."""
_RUN = OuterRef("pk")


def needs_of_runs(runs: QuerySet[Run], at: datetime) -> Iterator[tuple[str, Need | None]]:
    """Each one's id and its first Need, but for what other Runs need."""
    rules = [*_for_receipts(), *_in_use(at), *_remembered(at)]
    listed = runs.order_by().annotate(need=_first_of(rules))
    for some in batches(listed.values_list("pk", "need").iterator(), 500):
        decisive = _deciding_among([run for run, need in some if not need])
        for run, need in some:
            yield run, Need(need) if need else Need.STATUS if run in decisive else None


def in_use(runs: QuerySet[Run], at: datetime) -> set[str]:
    """Those that someone may be looking at, so that even their failures' logs stay."""
    listed = runs.order_by().annotate(need=_first_of(_in_use(at)))
    needs = dict(listed.values_list("pk", "need"))
    return {run for run, need in needs.items() if need} | _deciding_among(needs)


def links_to_runs(runs: Iterable[str]) -> Links:
    links: Links = []
    for some in batches(runs, 500):
        joined = Request.objects.filter(execution__origin__run__in=some)
        joined = joined.exclude(run=F("execution__origin__run"))
        links += joined.values_list("run", "execution__origin__run").distinct()
        links += Run.objects.filter(repeats__in=some).order_by().values_list("pk", "repeats")
    return links


def needs_of_iterations(
    iterations: QuerySet[Iteration], at: datetime
) -> Iterator[tuple[str, Need | None]]:
    # Even a deactivated user's, since it would work again with them.
    live = Share.objects.filter(iteration=OuterRef("pk"), revoked_at=None, expires_at__gt=at)
    rules = [
        (Need.PINNED, Q(Exists(Baseline.objects.filter(iteration=OuterRef("pk"))))),
        (Need.SHARED, Q(Exists(live))),
    ]
    for name, need in iterations.annotate(need=_first_of(rules)).values_list("pk", "need"):
        yield name, Need(need) if need else None


def links_to_iterations(iterations: Iterable[str]) -> Links:
    later = Iteration.objects.filter(resumes__id__among=iterations)
    return list(later.values_list("pk", "resumes"))


def unneeded_groups(candidates: Collection[str], links: Links) -> list[list[str]]:
    """Those that nothing else needs, however indirectly. Each group must go all at once."""
    needed_by = defaultdict(list)
    for needer, needed in links:
        needed_by[needer].append(needed)
    kept = _reached([each for each in needed_by if each not in candidates], needed_by)
    neighbours = defaultdict(list)
    for one, other in links:
        if one not in kept and other not in kept:
            neighbours[one].append(other)
            neighbours[other].append(one)
    groups, grouped = [], kept
    for each in candidates:
        if each not in grouped:
            grouped |= (group := _reached([each], neighbours))
            groups.append(sorted(group))
    return groups


def _reached(starts: list[str], onward: Mapping[str, list[str]]) -> set[str]:
    reached = set(starts)
    while starts:
        found = set(onward.get(starts.pop(), ())) - reached
        reached |= found
        starts += found
    return reached


def _first_of(rules: Iterable[tuple[Need, Q]]) -> Case:
    return Case(*(When(rule, then=Value(need.value)) for need, rule in rules), default=Value(""))


def _for_receipts() -> list[tuple[Need, Q]]:
    return [
        (Need.RECEIPT, Q(Exists(Receipt.objects.filter(run=_RUN)))),
        (Need.RECEIPT, _has_request(Receipt.objects.filter(execution__origin=OuterRef("pk")))),
        (Need.ANSWER, _has_request(Submission.objects.filter(request=OuterRef("pk")))),
    ]


def _in_use(at: datetime) -> list[tuple[Need, Q]]:
    requests = Request.objects.filter(run=_RUN)
    unfinished = Q(status=RequestStatus.DEFERRED) | Q(execution__state__in=OPEN_EXECUTION)
    newest = Lane.objects.filter(pk=OuterRef("lane"), used_at__lte=OuterRef("created_at"))
    sighted = Exists(Sighting.objects.filter(run=_RUN))
    pending = Delivery.objects.filter(due_at__isnull=False).values("subject")
    return [
        (Need.WORK, Q(Exists(requests.filter(unfinished)))),
        (Need.WORK, Q(pk__in=Execution.objects.open().values("origin__run"))),
        (Need.DRAFT, Q(pk__in=Draft.objects.values("request__run"))),
        (Need.LANE, Q(Exists(newest.open())) | Q(Exists(newest), sighted)),
        (Need.WATCH, _watched(at)),
        (Need.MESSAGE, Q(pk__in=pending)),
        (Need.MESSAGE, Q(pk__in=Letter.objects.filter(due_at__isnull=False).values("run"))),
    ]


def _watched(at: datetime) -> Q:
    """As long as any new Receipt is followed up, and after that until all news has been told."""
    watches = GateWatch.objects.filter(pk=OuterRef("project"), since__lte=OuterRef("created_at"))
    told = Sighting.objects.filter(run=_RUN, status=OuterRef("status"))
    news = KeyNews.objects.filter(watch=OuterRef("project"))
    return Q(Exists(watches)) & (Q(created_at__gte=at - LANE_LIFE) | ~Exists(told) | Exists(news))


def _remembered(at: datetime) -> list[tuple[Need, Q]]:
    # Who asked for a sign-off may not approve it, however long ago that was.
    signoffs = Request.objects.filter(run=_RUN, kind=Kind.HUMAN, selected=True)
    waiting = signoffs.filter(work__in=Execution.objects.waiting_for_people().values("work"))
    # Forgetting a survivor of a panel that never finished could turn the next one GREEN.
    ruled = Exists(Ruling.objects.filter(convergence=OuterRef("pk")))
    telling = Convergence.objects.filter(Q(ruled) | Q(afresh=True) | Q(status__in=OPEN))
    posted = Candidate.objects.filter(run=_RUN, status__run=_RUN)
    return [
        (Need.ASKER, Q(Exists(signoffs), project__forbid_self_approval=True)),
        (Need.ASKER, Q(Exists(waiting))),
        (Need.FINDINGS, _has_request(telling.filter(execution__origin=OuterRef("pk")))),
        (Need.STATUS, Q(Exists(posted))),
        (Need.CHART, Q(saving=None, created_at__gte=at - timedelta(days=DAYS))),
    ]


def _has_request(such: QuerySet[Any]) -> Q:
    return Q(Exists(Request.objects.filter(Exists(such), run=_RUN)))


def _deciding_among(runs: Collection[str]) -> set[str]:
    """Without one of these, its commit could pass on the strength of another Run alone."""
    statuses = Candidate.objects.filter(run__id__among=runs).values("status")
    columns = "status", "run", "run__options", "submitted_at", "run__created_at"
    commits = defaultdict(list)
    for status, run, options, *times in Candidate.objects.filter(status__in=statuses).values_list(
        *columns
    ):
        kind = (options["origin"][name] for name in ("pull_request", "folder", "pipeline"))
        commits[status].append(Entry(run, *kind, *times))
    return {each.run for entries in commits.values() for each in deciding(entries)}
