"""Runs and their work."""

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html

from runs.actions.lanes import close_lane
from runs.actions.runs import cancel_run
from runs.admin.common import RecordAdmin
from runs.models import Agenda, Cover, Execution, Lane, Log, Request, Run, TracedInputs


@admin.register(Run)
class RunAdmin(RecordAdmin[Run]):
    list_display = ["id", "project", "status", "lane", "submitter", "eval_count", "created_at"]
    list_select_related = ["project", "lane", "submitter"]
    list_filter = ["status", "project"]
    search_fields = ["id__exact"]
    search_help_text = "A Run's id."
    ordering = ["-created_at"]
    readonly_fields = ["requests_link"]
    actions = ["cancel"]

    @admin.display(description="requests")
    def requests_link(self, run: Run) -> str:
        url = reverse("admin:runs_request_changelist", query={"run__id__exact": run.pk})
        return format_html('<a href="{}">Those that were not reused from the start</a>', url)

    def offers_actions(self, obj: Run) -> bool:
        return obj.is_open

    @admin.action(description="Cancel")
    def cancel(self, request: HttpRequest, runs: QuerySet[Run]) -> None:
        self.act_on_each(request, runs & Run.objects.open(), cancel_run, "Cancelled")


@admin.register(Lane)
class LaneAdmin(RecordAdmin[Lane]):
    list_display = ["name", "project", "used_at", "closed_at"]
    list_select_related = ["project"]
    list_filter = [("closed_at", admin.EmptyFieldListFilter), "project"]
    search_fields = ["name"]
    actions = ["close"]

    def offers_actions(self, obj: Lane) -> bool:
        return obj.closed_at is None

    @admin.action(description="Close")
    def close(self, request: HttpRequest, lanes: QuerySet[Lane]) -> None:
        self.act_on_each(request, lanes & Lane.objects.open(), close_lane, "Closed")


@admin.register(Agenda, Cover, TracedInputs)
class SharedRecordAdmin(RecordAdmin[Agenda | Cover | TracedInputs]):
    list_display = ["digest", "project"]
    list_select_related = ["project"]
    list_filter = ["project"]


@admin.register(Request)
class RequestAdmin(RecordAdmin[Request]):
    list_display = ["id", "eval", "kind", "status", "error_code"]
    list_filter = ["status", "kind"]
    search_fields = ["id__exact", "run__id__exact"]
    search_help_text = "The id of a Request or of its Run."


@admin.register(Execution)
class ExecutionAdmin(RecordAdmin[Execution]):
    list_display = ["id", "project", "state", "verdict", "error_code", "started_at"]
    list_select_related = ["project"]
    list_filter = ["state", "project"]
    search_fields = ["id__exact", "origin__id__exact"]
    search_help_text = "The id of an Execution or of the Request that began it."
    ordering = ["-started_at"]


@admin.register(Log)
class LogAdmin(RecordAdmin[Log]):
    list_display = ["__str__"]
    search_fields = ["execution__id__exact"]
    search_help_text = "An Execution's id."
