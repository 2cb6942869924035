"""Projects, their members and their secrets."""

from typing import Any, TypeVar

from django import forms
from django.contrib import admin
from django.db import transaction
from django.db.models import Model, QuerySet
from django.http import HttpRequest

from runs.accounts.members import revoke_tokens_for
from runs.admin.common import ActionAdmin
from runs.auditlog.recording import actor_of
from runs.projects.access import Actor
from runs.projects.models import Membership, Project, Role, Secret
from runs.projects.secrets import delete_secret
from runs.snapshots.models import Blob, Folder

M = TypeVar("M", bound=Model)

MOST_INLINE = 30


class MembershipForm(forms.ModelForm[Membership]):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        """Moving one to another Project or user would remove a member, and keep their tokens."""
        super().__init__(*args, **kwargs)
        for name in self.fields.keys() & {"project", "user"}:
            self.fields[name].disabled = bool(self.instance.pk)


class MembershipInline(admin.TabularInline[Membership, Any]):
    model = Membership
    form = MembershipForm
    autocomplete_fields = ["project", "user"]
    extra = 0
    verbose_name = "member"

    def get_queryset(self, request: HttpRequest) -> QuerySet[Membership]:
        return super().get_queryset(request).select_related("project", "user")


class WithMembers(admin.ModelAdmin[M]):
    """For a page whose only inline is of memberships."""

    def save_formset(self, request: HttpRequest, form: Any, formset: Any, change: bool) -> None:
        for row in formset.initial_forms:
            if row.has_changed():
                role = None if row in formset.deleted_forms else row.instance.role
                revoke_tokens_for(role, row.instance, actor_of(request))
        super().save_formset(request, form, formset, change)


@admin.register(Project)
class ProjectAdmin(WithMembers[Project]):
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

    def save_model(self, request: HttpRequest, obj: Membership, form: Any, change: bool) -> None:
        revoke_tokens_for(Role(obj.role), obj, actor_of(request))
        super().save_model(request, obj, form, change)

    def delete_model(self, request: HttpRequest, obj: Membership) -> None:
        revoke_tokens_for(None, obj, actor_of(request))
        super().delete_model(request, obj)

    @transaction.atomic
    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Membership]) -> None:
        for membership in queryset:
            self.delete_model(request, membership)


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
