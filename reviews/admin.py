"""Claims, answers and drafts in the admin, which shows an admin no more than pages would."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from reviews.actions import unclaim
from reviews.models import Draft
from runs.admin.common import RecordAdmin
from runs.lookups import request_for
from runs.models import Claim, Submission
from runs.projects.access import Actor


@admin.register(Claim)
class ClaimAdmin(RecordAdmin[Claim]):
    list_display = ["execution", "user", "since", "lapses_at"]
    list_select_related = ["execution", "user"]
    search_fields = ["execution__id__exact", "user__username__exact"]
    search_help_text = "An Execution's id, or a username."
    actions = ["release_claims"]

    @admin.action(description="Release")
    def release_claims(self, request: HttpRequest, claims: QuerySet[Claim]) -> None:
        self.act_on_each(request, claims, _release, "Released")


@admin.register(Submission)
class SubmissionAdmin(RecordAdmin[Submission]):
    list_display = ["__str__", "author", "verdict", "self_approved", "created_at"]
    list_select_related = ["author"]
    list_filter = ["verdict", "self_approved", "project"]
    search_fields = ["request__id__exact", "author__username__exact"]
    search_help_text = "A Request's id, or a username. An answer shows once it is in a Receipt."

    def get_queryset(self, request: HttpRequest) -> QuerySet[Submission]:
        return super().get_queryset(request).exclude(receipt=None)


@admin.register(Draft)
class DraftAdmin(RecordAdmin[Draft]):
    list_display = ["family", "user", "saved_at"]
    list_select_related = ["user"]

    def get_fields(self, request: HttpRequest, obj: Draft | None = None) -> list[Any]:
        return ["user", "family", "request", "saved_at"]


def _release(actor: Actor, claim: Claim) -> None:
    # The Request that began it may have been superseded while others still wait.
    execution = claim.execution
    waiting = execution.requests.deferred().values_list("pk", flat=True).first()
    unclaim(actor, request_for(actor, waiting or execution.origin_id), claim.user.username)
