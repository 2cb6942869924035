"""Secrets that have to be read back. A copy of the database alone does not give them away."""

from base64 import urlsafe_b64encode
from collections.abc import Collection

from cryptography.fernet import Fernet, InvalidToken
from django.db import transaction
from django.db.models import QuerySet
from django.utils.crypto import salted_hmac

from runs.auditlog.entries import Event, record
from runs.database import validate
from runs.errors import NotFound, Refusal
from runs.projects.access import Actor, Rights
from runs.projects.models import Project, Role, Secret
from runs.redaction import never_log

SHORTEST_VALUE = 4
LONGEST_VALUE = 64 * 1024
_RESERVED = ("PATH", "HOME", "LANG", "TMPDIR", "TMP", "TEMP")
_RESERVED_PREFIX = "ARTIFACTIZE_"


def secrets_of(actor: Actor, project: Project) -> QuerySet[Secret]:
    """Members see the names, which they need for their declarations."""
    actor.require(project, Role.MEMBER, "list its secrets")
    return project.secrets.select_related("set_by").defer("encrypted")


@transaction.atomic
def set_secret(actor: Actor, project: Project, name: str, value: str) -> Secret:
    """Create it, or replace its value."""
    actor.require(project, Role.MAINTAINER, "set its secrets")
    _check_value(value)
    changes = {"encrypted": encrypt(value), "set_by": actor.user}
    validate(Secret(project=project, name=name, **changes))
    if name in _RESERVED or name.startswith(_RESERVED_PREFIX):
        raise Refusal(f"name: Every command is given a {name} of its own. Choose another name.")
    secret, created = project.secrets.update_or_create(name=name, defaults=changes)
    record(Event.SECRET_SET, actor, project, name, replaced=not created)
    return secret


@transaction.atomic
def delete_secret(actor: Actor, project: Project, name: str) -> None:
    actor.require(project, Role.MAINTAINER, "delete its secrets")
    if not project.secrets.filter(name=name).delete()[0]:
        raise NotFound(f"{project} has no secret {name!r}.")
    record(Event.SECRET_DELETED, actor, project, name)


def reveal(rights: Rights, names: Collection[str]) -> dict[str, str]:
    """For a worker: the values of all of `names`, or a Refusal that says which it cannot have."""
    if not names:
        return {}
    if not rights.trusted:
        raise Refusal(
            f"It needs {_the_secrets(names)}. Only trusted Runs get secrets: "
            "those of maintainers and of CI tokens."
        )
    stored = Secret.objects.filter(project=rights.project, name__in=names)
    values = {each.name: value for each in stored if (value := decrypt(each.encrypted))}
    if missing := set(names) - values.keys():
        cause = "the Project does not have"
        if len(values) < len(stored):
            cause = "this worker cannot read with the secret_key in its state folder"
        raise Refusal(
            f"It needs {_the_secrets(missing)}, which {cause}. "
            f"A maintainer can run `artifactize secret set {min(missing)}`."
        )
    return values


def values_to_mask(rights: Rights) -> tuple[str, ...]:
    """None for an untrusted Run, whose submitter could test guesses against the mask."""
    stored = Secret.objects.filter(project=rights.project) if rights.trusted else ()
    return tuple(value for each in stored if (value := decrypt(each.encrypted)))


def encrypt(secret: str) -> str:
    never_log(secret)
    return _cipher().encrypt(secret.encode()).decode()


def decrypt(encrypted: str) -> str | None:
    """None if it was encrypted under another secret key."""
    try:
        secret = _cipher().decrypt(encrypted).decode()
    except InvalidToken:
        return None
    never_log(secret)
    return secret


def _cipher() -> Fernet:
    key = salted_hmac("artifactize.secrets", "", algorithm="sha256").digest()
    return Fernet(urlsafe_b64encode(key))


def _check_value(value: str) -> None:
    if len(value.strip()) < SHORTEST_VALUE:
        raise Refusal(
            f"value: A secret has {SHORTEST_VALUE} characters or more, or masking it would "
            "garble logs. Put what is not secret in the Eval's env."
        )
    if len(value.encode()) > LONGEST_VALUE:
        raise Refusal(f"value: A secret has at most {LONGEST_VALUE:,} bytes.")
    if "\0" in value:
        raise Refusal("value: An environment variable cannot hold a NUL. Encode it as base64.")


def _the_secrets(names: Collection[str]) -> str:
    return f"the secret{'s' * (len(names) > 1)} {', '.join(sorted(names))}"
