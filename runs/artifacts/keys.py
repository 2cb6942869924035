"""Keys. Receipts are found by them, so a change to any byte hashed here voids every verdict.

A Key hashes an Eval's recipe with the seal of each thing that it covers. An Artifact's seal
hashes its identity and fingerprint with its parts' seals, so that a whole costs the same to cover
however many parts it has.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from hashlib import sha256

from runs.artifacts.graph import Graph
from runs.artifacts.model import (
    AgentProfile,
    Artifact,
    ConvergeProfile,
    Eval,
    FilesFingerprint,
    HumanProfile,
    Json,
    RuntimeProfile,
    ScriptFingerprint,
)
from runs.artifacts.paths import relative
from runs.artifacts.selection import Selection
from runs.artifacts.views import is_command
from runs.convergence.rules.settings import BUDGETS
from runs.states import BY_MODELS

_VERSION = "artifactize key 1"
_AGENT_VIEWS = ("agent_tools", "agent_sessions")
_encode = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode


class Keymaker:
    """Hashes once all that declarations decide, and leaves only fingerprints for each Snapshot."""

    def __init__(self, graph: Graph, selection: Selection) -> None:
        artifacts = graph.artifacts
        self._identities = [
            (name, digest(_identity(artifacts[name], artifacts)), artifacts[name].parts)
            for name in selection.covered
        ]
        self._recipes = [
            (
                digest(_recipe(each, artifacts)),
                each.named[1:] if each.each else each.named,
            )
            for each in selection.evals
        ]

    def keys(self, fingerprints: Mapping[str, str | None]) -> tuple[str | None, ...]:
        """For a family, what its members' Keys have in common."""
        seals = dict(fingerprints)
        for name, identity, parts in self._identities:
            seals[name] = _seal([identity, fingerprints[name], *[seals[part] for part in parts]])
        return tuple(
            [_seal([recipe, *[seals[name] for name in names]]) for recipe, names in self._recipes]
        )


def member_key(family: str | None, facts: object, fingerprints: Sequence[str | None]) -> str | None:
    return _seal([family, digest(facts), *fingerprints])


def criteria(each: Eval, artifacts: Mapping[str, Artifact]) -> Json:
    """What an Eval asks, and of whom. Titles, timeouts, budgets and mutexes are not criteria."""
    asked = {
        "kind": each.kind.value,
        "payload": each.payload,
        "pass_schema": each.pass_schema,
        "fail_schema": each.fail_schema,
    } | _unless_default(file=each.file, each=[] if each.file else list(each.each))
    setups = [setup.criteria for setup in each.setups]
    match each.profile:
        case RuntimeProfile(command=command, args=args, cwd=cwd, env=env):
            asked |= {"command": command, "args": list(args), "cwd": cwd, "env": dict(env)}
            return asked | _unless_default(
                setup=setups,
                cache=list(each.profile.cache),
                secrets=list(each.profile.secrets),
                runs_on=each.profile.runs_on,
            )
        case AgentProfile(backend=backend, model=model, reasoning=reasoning):
            tools = _agent_tools(artifacts[name] for name in (each.artifact, *each.inputs))
            return asked | {
                "backend": backend,
                "model": model,
                "reasoning": reasoning,
                "tools": tools,
                **_panel(each.profile),
                **_unless_default(setup=setups, secrets=list(each.profile.secrets)),
            }
        case HumanProfile(reviewers=reviewers, approvals=approvals):
            quorum = approvals if approvals > 1 else None
            policy = _unless_default(reviewers=list(reviewers), approvals=quorum)
            return asked | {"eval": each.family, **policy}


def _unless_default(**criteria: object) -> Json:
    return {name: value for name, value in criteria.items() if value}


def graph_fingerprint(graph: Graph) -> str:
    """What the root `.artf` stands for: the project's structure and criteria, and no file."""
    return f"graph:{digest(_graph_facts(graph))}"


def graph_records(graph: Graph) -> list[Json]:
    """All that `graph_fingerprint` covers and no more, with a record for each Artifact and Eval."""
    artifacts, evals = _graph_facts(graph)
    return [
        *({**identity, "path": path or ".", "basis": basis} for identity, path, basis in artifacts),
        *(
            {"id": name, "title": title, "inputs": list(inputs), "criteria": asked}
            for name, title, inputs, asked in evals
        ),
    ]


def _graph_facts(
    graph: Graph,
) -> tuple[list[tuple[Json, str, bool]], list[tuple[str, str, tuple[str, ...], Json]]]:
    artifacts = [
        (_identity(artifact, graph.artifacts), artifact.path, artifact.basis)
        for _, artifact in sorted(graph.artifacts.items())
    ]
    evals = [
        (each.id, each.title, each.inputs, criteria(each, graph.artifacts))
        for each in graph.evals.values()
    ]
    return artifacts, evals


def _recipe(each: Eval, artifacts: Mapping[str, Artifact]) -> Json:
    asked = criteria(each, artifacts)
    target = artifacts[each.artifact]
    recipe = {"criteria": asked, "target": target.name, "inputs": each.inputs}
    follows_links = each.kind in BY_MODELS and each.loose_paths
    if each.command or follows_links or _has_command_tool(asked.get("tools", {})):
        # Commands and links tell where things are: `../data` may be another folder after a move.
        recipe["places"] = [relative(artifacts[name].path, target.folder) for name in each.inputs]
    if each.command:
        recipe["cwd"] = relative(target.folder, each.command.cwd)
    if each.each:
        # A wider or narrower pattern asks nothing new of the files that still match.
        del asked["each"]
        recipe["each"] = target.kind
    if each.setups:
        recipe["setups"] = [relative(setup.cwd, target.folder) for setup in each.setups]
    if each.loose_paths:
        recipe["loose"] = [relative(path, target.folder) for path in each.loose_paths]
    return recipe


def _identity(artifact: Artifact, artifacts: Mapping[str, Artifact]) -> Json:
    declared: object
    match artifact.fingerprint:
        case FilesFingerprint(files, ignore):
            declared = {"files": sorted(files), "ignore": sorted(ignore)}
        case ScriptFingerprint(script, files):
            declared = {"script": [script.command, *script.args], "files": sorted(files)}
        case None:
            declared = False
    return {
        "name": artifact.name,
        "kind": artifact.kind,
        "file": relative(artifact.path, artifact.folder),
        "select": sorted(artifact.select),
        "fingerprint": declared,
        "parts": {part: relative(artifacts[part].path, artifact.folder) for part in artifact.parts},
    }


def _panel(profile: AgentProfile) -> Json:
    if not isinstance(profile, ConvergeProfile):
        return {}
    settings = profile.settings.as_json()
    asked = {name: settings[name] for name in settings if name not in ("model", *BUDGETS)}
    return asked | {"red_at": profile.red_at.value}


def _agent_tools(artifacts: Iterable[Artifact]) -> Json:
    return {
        artifact.name: {
            group: {
                name: {key: value for key, value in tool.items() if key != "timeout_ms"}
                for name, tool in tools.items()
            }
            for group in _AGENT_VIEWS
            if (tools := artifact.views.get(group))
        }
        for artifact in artifacts
    }


def _has_command_tool(tools: Json) -> bool:
    return any(
        is_command(tool)
        for views in tools.values()
        for tool in views.get("agent_tools", {}).values()
    )


def digest(value: object) -> str:
    return sha256(_encode([_VERSION, value]).encode()).hexdigest()


def _seal(lines: list[str | None]) -> str | None:
    """None spreads: whatever covers something without a fingerprint has no Key."""
    present = [line for line in lines if line is not None]
    return sha256("\n".join(present).encode()).hexdigest() if len(present) == len(lines) else None
