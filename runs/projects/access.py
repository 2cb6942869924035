"""Who may do what. To an outsider, a Project and all that it holds do not exist."""

from dataclasses import dataclass

from django.db.models import QuerySet

from runs.errors import Forbidden, NotFound
from runs.projects.models import Membership, Project, Role, Token, User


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
        return self.user.is_superuser and not (self.token and self.token.project_id)

    @property
    def is_ci(self) -> bool:
        return bool(self.token and self.token.ci)

    def role_in(self, project: Project) -> Role | None:
        if self.token and self.token.project_id not in (None, project.pk):
            return None
        role: int | None = Role.MAINTAINER
        if not self.user.is_superuser:
            memberships = Membership.objects.filter(project=project, user=self.user)
            role = memberships.values_list("role", flat=True).first()
        return None if role is None else Role(min(role, self.token.role if self.token else role))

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

    def may_run_commands(self, project: Project) -> bool:
        """Commands have the worker's rights, so they run only for those who are trusted."""
        return self.has_role(project, Role.MEMBER if project.trusted else Role.MAINTAINER)


def project_for(actor: Actor, name: str) -> Project:
    if project := actor.projects().filter(name=name).first():
        return project
    raise NotFound(f"There is no Project {name!r} that you can see.", code="unknown_project")
