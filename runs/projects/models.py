from datetime import datetime
from typing import Self

from django.contrib.auth.models import AbstractUser
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models
from django.urls import reverse

DAY_SECONDS = 24 * 3600


class Role(models.IntegerChoices):
    """Each role may do all that the ones before it may."""

    VIEWER = 1, "viewer"
    MEMBER = 2, "member"
    MAINTAINER = 3, "maintainer"


class RunMail(models.TextChoices):
    SLOW = "slow", "If it waited for people, or took more than a minute"
    ALL = "all", "Always"
    NONE = "none", "Never"


class User(AbstractUser):
    """Receipts name their authors, so a user is deactivated and never deleted."""

    mail_signoffs = models.BooleanField("tell me when a sign-off waits for me", default=True)
    mail_runs = models.CharField(
        "tell me when my Run is decided", max_length=4, choices=RunMail, default=RunMail.SLOW
    )
    reset_mailed_at = models.DateTimeField(null=True, editable=False)


class Project(models.Model):
    name = models.CharField(
        max_length=100,
        unique=True,
        validators=[
            RegexValidator(
                r"\A(?!\.\.?\Z)[^/\\\x00-\x1f\x7f]+\Z",
                "A name has no slashes or control characters, and is not . or ..",
            )
        ],
    )
    trusted = models.BooleanField(
        default=False,
        help_text="Run its members' commands even on a worker that cannot confine them. "
        "There a command has all the rights of the worker's account.",
    )
    signoff_idle_grace_seconds = models.PositiveIntegerField(
        default=120,
        validators=[MaxValueValidator(DAY_SECONDS)],
        help_text="How long a Run stays open once only unclaimed sign-offs are left.",
    )
    claim_lapse_seconds = models.PositiveIntegerField(
        default=1800,
        validators=[MinValueValidator(1), MaxValueValidator(14 * DAY_SECONDS)],
        help_text="How long a claim lasts without activity.",
    )
    signoffs_on_request = models.BooleanField(
        "sign-offs on request",
        default=False,
        help_text="Ask people only for CI tokens and for verify --request-review.",
    )
    protect_criteria = models.BooleanField(
        default=False,
        help_text="Every Run needs a maintainer's sign-off on the declarations and on the files "
        "that artifactize.toml protects. It is asked once for each change of them.",
    )
    forbid_self_approval = models.BooleanField(
        "forbid self-approval",
        default=False,
        help_text="Nobody may approve a sign-off that their own Run asks for.",
    )
    monthly_cap_usd = models.DecimalField(
        "monthly cap in USD",
        max_digits=14,
        decimal_places=6,
        null=True,
        blank=True,
        validators=[MinValueValidator(0)],
        help_text="No model is called once this much is spent in a calendar month (UTC). "
        "Empty for no cap.",
    )
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("project", args=[self.name])

    def clean(self) -> None:
        # Otherwise a pull request could earn its status by deleting the Evals.
        if not self.protect_criteria and hasattr(self, "forge"):
            cause = "It stays on while the Project posts commit statuses. Turn those off first."
            raise ValidationError({"protect_criteria": cause})


class Membership(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(User, models.PROTECT, related_name="memberships")
    role = models.PositiveSmallIntegerField(choices=Role, default=Role.MEMBER)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "user"], name="one_role_per_member")
        ]

    def __str__(self) -> str:
        return f"{self.user} in {self.project}"


class TokenQuerySet(models.QuerySet["Token"]):
    def usable(self) -> Self:
        return self.filter(revoked_at=None, user__is_active=True)


class Token(models.Model):
    user = models.ForeignKey(User, models.PROTECT, related_name="tokens")
    # NULL for the token that `serve` leaves for the owner, which reaches every Project.
    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="tokens")
    role = models.PositiveSmallIntegerField(
        choices=Role,
        default=Role.MAINTAINER,
        help_text="The most that it may do. It never does more than its user may.",
    )
    can_sign = models.BooleanField(default=False, help_text="It may claim and submit sign-offs.")
    ci = models.BooleanField("CI", default=False, help_text="Its Runs always ask for sign-offs.")
    digest = models.CharField(max_length=64, unique=True, editable=False)
    hint = models.CharField(max_length=12, editable=False, help_text="How the token begins.")
    created_at = models.DateTimeField(auto_now_add=True)
    revoked_at = models.DateTimeField(null=True, editable=False)

    objects = TokenQuerySet.as_manager()

    def __str__(self) -> str:
        return f"{self.hint}… of {self.user}"


class LoginLinkQuerySet(models.QuerySet["LoginLink"]):
    def usable(self, at: datetime) -> Self:
        return self.filter(expires_at__gt=at, user__is_active=True)


class LoginLink(models.Model):
    user = models.ForeignKey(User, models.CASCADE, related_name="login_links")
    digest = models.CharField(max_length=64, unique=True, editable=False)
    expires_at = models.DateTimeField()

    objects = LoginLinkQuerySet.as_manager()

    def __str__(self) -> str:
        return f"Login link of {self.user}"


class Secret(models.Model):
    """A value for the commands of trusted Runs. Nobody is shown it again."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="secrets", db_index=False)
    name = models.CharField(
        max_length=128,
        validators=[
            RegexValidator(
                r"\A[A-Za-z_][A-Za-z0-9_]*\Z",
                "It names an environment variable: letters, digits and _, with no digit first.",
            )
        ],
    )
    encrypted = models.TextField(editable=False)
    set_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    set_at = models.DateTimeField(auto_now=True)

    class Meta:
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint(fields=["project", "name"], name="one_secret_per_name")
        ]

    def __str__(self) -> str:
        return self.name
