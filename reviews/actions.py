"""Claiming and answering sign-offs. Each action locks its review first, and so settles races."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from reviews import drafts, quorum
from reviews.answers import Answer, Comment, check_comments, checked
from reviews.policy import Standing
from reviews.review import Member, Review, path_of
from runs.auditlog.entries import Event, record
from runs.errors import Conflict, Refusal
from runs.lookups import Located
from runs.models import Request
from runs.models.signoffs import Claim, Submission, announce_claims
from runs.projects.access import Actor
from runs.projects.models import Role, User
from runs.states import Verdict


@transaction.atomic(durable=True)
def claim(actor: Actor, located: Located) -> None:
    """Of every file of the review that is free. Claiming again puts off the lapse."""
    review = _locked(actor, located)
    if not review.answerable:
        raise review.refusal()
    now = timezone.now()
    lapses_at = now + timedelta(seconds=review.project.claim_lapse_seconds)
    fresh = [each.execution for each in review.answerable if each.standing is Standing.OPEN]
    quorum.void_uncounted(review.answerable)
    Claim.objects.filter(execution__among=fresh).lapsed(now).delete()
    _claims_on(review.answerable).filter(user=actor.user).update(lapses_at=lapses_at)
    Claim.objects.bulk_create(
        Claim(execution_id=each, user=actor.user, since=now, lapses_at=lapses_at) for each in fresh
    )
    announce_claims(fresh)


@transaction.atomic(durable=True)
def unclaim(actor: Actor, located: Located, claimant: str | None = None) -> None:
    """One's own claim, or for a maintainer another's. In a quorum that one must be named."""
    review = _locked(actor, located)
    if not review.members:
        raise review.refusal()
    own, holders = actor.user.username, [each.name for each in review.claims]
    if claimant and claimant not in (own, *holders):
        raise Conflict(f"{claimant} has no claim on this sign-off.", code="not_claimed")
    is_only_anothers = review.policy.approvals == 1 and holders and own not in holders
    names = [claimant] if claimant else holders if is_only_anothers else [own]
    if names != [own] and not actor.has_role(review.project, Role.MAINTAINER):
        cause = f"Only a maintainer may release the claim of {', '.join(names)}."
        raise Conflict(cause, code="claimed")
    theirs = _claims_on(review.members).filter(user__in=User.objects.filter(username__in=names))
    released = set(theirs.values_list("execution", flat=True))
    theirs.delete()
    if released and names != [own]:
        _record(Event.SIGNOFF_RELEASED, review, claimants=names)
    announce_claims(released)


def submit(
    actor: Actor,
    located: Located,
    verdict: Verdict,
    fields: dict[str, Any],
    comment: str,
    comments: Sequence[Comment] = (),
) -> None:
    """For this Request alone, even if it is one file of several."""
    request_id = located.run.request_id(located.position)
    submit_review(actor, located, {request_id: Answer(verdict, fields, comment)}, comments)


@transaction.atomic(durable=True)
def submit_review(
    actor: Actor,
    located: Located,
    answers: Mapping[str, Answer],
    comments: Sequence[Comment] = (),
    *,
    claiming: bool = False,
) -> None:
    """All of the answers, by Request, or none. Repeating it does nothing.

    Files that are left out go on waiting. `claiming` spares a free sign-off the prior claim.
    """
    review = _locked(actor, located)
    check_comments(comments)
    requests = _requests_named(review, list(answers))
    placed = _placed(comments, requests, answers)
    members = {each.request.pk: each for each in review.members}
    earlier, now = _own_submissions(actor.user, requests), timezone.now()
    fresh = []
    for request in requests:
        member = members.get(request.pk)
        may_answer = member and member.standing.may_answer
        if not may_answer and request.pk not in earlier:
            raise review.refusal(request.pk)
        answer = checked(request, answers[request.pk])
        if not may_answer and earlier[request.pk] == (*answer, placed[request.pk]):
            continue
        if not (member and may_answer and (claiming or member.standing is Standing.CLAIMED)):
            raise review.refusal(request.pk)
        submission = Submission(
            project=review.project,
            work=request.work,
            request=request,
            author=actor.user,
            comments=placed[request.pk],
            created_at=now,
            **answer._asdict(),
        )
        fresh.append((member, submission))
    if fresh:
        drafts.discard_submitted(review, len(fresh), comments)
        quorum.count(fresh)
        for verdict in Verdict:
            if keys := [each.request.key for _, each in fresh if each.verdict == verdict]:
                _record(Event.SIGNOFF_SUBMITTED, review, verdict=verdict, keys=keys)


@transaction.atomic(durable=True)
def retract(actor: Actor, located: Located) -> None:
    """Take back one's approvals in a review that still waits for others."""
    review = _locked(actor, located)
    answered = [each for each in review.members if each.standing is Standing.ANSWERED]
    if not review.members:
        raise review.refusal()
    if not answered:
        raise Conflict("You have no approval here to retract.")
    own = Submission.objects.pending().filter(author=actor.user)
    own.filter(work__among=[m.request.work for m in answered]).update(voided_at=timezone.now())
    _record(Event.SIGNOFF_RETRACTED, review, keys=[each.request.key for each in answered])
    announce_claims([each.execution for each in answered])


def _record(event: Event, review: Review, **details: object) -> None:
    """Never what they wrote, to which the others of a quorum are blind."""
    record(event, review.actor, review.project, review.family, **details, run=review.run.pk)


def _locked(actor: Actor, located: Located) -> Review:
    actor.require_signer(located.run.project)
    return Review(actor, located).lock()


def _claims_on(members: Sequence[Member]) -> QuerySet[Claim]:
    return Claim.objects.filter(execution__among=[each.execution for each in members])


def _requests_named(review: Review, names: Sequence[str]) -> list[Request]:
    if not names:
        raise Refusal("Give a verdict for at least one file.")
    known = {each.pk for each in review.requests}
    for name in names:
        if name == review.id and name not in known:
            raise review.refusal(name)
        if name not in known:
            raise Refusal(f"{name} is not a Request of the review of {review.family}.")
    wanted = set(names)
    return [each for each in review.requests if each.pk in wanted]


def _placed(
    comments: Sequence[Comment], requests: Sequence[Request], answers: Mapping[str, Answer]
) -> dict[str, list[dict[str, Any]]]:
    """By Request. One that is on none of their files goes with a RED, where it will be read."""
    by_path = {path_of(each): each.pk for each in requests}
    reds = (each.pk for each in requests if answers[each.pk].verdict is Verdict.RED)
    otherwise = next(reds, requests[0].pk)
    placed: dict[str, list[dict[str, Any]]] = {each.pk: [] for each in requests}
    for comment in comments:
        if comment.text.strip():
            placed[by_path.get(comment.path, otherwise)].append(comment.model_dump())
    return placed


def _own_submissions(user: User, requests: Sequence[Request]) -> dict[str, tuple[Any, ...]]:
    """By Request, what this person submitted there and still stands."""
    standing = Submission.objects.filter(author=user, voided_at=None, receipt__revocation=None)
    columns = "request", "verdict", "fields", "comment", "comments"
    there = standing.filter(request__among=[each.pk for each in requests])
    return {request: tuple(said) for request, *said in there.values_list(*columns)}
