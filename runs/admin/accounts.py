"""Users, their tokens and their login links. A secret is shown once and never stored."""

from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.auth import admin as auth_admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from runs.admin.common import ActionAdmin, RecordAdmin
from runs.admin.projects import MembershipInline, WithMembers
from runs.auditlog.recording import actor_of
from runs.projects.access import Actor
from runs.projects.actions import issue_login_link, issue_token, revoke_token
from runs.projects.models import LoginLink, Token, User


class UsersProjectsInline(MembershipInline):
    verbose_name, verbose_name_plural = "Project", "Projects"


@admin.register(User)
class UserAdmin(WithMembers[User], ActionAdmin[User], auth_admin.UserAdmin[User]):
    list_display = ["username", "email", "is_active", "is_superuser", "last_login"]
    list_filter = ["is_active", "is_superuser"]
    fieldsets = [
        (None, {"fields": ["username", "password", "is_active", "is_superuser"]}),
        ("Details", {"fields": ["first_name", "last_name", "email", "last_login", "date_joined"]}),
    ]
    inlines = [UsersProjectsInline]
    actions = ["issue_login_links"]

    def get_readonly_fields(self, request: HttpRequest, obj: User | None = None) -> list[str]:
        # No admin can lock themselves out, so one always remains.
        own = ["is_active", "is_superuser"] if obj == request.user else []
        return ["last_login", "date_joined", *own]

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        obj.is_staff = obj.is_superuser
        super().save_model(request, obj, form, change)

    def offers_actions(self, obj: User) -> bool:
        return obj.is_active

    @admin.action(description="Issue a login link")
    def issue_login_links(self, request: HttpRequest, users: QuerySet[User]) -> HttpResponse | None:
        links: dict[User, str] = {}

        def issue(actor: Actor, user: User) -> None:
            links[user] = issue_login_link(user, actor)

        self.act_on_each(request, users.filter(is_active=True), issue, "Issued a login link for")
        if not links:
            return None
        note = "A link logs in whoever opens it, once, within 24 hours."
        return self.page(
            request, "admin/secrets.html", title="Login links", secrets=links, note=note
        )


class TokenForm(forms.ModelForm[Token]):
    def clean(self) -> None:
        user, project = self.cleaned_data.get("user"), self.cleaned_data.get("project")
        if user and not user.is_active:
            self.add_error("user", f"{user} is deactivated.")
        elif user and project and not Actor(user).role_in(project):
            self.add_error("user", f"{user} is not a member of {project}. Add them to it first.")


@admin.register(Token)
class TokenAdmin(ActionAdmin[Token]):
    form = TokenForm
    list_display = ["hint", "user", "project", "role", "can_sign", "ci", "created_at", "revoked_at"]
    list_select_related = ["user", "project"]
    list_filter = [("revoked_at", admin.EmptyFieldListFilter), "can_sign", "project"]
    search_fields = ["hint", "user__username"]
    autocomplete_fields = ["user", "project"]
    actions = ["revoke"]

    def has_change_permission(self, request: HttpRequest, obj: Token | None = None) -> bool:
        """Its holder was given certain powers. For others, make another token."""
        return False

    def get_fields(self, request: HttpRequest, obj: Token | None = None) -> list[Any]:
        return list(self.list_display) if obj else ["user", "project", "role", "can_sign", "ci"]

    def save_model(self, request: HttpRequest, obj: Token, form: Any, change: bool) -> None:
        # On the instance, which lives no longer than this request. A message would go in a cookie.
        vars(obj)["secret"] = issue_token(obj, actor_of(request))

    def response_add(
        self, request: HttpRequest, obj: Token, post_url_continue: str | None = None
    ) -> HttpResponse:
        secrets = {f"{obj.user} in {obj.project}": vars(obj)["secret"]}
        note = "Give it to programs as ARTIFACTIZE_TOKEN."
        return self.page(request, "admin/secrets.html", title="Token", secrets=secrets, note=note)

    def offers_actions(self, obj: Token) -> bool:
        return obj.revoked_at is None

    @admin.action(description="Revoke")
    def revoke(self, request: HttpRequest, tokens: QuerySet[Token]) -> None:
        usable = tokens.filter(revoked_at=None)
        self.act_on_each(request, usable, lambda by, token: revoke_token(token, by), "Revoked")


@admin.register(LoginLink)
class LoginLinkAdmin(RecordAdmin[LoginLink]):
    """They are issued from a user's page. Deleting one withdraws it."""

    list_display = ["user", "expires_at"]
    list_select_related = ["user"]

    def get_fields(self, request: HttpRequest, obj: LoginLink | None = None) -> list[Any]:
        return list(self.list_display)

    def has_delete_permission(self, request: HttpRequest, obj: LoginLink | None = None) -> bool:
        return True

    def offers_actions(self, obj: LoginLink) -> bool:
        return False
