"""Who is to be told what. It looks only at what is recent, so turning mail on floods nobody."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from django.db.models import Exists, F, OuterRef, Q, QuerySet

from reviews.mail.models import Letter
from reviews.policy import obstacle
from reviews.signoffs import people
from runs.accounts.mail import compose
from runs.artifacts.model import HumanProfile, family_of
from runs.models import Receipt, Request, Run
from runs.projects.models import Project, RunMail, User
from runs.reports.gate import gate_of
from runs.states import Kind, RunStatus

RECENT = timedelta(hours=1)
GATHERING = timedelta(minutes=5)
"""How long a sign-off's message waits for those that its Run's machines may still bring."""
SLOW = timedelta(minutes=1)
LONGEST_RUN = timedelta(days=2)
MOST_LINES = 20


def write_letters(at: datetime) -> None:
    letters = [*_about_waiting_signoffs(at), *_about_decided_runs(at)]
    Letter.objects.bulk_create(letters, ignore_conflicts=True)


def _about_waiting_signoffs(at: datetime) -> Iterator[Letter]:
    """A Run that only joins a sign-off tells nobody again."""
    waiting = Request.objects.waiting_for_people().filter(
        ~Q(run__status=RunStatus.RUNNING) | Q(execution__started_at__lte=at - GATHERING),
        execution__started_at__gt=at - RECENT,
        execution__origin=F("pk"),
    )
    by_run = defaultdict(list)
    for request in waiting.only("run", "eval", "title", "criteria").order_by("position"):
        by_run[request.run_id].append(request)
    for run in _with_names(Run.objects.filter(pk__in=by_run)):
        members = _reachable().filter(memberships__project=run.project_id, mail_signoffs=True)
        untold = members.exclude(pk=run.submitter_id).exclude(pk__in=run.letters.values("user"))
        known = people({(run.project_id, user.pk) for user in untold})
        for user in untold:
            person = known[run.project_id, user.pk]
            reviews: dict[str, Request] = {}
            for request in by_run[run.pk]:
                if not obstacle(HumanProfile.of(request.criteria), person, barred=()):
                    reviews.setdefault(family_of(request.eval), request)
            if reviews:
                yield _letter(run, user, at, "waiting", list(reviews.items()))


def _about_decided_runs(at: datetime) -> Iterator[Letter]:
    told = Letter.objects.filter(run=OuterRef("pk"), user=OuterRef("submitter"))
    listening = _reachable().exclude(mail_runs=RunMail.NONE)
    runs = Run.objects.filter(~Exists(told), submitter__in=listening, cancelled_by=None)
    ended = _just_ended(at).values_list("pk", flat=True)
    signed = _just_signed(at).values_list("run", flat=True)
    for run in _with_names(runs.filter(pk__in={*ended, *signed})):
        gate = gate_of(run)
        is_decided = gate["status"] is not RunStatus.YELLOW and not gate["pending"]
        if is_decided and people({pair := (run.project_id, run.submitter_id)})[pair].role:
            # A message has few lines, so what decided the Gate comes first.
            blocking = sorted(gate["blocking"], key=lambda each: each["status"] != gate["status"])
            yield _letter(run, run.submitter, at, "decided", blocking, gate["status"])


def _just_ended(at: datetime) -> QuerySet[Run]:
    """Those of people who have probably looked away, or who want to hear of all."""
    ended = Run.objects.filter(
        project__in=Project.objects.all(),  # With the next line, it lets an index do the work.
        created_at__gt=at - LONGEST_RUN,
        ended_at__gt=at - RECENT,
    )
    slow = Q(ended_at__gt=F("created_at") + SLOW) & ~Q(Exists(_newer_in_lane("lane", "created_at")))
    return ended.filter(slow | Q(submitter__mail_runs=RunMail.ALL))


def _just_signed(at: datetime) -> QuerySet[Request]:
    """Many Runs of a Lane may have waited for one sign-off. The newest speaks for them."""
    signed = Receipt.objects.filter(
        project__in=Project.objects.all(), kind=Kind.HUMAN, created_at__gt=at - RECENT
    )
    asked = Request.objects.filter(execution__in=signed.values("execution"))
    by_another = asked.exclude(execution__receipt__author=F("run__submitter"))
    newer = _newer_in_lane("run__lane", "run__created_at")
    return by_another.filter(~Exists(newer))


def _newer_in_lane(lane: str, created_at: str) -> QuerySet[Run]:
    return Run.objects.filter(lane=OuterRef(lane), created_at__gt=OuterRef(created_at))


def _reachable() -> QuerySet[User]:
    return User.objects.filter(is_active=True).exclude(email="")


def _with_names(runs: QuerySet[Run]) -> QuerySet[Run]:
    return runs.select_related("project", "lane", "submitter", "snapshot")


def _letter(
    run: Run, user: User, at: datetime, template: str, lines: Sequence[object], status: str = ""
) -> Letter:
    shown, more = lines[:MOST_LINES], max(len(lines) - MOST_LINES, 0)
    text = compose(template, run=run, status=status, lines=shown, more=more, count=len(lines))
    return Letter(run=run, user=user, text=text, due_at=at)
