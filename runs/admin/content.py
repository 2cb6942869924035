"""The content store and its limits."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from runs.admin.common import RecordAdmin
from runs.snapshots.models import Blob, Folder, SizeLimits, Snapshot


class ContentAdmin(RecordAdmin[Any]):
    list_select_related = ["project"]
    list_filter = ["project"]
    search_fields = ["digest__startswith"]
    search_help_text = "The start of a digest."


@admin.register(Snapshot)
class SnapshotAdmin(ContentAdmin):
    list_display = ["__str__", "project", "files", "size", "created_by", "created_at"]
    list_select_related = ["project", "created_by"]


@admin.register(Folder)
class FolderAdmin(ContentAdmin):
    list_display = ["digest", "project", "files", "size"]


@admin.register(Blob)
class BlobAdmin(ContentAdmin):
    list_display = ["digest", "project", "size"]


@admin.register(SizeLimits)
class SizeLimitsAdmin(admin.ModelAdmin[SizeLimits]):
    """One form, which shows the defaults until it is first saved."""

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: SizeLimits | None = None) -> bool:
        return False

    def get_object(
        self, request: HttpRequest, object_id: str, from_field: str | None = None
    ) -> SizeLimits:
        return SizeLimits.objects.first() or SizeLimits()

    def changelist_view(
        self, request: HttpRequest, extra_context: dict[str, Any] | None = None
    ) -> HttpResponse:
        return redirect("admin:snapshots_sizelimits_change", SizeLimits().pk)
