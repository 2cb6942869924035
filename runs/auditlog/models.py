from typing import Self

from django.db import models
from django.utils import timezone

from runs.database import JsonField
from runs.projects.models import Project, User


class Topic(models.TextChoices):
    """The part of an Event before its dot."""

    SIGNOFF = "signoff", "Sign-offs"
    RECEIPT = "receipt", "Waivers and revocations"
    FINDING = "finding", "Dismissed Findings"
    MEMBER = "member", "Members"
    TOKEN = "token", "Tokens"
    SECRET = "secret", "Secrets"
    SETTINGS = "settings", "Settings"
    SHARE = "share", "Share links"
    ACCOUNT = "account", "Accounts"
    SERVER = "server", "The server"
    ADMIN = "admin", "Django admin"


class Event(models.TextChoices):
    """A label reads between who did it and its subject."""

    SIGNOFF_SUBMITTED = "signoff.submitted", "answered the sign-off of"
    SIGNOFF_RETRACTED = "signoff.retracted", "retracted their approval of"
    SIGNOFF_RELEASED = "signoff.released", "released another's claim on"
    RECEIPT_WAIVED = "receipt.waived", "waived"
    RECEIPT_REVOKED = "receipt.revoked", "revoked the Receipt of"
    FINDING_DISMISSED = "finding.dismissed", "dismissed the Finding"
    FINDING_RESTORED = "finding.restored", "undid the dismissal of"
    MEMBER_ADDED = "member.added", "added the member"
    MEMBER_CHANGED = "member.changed", "changed the role of"
    MEMBER_REMOVED = "member.removed", "removed the member"
    MEMBER_INVITED = "member.invited", "made invitation"
    MEMBER_UNINVITED = "member.uninvited", "withdrew invitation"
    TOKEN_CREATED = "token.created", "created the token"
    TOKEN_REVOKED = "token.revoked", "revoked the token"
    SECRET_SET = "secret.set", "set the secret"
    SECRET_DELETED = "secret.deleted", "deleted the secret"
    PROJECT_CREATED = "settings.created", "created the Project"
    LIMITS_CHANGED = "settings.limits", "changed the limits of"
    WEBHOOK_ADDED = "settings.webhook_added", "added"
    WEBHOOK_CHANGED = "settings.webhook_changed", "changed"
    WEBHOOK_ROTATED = "settings.webhook_rotated", "replaced the secret of"
    WEBHOOK_DELETED = "settings.webhook_deleted", "deleted"
    STATUSES_SET = "settings.statuses_set", "set up commit statuses for"
    STATUSES_OFF = "settings.statuses_off", "turned off commit statuses for"
    BASELINE_PINNED = "settings.baseline_pinned", "pinned the baseline"
    BASELINE_UNPINNED = "settings.baseline_unpinned", "unpinned the baseline of"
    SHARE_CREATED = "share.created", "shared the report of"
    SHARE_REVOKED = "share.revoked", "revoked a share link of"
    ACCOUNT_CREATED = "account.created", "created the account"
    ACCOUNT_CHANGED = "account.changed", "changed the account"
    PASSWORD_SET = "account.password_set", "set the password of"
    LOGIN_LINK_ISSUED = "account.login_link", "issued a login link for"
    PROVIDER_REGISTERED = "server.provider_registered", "registered the provider"
    PROVIDER_REMOVED = "server.provider_removed", "removed the provider"
    RETENTION_SET = "server.retention_set", "set"
    PRUNED = "server.pruned", "pruned"
    BACKED_UP = "server.backed_up", "backed up to"
    RESTORED = "server.restored", "restored from"
    ADOPTED = "server.adopted", "adopted the secret key and storage of"
    ADMIN_ADDED = "admin.added", "added, in the admin,"
    ADMIN_CHANGED = "admin.changed", "changed, in the admin,"
    ADMIN_DELETED = "admin.deleted", "deleted, in the admin,"
    ADMIN_ACTED = "admin.acted", "acted, in the admin, on"


class EntryQuerySet(models.QuerySet["Entry"]):
    def about(self, topic: str | None) -> Self:
        return self.filter(event__startswith=f"{topic}.") if topic else self


class Entry(models.Model):
    """Written in the transaction of what it records. It is never changed, deleted or pruned."""

    at = models.DateTimeField(default=timezone.now)
    event = models.CharField(max_length=40)
    # NULL for a command on the server's machine, and for the server itself.
    user = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    token = models.CharField(max_length=12, blank=True, help_text="How the token used begins.")
    # NULL for what concerns the whole installation. Only an unused Project can be deleted.
    project = models.ForeignKey(
        Project, models.SET_NULL, null=True, related_name="+", db_index=False
    )
    subject = models.TextField()
    details = JsonField()

    objects = EntryQuerySet.as_manager()

    class Meta:
        verbose_name, verbose_name_plural = "entry", "entries"
        indexes = [models.Index(fields=["project", "-id"], name="entries_of_a_project")]

    def __str__(self) -> str:
        return f"{self.author} {self.deed} {self.subject}"

    @property
    def author(self) -> str:
        return self.user.username if self.user else "The server"

    @property
    def deed(self) -> str:
        return Event(self.event).label
