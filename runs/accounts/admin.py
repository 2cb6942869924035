"""Invitations, failed logins, and the groups that a sign-off's `reviewers` can name."""

from typing import Any

from django.contrib import admin
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.models import Group

from runs.accounts.models import Failure, Invitation
from runs.admin.common import RecordAdmin
from runs.projects.models import User

admin.site.unregister(Group)


@admin.register(Invitation)
class InvitationAdmin(RecordAdmin[Invitation]):
    list_display = ["id", "project", "role", "note", "invited_by", "accepted_by", "expires_at"]
    list_select_related = ["project", "invited_by", "accepted_by"]
    list_filter = ["project"]
    search_fields = ["accepted_by__username", "invited_by__username"]


@admin.register(Failure)
class FailureAdmin(RecordAdmin[Failure]):
    list_display = ["origin", "at"]
    search_fields = ["origin"]


class GroupMemberInline(admin.TabularInline[Any, Group]):
    model = User.groups.through
    autocomplete_fields = ["user"]
    extra = 1
    verbose_name = "member"
    verbose_name_plural = "members"


@admin.register(Group)
class GroupAdmin(auth_admin.GroupAdmin):
    """Without permissions: roles in Projects decide what a user may do."""

    fields = ["name"]
    inlines = [GroupMemberInline]
