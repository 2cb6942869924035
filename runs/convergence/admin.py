"""Convergences and their Findings' memory, which change only through the named actions."""

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from runs.admin.common import RecordAdmin
from runs.convergence.actions import cancel_convergence
from runs.convergence.models import Answer, Convergence, Dismissal, Ruling


@admin.register(Convergence)
class ConvergenceAdmin(RecordAdmin[Convergence]):
    list_display = ["id", "project", "eval", "status", "outcome", "survivors", "created_at"]
    list_select_related = ["project"]
    list_filter = ["status", "project"]
    search_fields = ["id__exact", "execution__id__exact"]
    search_help_text = "The id of a Convergence or of its Execution."
    ordering = ["-created_at"]
    actions = ["cancel"]

    def offers_actions(self, obj: Convergence) -> bool:
        return obj.is_open and not obj.eval

    @admin.action(description="Cancel")
    def cancel(self, request: HttpRequest, chosen: QuerySet[Convergence]) -> None:
        running = chosen & Convergence.objects.open()
        self.act_on_each(request, running, cancel_convergence, "Cancelled")


@admin.register(Answer)
class AnswerAdmin(RecordAdmin[Answer]):
    list_display = ["__str__", "role", "error_code"]
    search_fields = ["convergence__id__exact"]
    search_help_text = "A Convergence's id."


@admin.register(Ruling)
class RulingAdmin(RecordAdmin[Ruling]):
    list_display = ["__str__", "severity", "fate"]
    list_filter = ["fate"]
    search_fields = ["convergence__id__exact", "finding_id__exact"]
    search_help_text = "The id of a Convergence or of a Finding."


@admin.register(Dismissal)
class DismissalAdmin(RecordAdmin[Dismissal]):
    list_display = ["id", "project", "eval", "severity", "author", "created_at", "undone_at"]
    list_select_related = ["project", "author"]
    list_filter = [("undone_at", admin.EmptyFieldListFilter), "project"]
