"""Projects, their members and their secrets."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from runs.admin.common import ActionAdmin
from runs.projects.access import Actor
from runs.projects.models import Membership, Project, Secret
from runs.projects.secrets import delete_secret
from runs.snapshots.models import Blob, Folder

MOST_INLINE = 30


class MembershipForm(forms.ModelForm[Membership]):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        """Moving one to another Project would remove a member unseen by the first's audit log."""
        super().__init__(*args, **kwargs)
        if self.instance.pk and "project" in self.fields:
            self.fields["project"].disabled = True


class MembershipInline(admin.TabularInline[Membership, Any]):
    model = Membership
    form = MembershipForm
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
        ("Sign-offs", {"fields": ["protect_criteria", "forbid_self_approval"]}),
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
    # Deleting from the list would load all of a Project's history, only to refuse.
    actions = None

    def get_inlines(self, request: HttpRequest, obj: Project | None) -> list[Any]:
        """Each row costs a query and a form. Many are managed in the list of memberships."""
        is_large = obj and obj.memberships.count() > MOST_INLINE
        return [] if is_large else [MembershipInline]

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
    form = MembershipForm
    list_display = ["user", "project", "role"]
    list_select_related = ["user", "project"]
    list_filter = ["role", "project"]
    search_fields = ["user__username"]
    autocomplete_fields = ["project", "user"]


@admin.register(Secret)
class SecretAdmin(ActionAdmin[Secret]):
    """A value is set in its Project's settings, and is not shown even here."""

    list_display = ["name", "project", "set_by", "set_at"]
    fields = ["name", "project", "set_by", "set_at"]
    list_select_related = ["project", "set_by"]
    list_filter = ["project"]
    search_fields = ["name"]
    actions = ["delete"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Secret | None = None) -> bool:
        return False

    @admin.action(description="Delete")
    def delete(self, request: HttpRequest, secrets: QuerySet[Secret]) -> None:
        def act(actor: Actor, secret: Secret) -> None:
            delete_secret(actor, secret.project, secret.name)

        self.act_on_each(request, secrets, act, "Deleted")
