"""Who belongs to a Project, and how they come and go."""

from datetime import timedelta
from secrets import token_urlsafe
from typing import NamedTuple

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone

from runs.accounts.models import Invitation
from runs.auditlog.entries import Event, record
from runs.database import validate
from runs.errors import Conflict, NotFound
from runs.projects.access import Actor
from runs.projects.actions import digest_of, ensure_member, require_person, revoke_token, set_role
from runs.projects.models import Membership, Project, Role, User

INVITATION_LIFE = timedelta(days=7)


class Invited(NamedTuple):
    invitation: Invitation
    url: str


class SpentInvitation(NotFound):
    status = 410

    def __init__(self) -> None:
        super().__init__("This invitation was used or withdrawn, or has expired. Ask for another.")


def members_of(project: Project) -> QuerySet[Membership]:
    return project.memberships.select_related("user").order_by("-role", "user__username")


@transaction.atomic(durable=True)
def change_role(actor: Actor, project: Project, username: str, role: Role) -> Membership:
    membership = _another_member(actor, project, username)
    revoke_tokens_for(role, membership, actor)
    set_role(membership, role, actor)
    return membership


@transaction.atomic(durable=True)
def remove_member(actor: Actor, project: Project, username: str) -> None:
    membership = _another_member(actor, project, username)
    revoke_tokens_for(None, membership, actor)
    membership.delete()
    record(Event.MEMBER_REMOVED, actor, project, username, role=membership.get_role_display())


def revoke_tokens_for(role: Role | None, membership: Membership, actor: Actor) -> None:
    """Before a member gets `role`, or is removed.

    A CI token's Runs would stay trusted after a demotion, which is a maintainer's right to grant.
    After a removal, a new invitation would bring every token back to life.
    """
    tokens = membership.user.tokens.filter(project=membership.project_id, revoked_at=None)
    if role is not None:
        is_demoted = Membership.objects.filter(pk=membership.pk, role__gt=role).exists()
        tokens = tokens.filter(ci=True) if is_demoted else tokens.none()
    for token in tokens:
        revoke_token(token, actor)


def invitations_of(actor: Actor, project: Project) -> QuerySet[Invitation]:
    actor.require(project, Role.MAINTAINER, "see its invitations")
    usable = Invitation.objects.usable(timezone.now()).filter(project=project)
    return usable.select_related("invited_by").order_by("-pk")


@transaction.atomic
def invite(actor: Actor, project: Project, role: Role, note: str = "") -> Invited:
    """Only a digest of the link is kept."""
    _require_doorkeeper(actor, project)
    secret = token_urlsafe(32)
    invitation = Invitation(
        project=project,
        role=role,
        note=note,
        digest=digest_of(secret),
        invited_by=actor.user,
        expires_at=timezone.now() + INVITATION_LIFE,
    )
    validate(invitation)
    invitation.save()
    record(Event.MEMBER_INVITED, actor, project, invitation.pk, role=Role(role).label, note=note)
    return Invited(invitation, settings.PUBLIC_URL + reverse("invitation", args=[secret]))


@transaction.atomic
def withdraw_invitation(actor: Actor, project: Project, number: int) -> None:
    if not invitations_of(actor, project).filter(pk=number).delete()[0]:
        raise NotFound(f"{project} has no open invitation {number}.")
    record(Event.MEMBER_UNINVITED, actor, project, number)


def find_invitation(secret: str) -> Invitation:
    usable = Invitation.objects.usable(timezone.now()).select_related("project", "invited_by")
    if found := usable.filter(digest=digest_of(secret)).first():
        return found
    raise SpentInvitation


@transaction.atomic(durable=True)
def accept_invitation(invitation: Invitation, user: User) -> None:
    """`user` may be unsaved, so that a spent link leaves no account behind."""
    if user.pk is None:
        user.save()
        record(Event.ACCOUNT_CREATED, Actor(user), None, user, invitation=invitation.pk)
    if not Invitation.objects.filter(pk=invitation.pk, accepted_by=None).update(accepted_by=user):
        raise SpentInvitation
    why = {"invitation": invitation.pk, "invited_by": invitation.invited_by}
    ensure_member(invitation.project, user, Role(invitation.role), Actor(user), **why)


def _require_doorkeeper(actor: Actor, project: Project) -> None:
    actor.require(project, Role.MAINTAINER, "change its members")
    require_person(actor, "change who belongs to a Project")


def _another_member(actor: Actor, project: Project, username: str) -> Membership:
    _require_doorkeeper(actor, project)
    if username == actor.user.username:  # So a Project never loses its last maintainer.
        raise Conflict("Ask another maintainer to change your own membership.")
    if found := members_of(project).filter(user__username=username).first():
        return found
    raise NotFound(f"{username} is not a member of {project}.")
