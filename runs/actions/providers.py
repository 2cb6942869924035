"""Registering providers. Only admins reach these: in Django admin, or on the server's machine."""

from django.db import transaction

from runs.auditlog.entries import Event, record
from runs.database import validate
from runs.errors import NotFound
from runs.models import Provider
from runs.projects.secrets import encrypt


def save_provider(provider: Provider, key: str | None = None) -> None:
    """With a `key`, that replaces the stored one. An empty one removes it."""
    if key is not None:
        provider.encrypted_key = encrypt(key.strip()) if key.strip() else ""
    validate(provider)
    provider.save()


@transaction.atomic
def register_provider(name: str, **settings: object) -> Provider:
    """One that has this name is replaced whole, so that its key never follows it to a new host."""
    replaced = Provider.objects.filter(name=name).values_list("pk", flat=True).first()
    provider = Provider(pk=replaced, name=name, **settings)
    save_provider(provider)
    record(Event.PROVIDER_REGISTERED, None, None, name, **settings)
    return provider


@transaction.atomic
def remove_provider(name: str) -> None:
    if not Provider.objects.filter(name=name).delete()[0]:
        raise NotFound(f"No provider called {name!r} is registered.")
    record(Event.PROVIDER_REMOVED, None, None, name)
