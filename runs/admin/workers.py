"""The engine's own bookkeeping, for an admin who wonders why nothing moves."""

from typing import Any

from django.contrib import admin
from django.db.models import Count, F, OuterRef, QuerySet, Subquery
from django.db.models.functions import Now
from django.http import HttpRequest, HttpResponse
from django.utils.html import format_html
from huey.contrib.djhuey import HUEY

from runs.admin.common import RecordAdmin
from runs.convergence.models import Convergence
from runs.iterations.models import Batch
from runs.models import Execution, Notice, Run, Topic, Worker
from runs.models.evidence import Evidence
from runs.models.workers import LEASE
from runs.reports.queue import waiting


@admin.register(Worker)
class WorkerAdmin(RecordAdmin[Worker]):
    change_list_template = "admin/workers.html"
    list_display = ["id", "host", "pid", "tags", "role", "commands", "reviews", "heartbeat"]
    ordering = ["host", "pid"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Worker]:
        own = Execution.objects.under_way().filter(worker=OuterRef("pk")).values("worker")
        commands, reviews = (
            Subquery(some.annotate(count=Count("pk")).values("count"))
            for some in (own.filter(origin__provider=""), own.exclude(origin__provider=""))
        )
        workers = super().get_queryset(request).defer(None)
        return workers.annotate(commands=commands, reviews=reviews, age=Now() - F("heartbeat_at"))

    def changelist_view(
        self, request: HttpRequest, extra_context: dict[str, Any] | None = None
    ) -> HttpResponse:
        queue = {"title": "Workers", "waits": waiting(), "backlog": _backlog()}
        return super().changelist_view(request, queue | (extra_context or {}))

    @admin.display(description="labels")
    def tags(self, worker: Worker) -> str | None:
        return ", ".join(worker.labels) or None

    def role(self, worker: Worker) -> str:
        return ("Leads" if worker.leads else "Follows") + (", draining" if worker.draining else "")

    def commands(self, worker: Any) -> str:
        bar = '<meter value="{0}" max="{1}" aria-hidden="true"></meter>{0} of {1}'
        return format_html(bar, worker.commands or 0, worker.slots)

    def reviews(self, worker: Any) -> int:
        return int(worker.reviews or 0)

    @admin.display(description="last heartbeat")
    def heartbeat(self, worker: Any) -> str:
        ago = f"{max(worker.age.total_seconds(), 0):,.0f} s ago"
        return ago if worker.age < LEASE else format_html('<b class="silent">{}: silent</b>', ago)


def _backlog() -> dict[str, int]:
    return {
        "Tasks in Huey's queue": HUEY.pending_count(),
        "Notices that the scheduler has yet to read": Notice.objects.count(),
        "Runs whose fingerprint scripts have yet to end": Run.objects.unprepared().count(),
        "Convergences that no worker has taken": (
            Convergence.objects.open().standalone().free().count()
        ),
        "Batches of cells that no worker has taken": Batch.objects.free().count(),
    }


@admin.register(Evidence)
class EvidenceAdmin(RecordAdmin[Evidence]):
    list_display = ["id", "execution_id", "attempt", "size"]
    search_fields = ["execution__id__exact"]


@admin.register(Notice)
class NoticeAdmin(RecordAdmin[Notice]):
    list_display = ["id", "news"]


@admin.register(Topic)
class TopicAdmin(RecordAdmin[Topic]):
    list_display = ["name", "revision"]
    search_fields = ["name__exact"]
