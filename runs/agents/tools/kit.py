"""Which tools an Eval gets. Settled where the plan is, and sent to a worker as JSON."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from hashlib import sha256
from typing import NamedTuple, Self

from runs.agents.conversation import Json
from runs.agents.tools.templates import placeholders
from runs.artifacts.commands import Command
from runs.artifacts.linking import AgentTool
from runs.artifacts.plan import Eval, Plan, Scope
from runs.artifacts.problems import InvalidDeclarations, Problem, quote

_DEFAULTS = ("read", "list", "glob", "grep")
# What providers accept.
_LONGEST_NAME = 64
_MOST_TOOLS = 128


class ToolSpec(NamedTuple):
    name: str
    artifact: str
    declared: Json
    command: Command | None = None
    place: tuple[str, str] | None = None
    """The Artifact and the Snapshot path that a built-in is fixed to."""

    @property
    def builtin(self) -> str | None:
        return self.declared.get("builtin")


class Kit(NamedTuple):
    named: Sequence[str]
    """The target, then its inputs."""
    paths: Mapping[str, str]
    """The Snapshot path of each covered Artifact."""
    parts: Mapping[str, Sequence[str]]
    """The direct parts of the covered Artifacts that have any."""
    tools: Sequence[ToolSpec]
    project: Sequence[Json] | None
    """The whole graph, if the Key covers it."""

    def to_json(self) -> Json:
        return self._asdict() | {"tools": [tool._asdict() for tool in self.tools]}

    @classmethod
    def from_json(cls, data: Json) -> Self:
        tools = [
            ToolSpec(**tool | {"command": tool["command"] and Command.from_json(tool["command"])})
            for tool in data["tools"]
        ]
        return cls(**data)._replace(tools=tools)


def kit_of(plan: Plan, scope: Scope, declared: Eval, reserved: Collection[str]) -> Kit:
    """`reserved` holds the names of the task's own tools. Raises InvalidDeclarations."""
    specs: list[ToolSpec] = []
    problems: list[Problem] = []
    for artifact, tools in scope.tools(declared).items():
        defaults = ("graph",) if plan.artifacts[artifact].kind == "graph" else _DEFAULTS
        for name in () if tools else defaults:
            specs.append(ToolSpec(_name(name, artifact), artifact, {"builtin": name}))
        for name, tool in sorted(tools.items()):
            fixed = [(place.artifact.name, place.path) for place in tool.places if not tool.command]
            place = next(iter(fixed), None)
            specs.append(
                ToolSpec(_name(name, artifact), artifact, tool.declared, tool.command, place)
            )
            problems += _unusable(tool)
    problems += map(scope.site(declared).problem, _clashes(specs, reserved))
    if problems:
        raise InvalidDeclarations(problems)
    covered = [plan.artifacts[name] for name in scope.covered_artifacts(declared)]
    return Kit(
        named=[declared.artifact, *declared.inputs],
        paths={each.name: each.path for each in covered},
        parts={each.name: list(each.parts) for each in covered if each.parts},
        tools=specs,
        project=scope.graph_records() if any(each.kind == "graph" for each in covered) else None,
    )


def _name(tool: str, artifact: str) -> str:
    name = f"{tool}_{artifact}"
    if len(name) <= _LONGEST_NAME:
        return name
    ending = "_" + sha256(name.encode()).hexdigest()[:8]
    return name[: _LONGEST_NAME - len(ending)] + ending


def _unusable(tool: AgentTool) -> Iterator[Problem]:
    if "session" in tool.declared:
        yield tool.site.at("session").problem(
            "Sessions are not run. Remove this key, and let the command start what it needs."
        )
    if tool.declared.get("protocol") == "plain":
        properties = tool.declared.get("input_schema", {}).get("properties", {})
        for index, text in enumerate(tool.declared.get("args", ())):
            for name in sorted(placeholders(text) - properties.keys()):
                yield tool.site.at("args", index).problem(
                    f"{quote(name)} is not in input_schema.properties. In a plain tool, braces "
                    "name the model's arguments. Write {{ and }} for the characters."
                )


def _clashes(specs: Sequence[ToolSpec], reserved: Collection[str]) -> Iterator[str]:
    owners = dict.fromkeys(reserved, "the answer")
    for spec in specs:
        if spec.name in owners:
            yield (
                f"The tools for {owners[spec.name]} and for {spec.artifact} would both be called "
                f"{spec.name}. Rename one in views.agent_tools."
            )
        owners[spec.name] = spec.artifact
    if len(owners) > _MOST_TOOLS:
        yield (
            f"This eval would have {len(owners):,} tools, and providers take {_MOST_TOOLS}. "
            "List its inputs as the parts of one Artifact, and name that one."
        )
