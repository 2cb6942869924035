"""The engine's own bookkeeping, for an admin who wonders why nothing moves."""

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from runs.admin.common import RecordAdmin
from runs.models import Notice, Topic, Worker
from runs.models.evidence import Evidence


@admin.register(Worker)
class WorkerAdmin(RecordAdmin[Worker]):
    list_display = ["id", "host", "pid", "slots", "labels", "leads", "heartbeat_at"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Worker]:
        return super().get_queryset(request).defer(None)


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
