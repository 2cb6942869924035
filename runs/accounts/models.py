from datetime import datetime
from typing import Self

from django.db import models
from django.db.models import Exists, OuterRef, Q

from runs.projects.models import Membership, Project, Role, User


class InvitationQuerySet(models.QuerySet["Invitation"]):
    def usable(self, at: datetime) -> Self:
        """One lasts only as long as its maker could still make it."""
        maintains = Membership.objects.filter(
            project=OuterRef("project"), user=OuterRef("invited_by"), role=Role.MAINTAINER
        )
        return self.filter(
            Q(Exists(maintains)) | Q(invited_by__is_superuser=True),
            invited_by__is_active=True,
            expires_at__gt=at,
            accepted_by=None,
        )


class Invitation(models.Model):
    """A link that makes one person a member. Once used, it records who let them in."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="invitations")
    role = models.PositiveSmallIntegerField(choices=Role, default=Role.MEMBER)
    note = models.CharField("for whom", max_length=100, blank=True)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    invited_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    expires_at = models.DateTimeField()
    accepted_by = models.ForeignKey(User, models.PROTECT, null=True, blank=True, related_name="+")

    objects = InvitationQuerySet.as_manager()

    def __str__(self) -> str:
        return f"Invitation {self.pk}"


class Failure(models.Model):
    """A wrong password, token or login link. It is kept only while it counts."""

    origin = models.CharField(
        max_length=50, db_index=True, help_text="An address, or a browser that has logged in."
    )
    account = models.CharField(
        max_length=64, blank=True, db_index=True, help_text="A digest of the name that was typed."
    )
    at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return f"Failure from {self.origin}"
