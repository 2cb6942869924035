"""A review and a draft as the API returns them."""

from datetime import datetime
from typing import Any

from typing_extensions import TypedDict

from reviews.answers import Comment
from reviews.models import Draft
from reviews.policy import Standing
from reviews.review import Review
from reviews.rows import ClaimReport, report_claims
from runs.models.signoffs import Signer


class MemberReport(TypedDict):
    """`answers` is empty until the caller's own is among them. `path` is null without `each`."""

    request: str
    eval: str
    path: str | None
    standing: Standing
    claims: list[ClaimReport]
    answered_by: list[str]
    answers: list[Signer]


class ReviewReport(TypedDict):
    """`members` are the Requests that still wait. `standing` and `self_approval` are the caller's.

    `shortfall` is how many more people would have to be eligible for it ever to pass.
    """

    request: str
    eval: str
    reviewers: list[str]
    approvals: int
    standing: Standing
    why_not: str | None
    self_approval: bool
    shortfall: int
    successor: str | None
    members: list[MemberReport]


class DraftReport(TypedDict):
    """`request` is where it was last saved, which may be an earlier Run of the Lane."""

    request: str | None
    saved_at: datetime | None
    values: dict[str, Any]
    comments: list[Comment]
    viewed: dict[str, str]


def report_review(review: Review) -> ReviewReport:
    return {
        "request": review.id,
        "eval": review.family,
        "reviewers": list(review.policy.reviewers),
        "approvals": review.policy.approvals,
        "standing": review.standing,
        "why_not": review.why_not or None,
        "self_approval": review.is_own,
        "shortfall": review.shortfall,
        "successor": review.successor,
        "members": [
            {
                "request": each.request.pk,
                "eval": each.request.eval,
                "path": each.path or None,
                "standing": each.standing,
                "claims": report_claims(each.signoff.claims),
                "answered_by": [approval.person.name for approval in each.signoff.approvals],
                "answers": review.answers.get(each.request.pk, []),
            }
            for each in review.members
        ],
    }


def report_draft(draft: Draft) -> DraftReport:
    return {
        "request": draft.request_id,
        "saved_at": draft.saved_at,
        "values": draft.values,
        "comments": draft.comments,
        "viewed": draft.viewed,
    }
