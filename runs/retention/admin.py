from typing import Any

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.html import format_html

from runs.retention.actions import save_period
from runs.retention.models import Retention
from runs.retention.wording import describe


@admin.register(Retention)
class RetentionAdmin(admin.ModelAdmin[Retention]):
    readonly_fields = ["due_at", "pruned_at", "outcome"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Retention | None = None) -> bool:
        return False

    def get_object(
        self, request: HttpRequest, object_id: str, from_field: str | None = None
    ) -> Retention:
        return Retention.current()

    def changelist_view(
        self, request: HttpRequest, extra_context: dict[str, Any] | None = None
    ) -> HttpResponse:
        return redirect("admin:retention_retention_change", Retention().pk)

    def save_model(self, request: HttpRequest, obj: Retention, form: Any, change: bool) -> None:
        if form.has_changed():
            save_period(obj.days)

    @admin.display(description="what it did")
    def outcome(self, retention: Retention) -> str:
        if not retention.summary:
            return "-"
        return format_html('<pre class="record">{}</pre>', "\n".join(describe(retention.summary)))
