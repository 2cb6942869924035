"""The engine's own bookkeeping, for an admin who wonders why nothing moves."""

from django.contrib import admin

from runs.admin.common import RecordAdmin
from runs.models import Notice, Topic, Worker


@admin.register(Worker)
class WorkerAdmin(RecordAdmin[Worker]):
    list_display = ["id", "host", "pid", "slots", "leads", "heartbeat_at"]


@admin.register(Notice)
class NoticeAdmin(RecordAdmin[Notice]):
    list_display = ["id", "news"]


@admin.register(Topic)
class TopicAdmin(RecordAdmin[Topic]):
    list_display = ["name", "revision"]
    search_fields = ["name__exact"]
