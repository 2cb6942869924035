"""The optional `artifactize.toml` at a repository's root."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from runs.artifacts.documents import Document
    from runs.artifacts.model import SetupDeclaration

SETTINGS_FILE = "artifactize.toml"


class Settings(NamedTuple):
    project: str | None = None
    protect: tuple[str, ...] = ()
    """Patterns for the files that count as criteria."""
    setup: Mapping[str, SetupDeclaration] = {}


def read_settings(content: bytes) -> Settings:
    # Every CLI command imports this module, and most repositories have no such file.
    from runs.artifacts.documents import Document
    from runs.artifacts.problems import InvalidDeclarations

    document = Document(content)
    settings = settings_in(document)
    if document.faults:
        raise InvalidDeclarations(document.problems(SETTINGS_FILE))
    return settings


def settings_in(document: Document) -> Settings:
    """As much as can be read. Adds to the document's faults."""
    from runs.artifacts.globs import read_globs
    from runs.artifacts.setups import read_setup
    from runs.artifacts.tables import Table, one_line

    table = Table(document.data or {}, document.faults)
    table.allow(Settings._fields)
    return Settings(
        project=table.text("project", one_line),
        protect=read_globs(table, "protect"),
        setup={name: read_setup(name, each) for name, each in table.named_tables("setup")},
    )
