from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from runs.admin.common import RecordAdmin
from runs.iterations.actions import cancel_iteration
from runs.iterations.models import Answer, Baseline, Batch, Cell, Iteration, Share
from runs.iterations.sharing import revoke_share


@admin.register(Iteration)
class IterationAdmin(RecordAdmin[Iteration]):
    list_display = ["id", "project", "status", "submitter", "done", "total", "created_at"]
    list_select_related = ["project", "submitter"]
    list_filter = ["status", "project"]
    search_fields = ["id__exact"]
    search_help_text = "An Iteration's id."
    ordering = ["-created_at"]
    actions = ["cancel"]

    def offers_actions(self, obj: Iteration) -> bool:
        return obj.is_open

    @admin.action(description="Cancel")
    def cancel(self, request: HttpRequest, iterations: QuerySet[Iteration]) -> None:
        running = iterations & Iteration.objects.running()
        self.act_on_each(request, running, cancel_iteration, "Cancelled")


@admin.register(Cell)
class CellAdmin(RecordAdmin[Cell]):
    list_display = ["__str__", "outcome", "errors", "warnings"]
    list_filter = ["outcome"]
    search_fields = ["iteration__id__exact"]
    search_help_text = "An Iteration's id."


@admin.register(Answer)
class AnswerAdmin(RecordAdmin[Answer]):
    list_display = ["id", "project", "iteration_id", "created_at"]
    list_select_related = ["project"]
    search_fields = ["iteration__id__exact"]
    search_help_text = "An Iteration's id."
    ordering = ["-created_at"]


@admin.register(Batch)
class BatchAdmin(RecordAdmin[Batch]):
    list_display = ["__str__", "holder", "deaths"]


@admin.register(Baseline)
class BaselineAdmin(RecordAdmin[Baseline]):
    list_display = ["__str__", "project", "pinned_by", "pinned_at"]
    list_select_related = ["project", "pinned_by"]


@admin.register(Share)
class ShareAdmin(RecordAdmin[Share]):
    list_display = ["__str__", "created_by", "expires_at", "revoked_at"]
    list_select_related = ["created_by"]
    list_filter = [("revoked_at", admin.EmptyFieldListFilter)]
    search_fields = ["iteration__id__exact"]
    search_help_text = "An Iteration's id."
    actions = ["revoke"]

    def offers_actions(self, obj: Share) -> bool:
        return obj.revoked_at is None

    @admin.action(description="Revoke")
    def revoke(self, request: HttpRequest, shares: QuerySet[Share]) -> None:
        self.act_on_each(request, shares.filter(revoked_at=None), revoke_share, "Revoked")
