from datetime import datetime, timedelta
from secrets import token_hex
from typing import Literal, Self

from django.db import models
from django.db.models import Q
from django.urls import reverse
from typing_extensions import TypedDict

from runs.database import JsonField
from runs.projects.models import Project, User
from runs.projects.secrets import decrypt

PING = "ping"
SECRET_OVERLAP = timedelta(hours=24)
DeliveryState = Literal["pending", "delivered", "failed", "superseded"]


class Event(models.TextChoices):
    RUN_ENDED = "run.ended", "A Run ends"
    GATE_CHANGED = "gate.changed", "A Run's Gate changes"
    SIGNOFF_REQUESTED = "signoff.requested", "A sign-off begins to wait"
    SIGNOFF_DECIDED = "signoff.decided", "A sign-off is decided"
    ITERATION_ENDED = "iteration.ended", "An Iteration ends"


class Attempt(TypedDict):
    """`status` and `reply` are the receiver's. Without a `status`, `error` says why."""

    at: str
    duration_ms: int
    status: int | None
    reply: str
    error: str


class WebhookQuerySet(models.QuerySet["Webhook"]):
    def active(self) -> Self:
        return self.filter(active=True)

    def unattended(self, at: datetime) -> Self:
        return self.filter(Q(attended_until=None) | Q(attended_until__lte=at))


class Webhook(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="webhooks")
    url = models.TextField("URL")
    events = JsonField()
    active = models.BooleanField(default=True)
    stopped_because = models.CharField(max_length=200, blank=True, help_text="If it did by itself.")
    set_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    since = models.DateTimeField(help_text="Nothing earlier is told.")

    encrypted_secret = models.BinaryField()
    encrypted_old_secret = models.BinaryField(default=b"")
    secret_made_at = models.DateTimeField()

    looked_at = models.DateTimeField(help_text="When sign-offs and Iterations were last sought.")
    revision = models.PositiveBigIntegerField(default=0, help_text="Of its Project's Topic then.")
    attended_until = models.DateTimeField(null=True, help_text="The lease of its one sender.")

    objects = WebhookQuerySet.as_manager()

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"Webhook {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("webhook", args=[self.project.name, self.pk])

    def secrets(self, at: datetime) -> list[str]:
        """The newest first. None can be read under another secret key of the server."""
        stored = [self.encrypted_secret]
        if at < self.secret_made_at + SECRET_OVERLAP:
            stored.append(self.encrypted_old_secret)
        return [secret for each in stored if (secret := decrypt(bytes(each).decode()))]

    def stop(self, because: str = "") -> None:
        self.active, self.stopped_because = False, because
        self.save(update_fields=["active", "stopped_because"])
        self.deliveries.exclude(due_at=None).update(due_at=None)


def new_message_id() -> str:
    return f"msg_{token_hex(12)}"


class DeliveryQuerySet(models.QuerySet["Delivery"]):
    def due(self, at: datetime) -> Self:
        return self.filter(due_at__lte=at)


class Delivery(models.Model):
    """One message for one Webhook. Its id and its body are the same at each attempt."""

    webhook = models.ForeignKey(Webhook, models.CASCADE, related_name="deliveries", db_index=False)
    message_id = models.CharField(max_length=28, default=new_message_id)
    event = models.CharField(max_length=24)
    subject = models.CharField(max_length=24, blank=True, help_text="A Run or an Iteration.")
    occasion = models.CharField(
        max_length=64, blank=True, help_text="Of what may be found twice, and is told once."
    )
    body = models.TextField()
    created_at = models.DateTimeField(db_index=True)

    # NULL once it is delivered, superseded or given up.
    due_at = models.DateTimeField(null=True, db_index=True)
    tries = models.PositiveSmallIntegerField(default=0, help_text="Since it was last asked for.")
    delivered = models.BooleanField(default=False)
    superseded = models.BooleanField(default=False)
    attempts = JsonField(default=list)

    objects = DeliveryQuerySet.as_manager()

    class Meta:
        ordering = ["-pk"]
        verbose_name_plural = "deliveries"
        indexes = [models.Index(fields=["webhook", "-id"], name="newest_deliveries")]
        constraints = [
            models.UniqueConstraint(
                fields=["webhook", "occasion"],
                condition=~Q(occasion=""),
                name="one_delivery_per_occasion",
            )
        ]

    def __str__(self) -> str:
        return self.message_id

    @property
    def state(self) -> DeliveryState:
        if self.due_at:
            return "pending"
        return "delivered" if self.delivered else "superseded" if self.superseded else "failed"

    def is_outdated(self) -> bool:
        """A GREEN that came after the RED which replaced it would open a receiver's gate."""
        newer = Delivery.objects.filter(
            webhook=self.webhook_id, pk__gt=self.pk, event=self.event, subject=self.subject
        )
        was_paused = self.created_at < self.webhook.since  # And so may have missed a change.
        return self.event == Event.GATE_CHANGED and (was_paused or newer.exists())
