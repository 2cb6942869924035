"""Artifacts and Evals as declared. Plans share these objects: never change a table in one."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Self

from runs.artifacts.commands import Command
from runs.convergence.rules.findings import Severity
from runs.convergence.rules.settings import Settings
from runs.states import Kind

Json = dict[str, Any]
ArtifactKind = Literal["folder", "file", "aspect", "graph"]

MAINTAINERS = "@maintainers"
"""Among `reviewers`, the Project's maintainers. Any other `@NAME` is a group."""
PROTECTED_CRITERIA = "_project/criteria"
"""The id of the sign-off that protects criteria. No Artifact can have such a name."""
FILE_REFERENCE = "file"
"""In an Eval with `each`, `{file}` is the one file that is judged."""


@dataclass(frozen=True, slots=True)
class RuntimeProfile:
    command: str
    args: tuple[str, ...]
    timeout_ms: int
    cwd: str | None = None
    """A Snapshot path; None for the Artifact's folder."""
    env: tuple[tuple[str, str], ...] = ()
    setup: tuple[str, ...] = ()
    cache: tuple[str, ...] = ()
    """Paths from the working folder."""
    secrets: tuple[str, ...] = ()
    runs_on: str | None = None


@dataclass(frozen=True, slots=True)
class AgentProfile:
    backend: str
    model: str
    reasoning: str | None
    timeout_ms: int
    max_tokens: int | None
    max_tool_calls: int | None
    setup: tuple[str, ...] = field(default=(), kw_only=True)
    """For its tools that are commands, as are `secrets`."""
    secrets: tuple[str, ...] = field(default=(), kw_only=True)


@dataclass(frozen=True, slots=True)
class ConvergeProfile(AgentProfile):
    """The timeout and the limits on tokens and tool calls are those of each call."""

    settings: Settings
    red_at: Severity


@dataclass(frozen=True, slots=True)
class HumanProfile:
    reviewers: tuple[str, ...] = ()
    """Usernames and `@GROUP`s, sorted; none stands for every member."""
    approvals: int = 1

    @classmethod
    def of(cls, criteria: Mapping[str, Any]) -> Self:
        """The policy of a stored sign-off."""
        return cls(tuple(criteria.get("reviewers", ())), criteria.get("approvals", 1))


Profile = RuntimeProfile | AgentProfile | HumanProfile


class SetupDeclaration(NamedTuple):
    name: str
    commands: tuple[str, ...]
    """Lines for the shell, as in `toolchain`."""
    cwd: str
    inputs: tuple[str, ...]
    """Patterns."""
    path: tuple[str, ...]
    toolchain: tuple[str, ...]
    secrets: tuple[str, ...]
    timeout_ms: int
    runs_on: str = ""
    """That of the Eval that names it. Workers with another label may have another toolchain."""

    @property
    def id(self) -> str:
        return f"{self.name}@{self.runs_on}" if self.runs_on else self.name

    @property
    def criteria(self) -> Json:
        listed = {k: list(v) for k, v in self._asdict().items() if isinstance(v, tuple)}
        return {"name": self.name, "cwd": self.cwd, **listed}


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
    each: tuple[str, ...] = ()
    """Patterns. In a Scope, such an Eval is replaced by one obligation for each matching file."""
    file: str | None = None
    """The path of that file, from the Artifact's folder."""
    setups: tuple[SetupDeclaration, ...] = ()

    @property
    def family(self) -> str:
        return family_of(self.id)

    @property
    def name(self) -> str:
        return self.family.partition("/")[2]

    @property
    def named(self) -> tuple[str, ...]:
        """What its Key covers, parts aside: its target or file, inputs, loose paths and setups."""
        return (
            self.id if self.each else self.artifact,
            *self.inputs,
            *map(loose_name, self.loose_paths),
            *[setup_name(setup.id) for setup in self.setups],
        )


class Input(NamedTuple):
    """One thing that a Key covers."""

    kind: str
    """An Artifact's kind, `path` for a loose path, `setup`, `toolchain` or `criteria`."""
    folder: str
    fingerprint: str | None
    files: str | None
    """The digest of a tree, rooted at `folder`, that holds only the covered files."""


def family_of(eval_id: str) -> str:
    """The id as declared: `artifact/eval`, also for `artifact/eval:PATH`."""
    return eval_id.partition(":")[0]


def file_of(eval_id: str) -> str | None:
    return eval_id.partition(":")[2] or None


def setup_name(name: str) -> str:
    """What a setup is called among Inputs."""
    return f"setup:{name}"


def loose_name(path: str) -> str:
    """What a loose path is called among Inputs. No Artifact can have such a name."""
    return f"./{path}"
