"""Projects and their members."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from runs.projects.models import Membership, Project
from runs.snapshots.models import Blob, Folder


class MembershipInline(admin.TabularInline[Membership, Any]):
    model = Membership
    autocomplete_fields = ["project", "user"]
    extra = 0
    verbose_name = "member"

    def get_queryset(self, request: HttpRequest) -> QuerySet[Membership]:
        return super().get_queryset(request).select_related("project", "user")


@admin.register(Project)
class ProjectAdmin(admin.ModelAdmin[Project]):
    list_display = ["name", "trusted", "signoffs_on_request", "monthly_cap_usd", "created_at"]
    list_filter = ["trusted"]
    search_fields = ["name"]
    fieldsets = [
        (None, {"fields": ["name", "trusted"]}),
        (
            "Limits",
            {
                "fields": [
                    "signoff_idle_grace_seconds",
                    "claim_lapse_seconds",
                    "signoffs_on_request",
                    "monthly_cap_usd",
                ]
            },
        ),
    ]
    inlines = [MembershipInline]
    # Deleting from the list would load all of a Project's history, only to refuse.
    actions = None

    def has_delete_permission(self, request: HttpRequest, obj: Project | None = None) -> bool:
        """All history begins with an upload."""
        stored = (model.objects.filter(project=obj).exists() for model in (Folder, Blob))
        return obj is not None and not any(stored)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """An unused Project takes its tokens with it, though none can be deleted alone."""
        deleted, counts, _, protected = super().get_deleted_objects(objs, request)
        return deleted, counts, set(), protected


@admin.register(Membership)
class MembershipAdmin(admin.ModelAdmin[Membership]):
    list_display = ["user", "project", "role"]
    list_select_related = ["user", "project"]
    list_filter = ["role", "project"]
    search_fields = ["user__username"]
    autocomplete_fields = ["project", "user"]
