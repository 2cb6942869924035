"""Turning commit statuses on and off, and waiting for one."""

import re
from datetime import timedelta

from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from yarl import URL

from runs.auditlog.entries import Event, record
from runs.database import validate
from runs.errors import NotFound, Refusal
from runs.forge.models import GITHUB_API, CommitStatus, Forge
from runs.forge.reports import candidate_of, status_for
from runs.models import Run
from runs.outbound.sending import allowed_targets
from runs.outbound.targets import VARIABLE, Targets
from runs.projects.access import Actor
from runs.projects.actions import change_limits, require_person
from runs.projects.models import Project, Role
from runs.projects.secrets import encrypt
from runs.relay import wait_until

_TOKEN = re.compile(r"[!-~]{8,2000}")
_LOOK_SECONDS = 0.05


def forge_of(project: Project) -> Forge:
    if forge := Forge.objects.select_related("set_by").filter(project=project).first():
        return forge
    raise NotFound(f"Commit statuses are off for {project}.", code="statuses_off")


@transaction.atomic
def turn_on(
    actor: Actor, project: Project, repository: str, api_url: str | None, token: str | None
) -> Forge:
    """Or change the settings: what is not given stays. Failed posts are tried again."""
    actor.require(project, Role.MAINTAINER, "set up its commit statuses")
    before = Forge.objects.filter(project=project).first()
    api_url = _checked_url(api_url or (before.api_url if before else GITHUB_API))
    repository = repository.strip()
    if before and (before.repository, before.api_url) != (repository, api_url):
        require_person(actor, "move commit statuses")  # A success would stay behind for good.
    forge = Forge(
        project=project,
        repository=repository,
        api_url=api_url,
        encrypted=_encrypted(token, before if before and before.api_url == api_url else None),
        context=before.context if before else f"artifactize/{project.name}",
        set_by=actor.user,
        created_at=before.created_at if before else timezone.now(),
    )
    validate(forge)
    change_limits(actor, project, {"protect_criteria": True})
    forge.save()
    settings = {"api_url": api_url, "new_token": bool(token and token.strip())}
    record(Event.STATUSES_SET, actor, project, repository, **settings)
    forge.statuses.exclude(error="").ask()
    return forge


@transaction.atomic
def turn_off(actor: Actor, project: Project) -> None:
    """What has been posted stays as it is, and so does "protect criteria"."""
    actor.require(project, Role.MAINTAINER, "turn its commit statuses off")
    forge = forge_of(project)
    require_person(actor, "turn a safeguard off")
    record(Event.STATUSES_OFF, actor, project, forge.repository)
    forge.delete()


def await_status(run: Run, seconds: float) -> None:
    """Until GitHub has accepted what is due, or will not be tried again within the wait."""
    deadline = timezone.now() + timedelta(seconds=seconds)
    candidate = candidate_of(run)
    if not (candidate and candidate.status):
        return
    in_time = CommitStatus.objects.filter(pk=candidate.status.pk).exclude(
        ~Q(error="") & (Q(due_at=None) | Q(due_at__gt=deadline))
    )

    def settled() -> bool:
        return status_for(run)["posted"] or not in_time.exists()

    wait_until(candidate.status.topic, settled, seconds, _LOOK_SECONDS)


def _checked_url(text: str) -> str:
    url = allowed_targets().check_url(text.strip())
    if url.query_string or url.fragment:
        raise Refusal("api_url: It has no query and no fragment.")
    if url.host in ("github.com", "www.github.com"):
        raise Refusal(f"api_url: The API of github.com is at {GITHUB_API}.")
    if url.scheme == "http" and not _is_own(url):
        raise Refusal(f"api_url: The token goes by https, unless the host is in {VARIABLE}.")
    return str(url).rstrip("/")


def _is_own(url: URL) -> bool:
    """Whether an admin has named its host, or it is reachable only by their leave."""
    try:
        Targets().check_url(str(url))
    except Refusal:
        return True
    return url.host in allowed_targets().names


def _encrypted(token: str | None, same_host: Forge | None) -> str:
    """A stored token never goes to another address."""
    if not (token := (token or "").strip()):
        if same_host:
            return same_host.encrypted
        raise Refusal("token: Give one. A stored token is kept only for the same API URL.")
    if not _TOKEN.fullmatch(token):
        raise Refusal("token: That is not a GitHub token: it has spaces, or the wrong length.")
    return encrypt(token)
