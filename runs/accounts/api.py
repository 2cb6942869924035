from collections.abc import Iterable
from datetime import datetime
from typing import Literal, NotRequired

from django.http import HttpResponse
from ninja import Query, Router, Schema
from pydantic import ConfigDict
from typing_extensions import TypedDict

from runs.accounts import members, personal
from runs.accounts.models import Invitation
from runs.api.common import Call, Page, Paging, Text, page_of
from runs.projects.access import project_for
from runs.projects.models import Membership, Role, RunMail, Token

router = Router(tags=["Accounts"])
RoleName = Literal["viewer", "member", "maintainer"]


class Member(TypedDict):
    user: str
    role: str
    active: bool


class InvitationReport(TypedDict):
    id: int
    role: str
    note: str
    invited_by: str
    expires_at: datetime
    url: NotRequired[str]


class TokenReport(TypedDict):
    id: int
    hint: str
    project: str
    role: str
    can_sign: bool
    ci: bool
    created_at: datetime
    token: NotRequired[str]


class Profile(TypedDict):
    email: str
    mail_signoffs: bool
    mail_runs: str


class NewRole(Schema):
    model_config = ConfigDict(extra="forbid")

    role: RoleName


class NewInvitation(NewRole):
    role: RoleName = "member"
    note: Text = ""


class NewToken(NewRole):
    project: Text
    role: RoleName = "member"
    can_sign: bool = False
    ci: bool = False


class ProfileChanges(Schema):
    model_config = ConfigDict(extra="forbid")

    mail_signoffs: bool | None = None
    mail_runs: RunMail | None = None


@router.get("/projects/{project}/members", response=Page[Member])
def list_members(request: Call, project: str, paging: Query[Paging]) -> HttpResponse:
    found = members.members_of(project_for(request.auth, project))
    return page_of(found, paging, lambda shown: map(_member, shown))


@router.patch("/projects/{project}/members/{user}", response=Member)
def change_role(request: Call, project: str, user: str, body: NewRole) -> Member:
    """For maintainers, with a token that can sign. A demotion revokes the member's CI tokens."""
    found = project_for(request.auth, project)
    return _member(members.change_role(request.auth, found, user, Role[body.role.upper()]))


@router.delete("/projects/{project}/members/{user}", response=dict)
def remove_member(request: Call, project: str, user: str) -> dict[str, object]:
    """For maintainers, with a token that can sign. It revokes the member's tokens."""
    members.remove_member(request.auth, project_for(request.auth, project), user)
    return {}


@router.get("/projects/{project}/invitations", response=Page[InvitationReport])
def list_invitations(request: Call, project: str, paging: Query[Paging]) -> HttpResponse:
    """For maintainers: those that still work."""
    found = members.invitations_of(request.auth, project_for(request.auth, project))
    return page_of(found, paging, lambda shown: map(_invitation, shown))


@router.post("/projects/{project}/invitations", response=InvitationReport)
def invite(request: Call, project: str, body: NewInvitation) -> InvitationReport:
    """For maintainers, with a token that can sign. Only this answer has the `url`."""
    found = project_for(request.auth, project)
    invitation, url = members.invite(request.auth, found, Role[body.role.upper()], body.note)
    return {**_invitation(invitation), "url": url}


@router.delete("/projects/{project}/invitations/{invitation}", response=dict)
def withdraw_invitation(request: Call, project: str, invitation: int) -> dict[str, object]:
    members.withdraw_invitation(request.auth, project_for(request.auth, project), invitation)
    return {}


@router.get("/me/tokens", response=Page[TokenReport])
def list_tokens(request: Call, paging: Query[Paging]) -> HttpResponse:
    """The caller's, in the Projects that this token reaches."""
    return page_of(personal.tokens_of(request.auth), paging, _tokens)


@router.post("/me/tokens", response=TokenReport)
def create_token(request: Call, body: NewToken) -> TokenReport:
    """With a token that can sign. Only this answer has the `token`."""
    project, role = project_for(request.auth, body.project), Role[body.role.upper()]
    made = personal.create_token(request.auth, project, role, can_sign=body.can_sign, ci=body.ci)
    return {**_tokens([made.token])[0], "token": made.secret}


@router.delete("/me/tokens/{token}", response=dict)
def revoke_token(request: Call, token: int) -> dict[str, object]:
    """Any token may revoke itself. Revoking another takes one that can sign."""
    personal.revoke_own_token(request.auth, token)
    return {}


@router.get("/me/profile", response=Profile)
def show_profile(request: Call) -> Profile:
    user = request.auth.user
    return {"email": user.email, "mail_signoffs": user.mail_signoffs, "mail_runs": user.mail_runs}


@router.patch("/me/profile", response=Profile)
def change_profile(request: Call, body: ProfileChanges) -> Profile:
    """With a token that can sign. Like the password, the address changes only in the browser."""
    personal.change_profile(request.auth, body.model_dump(exclude_none=True))
    return show_profile(request)


def _member(membership: Membership) -> Member:
    user = membership.user
    return {"user": user.username, "role": membership.get_role_display(), "active": user.is_active}


def _invitation(invitation: Invitation) -> InvitationReport:
    return {
        "id": invitation.pk,
        "role": invitation.get_role_display(),
        "note": invitation.note,
        "invited_by": invitation.invited_by.username,
        "expires_at": invitation.expires_at,
    }


def _tokens(tokens: Iterable[Token]) -> list[TokenReport]:
    return [
        {
            "id": each.pk,
            "hint": each.hint,
            "project": str(each.project),
            "role": each.get_role_display(),
            "can_sign": each.can_sign,
            "ci": each.ci,
            "created_at": each.created_at,
        }
        for each in tokens
    ]
