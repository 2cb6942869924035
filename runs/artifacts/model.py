"""Artifacts and Evals as declared. Plans share these objects: never change a table in one."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from runs.artifacts.commands import Command
from runs.convergence.rules.findings import Severity
from runs.convergence.rules.settings import Settings
from runs.states import Kind

Json = dict[str, Any]
ArtifactKind = Literal["folder", "file", "aspect", "graph"]


@dataclass(frozen=True, slots=True)
class RuntimeProfile:
    command: str
    args: tuple[str, ...]
    timeout_ms: int
    cwd: str | None = None
    """A Snapshot path; None for the Artifact's folder."""
    env: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True, slots=True)
class AgentProfile:
    backend: str
    model: str
    reasoning: str | None
    timeout_ms: int
    max_tokens: int | None
    max_tool_calls: int | None


@dataclass(frozen=True, slots=True)
class ConvergeProfile(AgentProfile):
    """The timeout and the limits on tokens and tool calls are those of each call."""

    settings: Settings
    red_at: Severity


@dataclass(frozen=True, slots=True)
class HumanProfile:
    pass


Profile = RuntimeProfile | AgentProfile | HumanProfile


@dataclass(frozen=True, slots=True)
class FilesFingerprint:
    files: tuple[str, ...] = ()
    """Paths from the Artifact's folder; none stands for all its files."""
    ignore: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class ScriptFingerprint:
    script: RuntimeProfile
    files: tuple[str, ...]
    """Paths that must exist. They are not hashed."""


Fingerprint = FilesFingerprint | ScriptFingerprint | None
"""None is `fingerprint = false`."""


class Artifact(NamedTuple):
    name: str
    kind: ArtifactKind
    path: str
    """What `{name}` stands for: the file of a file Artifact, else `folder`."""
    folder: str
    """The folder that holds the declaration."""
    declared_in: str
    tags: tuple[str, ...]
    basis: bool
    parts: tuple[str, ...]
    """Names of its direct parts, nested or listed, sorted."""
    evals: tuple[str, ...]
    """Ids, sorted."""
    views: Mapping[str, Json]
    """`agent_tools`, `agent_sessions` and `human_tools` as written, where declared."""
    select: tuple[str, ...]
    fingerprint: Fingerprint


class Eval(NamedTuple):
    id: str
    artifact: str
    title: str
    kind: Kind
    instruction: str
    payload: Json
    mutex: tuple[str, ...]
    pass_schema: Json | None
    fail_schema: Json | None
    profile: Profile
    variants: Mapping[str, Profile]
    inputs: tuple[str, ...] = ()
    """The other Artifacts that it names, sorted."""
    loose_paths: tuple[str, ...] = ()
    """Paths that it is sure to read and that those Artifacts' fingerprints leave out."""
    command: Command | None = None

    @property
    def name(self) -> str:
        return self.id.partition("/")[2]

    @property
    def named(self) -> tuple[str, ...]:
        """What its Key covers, parts aside: its target, its inputs and its loose paths."""
        return (self.artifact, *self.inputs, *map(loose_name, self.loose_paths))


class Input(NamedTuple):
    """One thing that a Key covers."""

    kind: str
    """An Artifact's kind, or `path` for a loose path."""
    folder: str
    fingerprint: str | None
    files: str | None
    """The digest of a tree, rooted at `folder`, that holds only the covered files."""


def loose_name(path: str) -> str:
    """What a loose path is called among Inputs. No Artifact can have such a name."""
    return f"./{path}"
