"""Who may do what. To an outsider, a Project and all that it holds do not exist."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import QuerySet

from runs.errors import Forbidden, NotFound
from runs.projects.models import Project, Role, Token, User


class Rights(NamedTuple):
    """What a worker may do for the commands of one Run, or of one `status`."""

    project: int
    trusted: bool
    """They get secrets, and workspaces that no untrusted command has used."""
    unconfined: bool
    """They run even on a worker that cannot confine them."""


@dataclass(frozen=True)
class Actor:
    """A person in a browser, or a program with their token."""

    user: User
    token: Token | None = None

    def projects(self) -> QuerySet[Project]:
        visible = Project.objects.all()
        if not self.user.is_superuser:
            visible = visible.filter(pk__in=self.user.memberships.values("project"))
        if self.token and self.token.project_id:
            visible = visible.filter(pk=self.token.project_id)
        return visible

    @property
    def is_admin(self) -> bool:
        limited = self.token and (self.token.project_id or self.token.role < Role.MAINTAINER)
        return self.user.is_superuser and not limited

    @property
    def is_ci(self) -> bool:
        return bool(self.token and self.token.ci)

    def role_in(self, project: Project) -> Role | None:
        return self.roles_in([project]).get(project.pk)

    def roles_in(self, projects: Iterable[Project]) -> dict[int, Role]:
        """By the id of each Project in which there is one. A token only ever narrows them."""
        scope = self.token.project_id if self.token else None
        ceiling = self.token.role if self.token else Role.MAINTAINER
        reachable = [project.pk for project in projects if scope in (None, project.pk)]
        if self.user.is_superuser:
            return dict.fromkeys(reachable, Role(ceiling))
        held = self.user.memberships.filter(project__in=reachable).values_list("project", "role")
        return {project: Role(min(role, ceiling)) for project, role in held}

    def has_role(self, project: Project, needed: Role) -> bool:
        return (self.role_in(project) or 0) >= needed

    def require(self, project: Project, needed: Role, deed: str) -> None:
        if not self.has_role(project, needed):
            raise Forbidden(f"Only a {needed.label} of {project} may {deed}.")

    def require_signer(self, project: Project) -> None:
        self.require(project, Role.MEMBER, "sign off")
        if self.token and not self.token.can_sign:
            raise Forbidden(
                "This token cannot sign. Sign off in the browser, "
                "or use a token made with `artifactize token create --sign`."
            )

    def rights_in(self, project: Project) -> Rights:
        role = self.role_in(project) or 0
        is_member, is_maintainer = role >= Role.MEMBER, role >= Role.MAINTAINER
        return Rights(
            project.pk,
            trusted=is_maintainer or (is_member and self.is_ci),
            unconfined=is_member if project.trusted else is_maintainer and self.user.is_superuser,
        )


def project_for(actor: Actor, name: str) -> Project:
    if project := actor.projects().filter(name=name).first():
        return project
    raise NotFound(f"There is no Project {name!r} that you can see.", code="unknown_project")
