"""Reads one `.artf` file, knowing nothing of its path or of the others."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from runs.artifacts.documents import Document
from runs.artifacts.evals import read_eval
from runs.artifacts.globs import a_pattern
from runs.artifacts.model import (
    Eval,
    FilesFingerprint,
    Fingerprint,
    Json,
    RuntimeProfile,
    ScriptFingerprint,
)
from runs.artifacts.paths import a_path, a_path_or_dot
from runs.artifacts.tables import NAME, Table, a_name, one_line
from runs.artifacts.views import read_views

SCRIPT_TIMEOUT_MS = 30_000
ALL_FILES = FilesFingerprint()
_KEYS = ("name", "tags", "basis", "fingerprint", "parts", "select", "views", "evals")
_RETIRED = {
    "mounts": "mounts belongs to an earlier format. Remove it, and write the Artifact's own "
    "{name} in the args or payload.instruction of each eval that used the alias.",
    "review_policy": "review_policy belongs to an earlier format. Remove it; to start evals "
    "ahead of their dependencies, use verify --speculate.",
    "path": "path belongs to a later format, which keeps declarations in .artifactize/. Replace "
    'it with name = "…", and move this file to its target: FOLDER/index.artf for a folder, '
    "FILE.artf beside a file.",
    "type": "type belongs to a later format. Remove it, and list tools in [views.agent_tools].",
    "annotations": "annotations belongs to a later format. Remove it, or make it a # comment.",
}
_NAME_LINE = re.compile(rf"""^name *= *["']({NAME.pattern})["']""", re.MULTILINE)


class Declaration(NamedTuple):
    """As much as could be read. It is valid only if `document` has no faults."""

    document: Document
    name: str | None
    tags: tuple[str, ...] = ()
    basis: bool = False
    fingerprint: Fingerprint = ALL_FILES
    parts: tuple[str, ...] = ()
    select: tuple[str, ...] = ()
    views: Mapping[str, Json] = {}
    evals: tuple[Eval, ...] = ()

    def has(self, key: str) -> bool:
        return key in (self.document.data or ())


def read_declaration(content: bytes) -> Declaration:
    document = Document(content)
    if document.data is None:
        # With its name known, a syntax error here does not make every reference to it an error.
        named = _NAME_LINE.search(document.text)
        return Declaration(document, named[1] if named else None)
    table = Table(document.data, document.faults)
    table.allow(_KEYS, _RETIRED)
    table.require("name")
    name = table.text("name", a_name)
    basis = table.value("basis", bool) or False
    evals = _read_evals(table, name or "")
    if basis and evals:
        table.fault("A basis is accepted without review. Remove basis or the evals.", "basis")
    views = table.table("views")
    return Declaration(
        document,
        name,
        tags=table.distinct("tags", one_line),
        basis=basis,
        fingerprint=_read_fingerprint(table),
        parts=table.distinct("parts", a_name, may_be_empty=False),
        select=table.distinct("select", a_path, may_be_empty=False),
        views=read_views(views) if views else {},
        evals=evals,
    )


def _read_evals(table: Table, artifact: str) -> tuple[Eval, ...]:
    if isinstance(table.data.get("evals"), list):
        table.fault("evals is not an array. Write one [evals.NAME] table for each.", "evals")
        return ()
    return tuple(read_eval(artifact, name, each) for name, each in table.named_tables("evals"))


def _read_fingerprint(declaration: Table) -> Fingerprint:
    written = declaration.data.get("fingerprint")
    if written is False:
        return None
    if written is True:
        declaration.fault("Remove this line: files are fingerprinted by default.", "fingerprint")
        return ALL_FILES
    table = declaration.table("fingerprint")
    if table is None:
        return ALL_FILES
    table.allow(("files", "ignore", "script"))
    if script := table.table("script"):
        for key in sorted(table.data.keys() & {"files", "ignore"}):
            table.fault("A fingerprint is a script or a choice of files, not both.", key)
        return _read_script(script)
    files = table.distinct("files", a_path_or_dot, may_be_empty=False)
    return FilesFingerprint(() if files == (".",) else files, table.distinct("ignore", _an_ignore))


def _read_script(table: Table) -> ScriptFingerprint:
    table.allow(("command", "args", "files", "timeout_ms"))
    table.require("command")
    command = table.text("command", one_line) or ""
    script = RuntimeProfile(command, table.texts("args"), table.timeout(SCRIPT_TIMEOUT_MS))
    return ScriptFingerprint(script, table.distinct("files", a_path_or_dot))


def _an_ignore(text: str) -> str | None:
    if text.startswith(("!", "#")):
        return "A pattern cannot start with '!' or '#'. To keep a file, list it in files."
    return one_line(text) or a_pattern(text)
