"""Saving what a person has yet to submit."""

import json
from collections.abc import Callable, Sequence

from django.db import transaction

from reviews.answers import Comment, check_comments
from reviews.models import Draft
from reviews.review import Review
from runs.errors import Conflict, Refusal
from runs.lookups import Located
from runs.models import Submission
from runs.projects.access import Actor
from runs.projects.models import User

MOST_DRAFT_CHARACTERS = 2_000_000


@transaction.atomic(durable=True)
def edit_draft(actor: Actor, located: Located, change: Callable[[Draft], None]) -> Draft:
    """`change` alters the newest `values`, `comments` and `viewed`, so tabs lose no edits.

    It needs no claim, and works on a sign-off that was superseded or that another decided.
    """
    actor.require_signer(located.run.project)
    _lock_drafts(actor.user)
    review = Review(actor, located)
    if not review.requests:
        raise review.refusal()
    # An autosave that was overtaken by the submit must not bring the draft back.
    own = Submission.objects.filter(author=actor.user, voided_at=None, request__run=review.run)
    answered = set(own.values_list("request", flat=True)) & {each.pk for each in review.requests}
    if answered and not (review.answerable or review.successor):
        raise Conflict("You have submitted this review.", code="answered")
    draft = review.draft
    change(draft)
    check_comments(draft.comments)
    if len(json.dumps([draft.values, draft.comments, draft.viewed])) > MOST_DRAFT_CHARACTERS:
        raise Refusal(f"A draft may have {MOST_DRAFT_CHARACTERS:,} characters in all.")
    draft.request = review.requests[0]
    draft.save()
    return draft


@transaction.atomic(durable=True)
def discard_draft(actor: Actor, located: Located) -> None:
    actor.require_signer(located.run.project)
    _lock_drafts(actor.user)
    Draft.objects.filter(pk=Review(actor, located).draft.pk).delete()


def discard_submitted(review: Review, files: int, comments: Sequence[Comment]) -> None:
    """While other files wait, here or in a newer Run, only the comments that were sent go."""
    _lock_drafts(review.actor.user)
    draft = review.draft
    if not draft.pk:
        return
    if files == len(review.answerable) and not review.successor:
        draft.delete()
        return
    sent = {(each.path, each.text) for each in comments}
    draft.comments = [each for each in draft.comments if (each["path"], each["text"]) not in sent]
    draft.save(update_fields=["comments"])


def _lock_drafts(user: User) -> None:
    """By their owner's row, which is there even before the first draft is."""
    User.objects.select_for_update(no_key=True).values("pk").get(pk=user.pk)
