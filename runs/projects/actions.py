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
    return User.objects.create_superuser(OWNER)


def ensure_user(username: str) -> User:
    user = User(username=User.normalize_username(username))
    user.set_unusable_password()
    validate(user)
    defaults = {"password": user.password}
    return User.objects.get_or_create(username=user.username, defaults=defaults)[0]


def ensure_project(name: str) -> Project:
    validate(Project(name=name))
    return Project.objects.get_or_create(name=name)[0]


@transaction.atomic
def create_project(actor: Actor, name: str) -> Project:
    """Creating one that exists is harmless, so two first commands can race."""
    if not actor.is_admin:
        raise Forbidden("Only an admin may create a Project.")
    project = ensure_project(name)
    ensure_member(project, actor.user, Role.MAINTAINER)
    return project


def ensure_member(project: Project, user: User, role: Role | None = None) -> None:
    """Add a missing member, or raise their role to `role`. Nobody is demoted."""
    Membership.objects.get_or_create(
        project=project, user=user, defaults={"role": role or Role.MEMBER}
    )
    if role:
        Membership.objects.filter(project=project, user=user, role__lt=role).update(role=role)


def require_person(actor: Actor, deed: str) -> None:
    """For what would let a program that cannot sign get round a sign-off all the same."""
    if actor.token and not actor.token.can_sign:
        raise Forbidden(f"Only a person may {deed}: use the browser, or a token that can sign.")


def change_limits(actor: Actor, project: Project, changes: Mapping[str, object]) -> None:
    actor.require(project, Role.MAINTAINER, "change its limits")
    if any(getattr(project, name) and not changes.get(name, True) for name in SAFEGUARDS):
        require_person(actor, "turn a safeguard off")
    for name, value in changes.items():
        setattr(project, name, value)
    validate(project)
    try:
        project.clean()
    except ValidationError as error:
        raise Refusal(f"protect_criteria: {error.messages[0]}") from None
    project.save(update_fields=list(changes))


def issue_token(token: Token) -> str:
    """Save a new token and return its secret. Only a digest of the secret is kept."""
    secret = f"artf_{token_urlsafe(32)}"
    token.digest, token.hint = digest_of(secret), secret[:9]
    token.save()
    return secret


def revoke_token(token: Token) -> None:
    Token.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=timezone.now())


def find_token(secret: str) -> Token | None:
    return Token.objects.usable().select_related("user").filter(digest=digest_of(secret)).first()


def issue_login_link(user: User) -> str:
    secret, now = token_urlsafe(32), timezone.now()
    LoginLink.objects.filter(expires_at__lte=now).delete()
    LoginLink.objects.create(user=user, digest=digest_of(secret), expires_at=now + LOGIN_LINK_LIFE)
    return settings.PUBLIC_URL + reverse("login-link", args=[secret])


def redeem_login_link(secret: str) -> User | None:
    link = LoginLink.objects.usable(timezone.now()).filter(digest=digest_of(secret)).first()
    # Of two visits at once, only one deletes the row.
    return link.user if link and LoginLink.objects.filter(pk=link.pk).delete()[0] else None


def digest_of(secret: str) -> str:
    return sha256(secret.encode()).hexdigest()
