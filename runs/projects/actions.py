"""Creating Projects, members, tokens and login links."""

from collections.abc import Mapping
from datetime import timedelta
from hashlib import sha256
from secrets import token_urlsafe

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from runs.auditlog.entries import Event, changes, record
from runs.database import validate
from runs.errors import Forbidden, Refusal
from runs.projects.access import Actor
from runs.projects.models import LoginLink, Membership, Project, Role, Token, User

OWNER = "owner"
LOGIN_LINK_LIFE = timedelta(hours=24)
SAFEGUARDS = ("protect_criteria", "forbid_self_approval")


def ensure_owner() -> User:
    """The first admin. There is no password until they set one; login links let them in."""
    if owner := User.objects.filter(is_superuser=True, is_active=True).order_by("pk").first():
        return owner
    if User.objects.filter(username=OWNER).exists():
        raise Refusal("No admin is active. Make one with `artifactize manage createsuperuser`.")
    with transaction.atomic():
        record(Event.ACCOUNT_CREATED, None, None, OWNER, admin=True)
        return User.objects.create_superuser(OWNER)


@transaction.atomic
def ensure_user(username: str) -> User:
    user = User(username=User.normalize_username(username))
    user.set_unusable_password()
    validate(user)
    defaults = {"password": user.password}
    user, created = User.objects.get_or_create(username=user.username, defaults=defaults)
    if created:
        record(Event.ACCOUNT_CREATED, None, None, user)
    return user


@transaction.atomic
def ensure_project(name: str, by: Actor | None = None) -> Project:
    validate(Project(name=name))
    project, created = Project.objects.get_or_create(name=name)
    if created:
        record(Event.PROJECT_CREATED, by, project, project)
    return project


@transaction.atomic
def create_project(actor: Actor, name: str) -> Project:
    """Creating one that exists is harmless, so two first commands can race."""
    if not actor.is_admin:
        raise Forbidden("Only an admin may create a Project.")
    project = ensure_project(name, actor)
    ensure_member(project, actor.user, Role.MAINTAINER, actor)
    return project


@transaction.atomic
def ensure_member(
    project: Project, user: User, role: Role | None = None, by: Actor | None = None, **why: object
) -> None:
    """Add a missing member, or raise their role to `role`. Nobody is demoted."""
    membership, created = Membership.objects.select_for_update().get_or_create(
        project=project, user=user, defaults={"role": role or Role.MEMBER}
    )
    if created:
        record(Event.MEMBER_ADDED, by, project, user, role=membership.get_role_display(), **why)
    elif role and role > membership.role:
        set_role(membership, role, by, **why)


def set_role(membership: Membership, role: Role, by: Actor | None, **why: object) -> None:
    if changed := changes({"role": membership.get_role_display()}, {"role": role.label}):
        membership.role = role
        membership.save(update_fields=["role"])
        record(Event.MEMBER_CHANGED, by, membership.project, membership.user, **changed, **why)


def require_person(actor: Actor, deed: str) -> None:
    """For what would let a program that cannot sign get round a sign-off all the same."""
    if actor.token and not actor.token.can_sign:
        raise Forbidden(f"Only a person may {deed}: use the browser, or a token that can sign.")


@transaction.atomic
def change_limits(actor: Actor, project: Project, limits: Mapping[str, object]) -> None:
    actor.require(project, Role.MAINTAINER, "change its limits")
    before = vars(Project.objects.select_for_update(no_key=True).get(pk=project.pk))
    if any(before[name] and not limits.get(name, True) for name in SAFEGUARDS):
        require_person(actor, "turn a safeguard off")
    for name, value in limits.items():
        setattr(project, name, value)
    validate(project)
    try:
        project.clean()
    except ValidationError as error:
        raise Refusal(f"protect_criteria: {error.messages[0]}") from None
    project.save(update_fields=list(limits))
    if changed := changes(before, {name: getattr(project, name) for name in limits}):
        record(Event.LIMITS_CHANGED, actor, project, project, **changed)


@transaction.atomic
def issue_token(token: Token, by: Actor | None = None) -> str:
    """Save a new token and return its secret. Only a digest of the secret is kept."""
    secret = f"artf_{token_urlsafe(32)}"
    token.digest, token.hint = digest_of(secret), secret[:9]
    token.save()
    powers = {"role": token.get_role_display(), "can_sign": token.can_sign, "ci": token.ci}
    record(Event.TOKEN_CREATED, by, token.project, token, **powers)
    return secret


@transaction.atomic
def revoke_token(token: Token, by: Actor | None = None) -> None:
    if Token.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=timezone.now()):
        record(Event.TOKEN_REVOKED, by, token.project, token)


def find_token(secret: str) -> Token | None:
    return Token.objects.usable().select_related("user").filter(digest=digest_of(secret)).first()


@transaction.atomic
def issue_login_link(user: User, by: Actor | None = None) -> str:
    secret, now = token_urlsafe(32), timezone.now()
    LoginLink.objects.filter(expires_at__lte=now).delete()
    LoginLink.objects.create(user=user, digest=digest_of(secret), expires_at=now + LOGIN_LINK_LIFE)
    record(Event.LOGIN_LINK_ISSUED, by, None, user)
    return settings.PUBLIC_URL + reverse("login-link", args=[secret])


def redeem_login_link(secret: str) -> User | None:
    link = LoginLink.objects.usable(timezone.now()).filter(digest=digest_of(secret)).first()
    # Of two visits at once, only one deletes the row.
    return link.user if link and LoginLink.objects.filter(pk=link.pk).delete()[0] else None


def digest_of(secret: str) -> str:
    return sha256(secret.encode()).hexdigest()
