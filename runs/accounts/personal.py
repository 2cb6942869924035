"""What a person manages for themselves: their tokens, their address and their mail."""

from collections.abc import Mapping
from typing import NamedTuple

from django.db import transaction
from django.db.models import QuerySet

from runs.auditlog.entries import Event, changes, record
from runs.database import validate
from runs.errors import Forbidden, NotFound
from runs.projects.access import Actor
from runs.projects.actions import issue_token, require_person, revoke_token
from runs.projects.models import Project, Role, Token, User


class Issued(NamedTuple):
    token: Token
    secret: str


@transaction.atomic
def change_profile(actor: Actor, profile: Mapping[str, object]) -> None:
    require_person(actor, "change their account")
    before = vars(User.objects.get(pk=actor.user.pk))
    for name, value in profile.items():
        setattr(actor.user, name, value)
    validate(actor.user)
    actor.user.save(update_fields=list(profile))
    if changed := changes(before, profile):
        record(Event.ACCOUNT_CHANGED, actor, None, actor.user, **changed)


def tokens_of(actor: Actor) -> QuerySet[Token]:
    """Not the one that `serve` leaves for the owner, which belongs to no Project."""
    own = Token.objects.usable().filter(user=actor.user, project__in=actor.projects())
    return own.select_related("project").order_by("-pk")


def create_token(actor: Actor, project: Project, role: Role, *, can_sign: bool, ci: bool) -> Issued:
    require_person(actor, "create a token")
    if not actor.has_role(project, role):
        raise Forbidden(f"You are no {role.label} of {project}, so your token cannot be one.")
    if ci:
        actor.require(project, Role.MAINTAINER, "create a CI token, whose Runs are trusted")
    token = Token(user=actor.user, project=project, role=role, can_sign=can_sign, ci=ci)
    return Issued(token, issue_token(token, actor))


def revoke_own_token(actor: Actor, number: int) -> None:
    if not actor.token or actor.token.pk != number:
        require_person(actor, "revoke another token")
    if not (token := tokens_of(actor).filter(pk=number).first()):
        raise NotFound(f"You have no token {number}.")
    revoke_token(token, actor)
