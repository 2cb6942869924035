from typing import Any

from django.contrib import admin
from django.http import HttpRequest

from runs.admin.common import RecordAdmin
from runs.auditlog.display import details_of
from runs.auditlog.models import Entry, Topic


class TopicFilter(admin.SimpleListFilter):
    title = parameter_name = "topic"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return Topic.choices

    def queryset(self, request: HttpRequest, queryset: Any) -> Any:
        return queryset.about(self.value())


@admin.register(Entry)
class EntryAdmin(RecordAdmin[Entry]):
    list_display = ["at", "who", "what", "project", "particulars"]
    list_select_related = ["user", "project"]
    list_filter = [TopicFilter, "project"]
    search_fields = ["user__username__exact", "token__exact", "subject"]
    search_help_text = "A username, how a token begins, or part of the subject."

    def get_queryset(self, request: HttpRequest) -> Any:
        return super().get_queryset(request).defer(None)

    def who(self, entry: Entry) -> str:
        return f"{entry.author} ({entry.token}…)" if entry.token else entry.author

    def what(self, entry: Entry) -> str:
        return f"{entry.deed} {entry.subject}"

    def particulars(self, entry: Entry) -> str:
        return "; ".join(f"{each.name}: {each.text}" for each in details_of(entry))
