"""The optional `artifactize.toml` at a repository's root."""

from typing import NamedTuple

SETTINGS_FILE = "artifactize.toml"


class Settings(NamedTuple):
    project: str | None = None


def read_settings(content: bytes) -> Settings:
    # Every CLI command imports this module, and most repositories have no such file.
    from runs.artifacts.documents import Document
    from runs.artifacts.problems import InvalidDeclarations
    from runs.artifacts.tables import Table, one_line

    document = Document(content)
    table = Table(document.data or {}, document.faults)
    table.allow(Settings._fields)
    settings = Settings(project=table.text("project", one_line))
    if document.faults:
        raise InvalidDeclarations(document.problems(SETTINGS_FILE))
    return settings
