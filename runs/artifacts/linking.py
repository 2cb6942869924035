"""Resolves what Evals, scripts and tools refer to: their inputs, commands and loose paths."""

import posixpath
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from runs.artifacts.commands import THE_FILE, Command
from runs.artifacts.composition import Composition, holds
from runs.artifacts.coverage import Coverage
from runs.artifacts.discovery import Discovery
from runs.artifacts.documents import Site
from runs.artifacts.model import (
    FILE_REFERENCE,
    AgentProfile,
    Artifact,
    Eval,
    FilesFingerprint,
    HumanProfile,
    Json,
    Profile,
    RuntimeProfile,
    SetupDeclaration,
)
from runs.artifacts.paths import follow
from runs.artifacts.problems import quote, suggest
from runs.artifacts.references import (
    MisplacedReference,
    flag_before_file,
    read_argument,
    references,
)
from runs.artifacts.settings import SETTINGS_FILE
from runs.artifacts.views import OWN_NAME, OWN_PATH, is_command, path_arguments
from runs.trees.tree import join

_TOOL_TIMEOUT_MS = 120_000
_HELP_TIMEOUT_MS = 10_000


class Place(NamedTuple):
    """Where an argument points."""

    flag: str
    artifact: Artifact
    path: str


class AgentTool(NamedTuple):
    """One of `views.agent_tools` or `views.human_tools`, with its references resolved."""

    declared: Json
    site: Site
    command: Command | None
    places: tuple[Place, ...]
    """Where its arguments point."""
    needs: tuple[str, ...] = ()
    """Its program, if that is in the Snapshot, and its `execution_paths`."""


class Linker:
    """Adds what it cannot resolve to the composition's problems."""

    def __init__(
        self, composition: Composition, coverages: Mapping[str, Coverage], discovery: Discovery
    ) -> None:
        self._composition = composition
        self._coverages = coverages
        self._links = discovery.links
        self._setups = discovery.settings.setup
        self._has_readable_settings = discovery.settings_site.document.data is not None
        self.tools = self._tools("agent_tools")
        self.human_tools = self._tools("human_tools")

    def link(
        self, declared: Eval, target: Artifact, site: Site, variant: str | None = None
    ) -> Eval:
        """The Eval that runs with its profile, or with one of its variants."""
        profile: Profile = declared.variants[variant] if variant else declared.profile
        profile_site = site.at("profile_variants", variant) if variant else site.at("profile")
        named, per_file = {target.name: target}, bool(declared.each)
        for name in dict.fromkeys(each.name for each in references(declared.instruction)):
            if per_file and name == FILE_REFERENCE:
                continue
            if artifact := self._composition.named(name, site.at("payload", "instruction")):
                named[name] = artifact
        command = None
        read: list[str] = []
        pointed_at: list[Place] = []
        if isinstance(profile, RuntimeProfile):
            command, pointed_at = self.command(profile, target, profile_site, per_file=per_file)
            for place in pointed_at:
                named |= {each.name: each for each in (place.artifact, self._entered(place))}
            read = self._read_by(command, pointed_at)
        opened = [artifact.path for artifact in named.values() if artifact.kind == "file"]
        for name in named if isinstance(profile, AgentProfile) else ():
            for tool in self.tools.get(name, {}).values():
                read += self._read_by_tool(tool)
                opened += [] if tool.command else [place.path for place in tool.places]
                pointed_at += [place for place in tool.places if place.path != target.path]
        inputs = tuple(sorted(named.keys() - {target.name}))
        if per_file:
            # Of its target, a member covers its own file and what the Eval points at.
            own = [place.path for place in pointed_at if place.artifact.name == target.name]
            read += [each for path in own for each in self._behind_links(path) or [path]]
            del named[target.name]
            self._composition.check_family(target, inputs, site.at("each"))
        followed = [each for path in opened for each in self._behind_links(path)]
        loose = {path for path in (*read, *followed) if not self._covers(named.values(), path)}
        if isinstance(profile, AgentProfile):
            # A built-in tool follows a link to a loose path, but never into another Artifact.
            loose.update(followed)
        return declared._replace(
            profile=profile,
            inputs=inputs,
            loose_paths=tuple(sorted(loose)),
            command=command,
            setups=tuple(self._named_setups(profile, profile_site, site)),
        )

    def command(
        self, profile: RuntimeProfile, owner: Artifact, site: Site, *, per_file: bool = False
    ) -> tuple[Command, list[Place]]:
        cwd = owner.folder if profile.cwd is None else profile.cwd
        argv = [self._program(profile.command, cwd, site)]
        places = []
        for index, text in enumerate(profile.args):
            if per_file and (flag := flag_before_file(text)) is not None:
                argv.append((flag, THE_FILE))
            elif "{" in text and (place := self._place(text, site.at("args", index))):
                places.append(place)
                argv.append((place.flag, place.path))
            else:
                argv.append((text, None))
        if per_file and all(path != THE_FILE for _, path in argv):
            message = "With each, one of these must be {file}, or no command would get its file."
            self._composition.problems.append(site.at("args").problem(message))
        command = Command(
            tuple(argv),
            cwd,
            profile.env,
            profile.timeout_ms,
            cache=tuple(join(cwd, folder) for folder in profile.cache),
            secrets=profile.secrets,
            runs_on=profile.runs_on,
        )
        return command, places

    def check_views(self, artifact: Artifact, site: Site) -> None:
        for key, text in path_arguments(dict(artifact.views)):
            for reference in references(text):
                if reference.name not in (OWN_PATH, "artifactName"):
                    self._composition.named(reference.name, site.at("views", *key))

    def _named_setups(
        self, profile: Profile, profile_site: Site, eval_site: Site
    ) -> Iterator[SetupDeclaration]:
        label = profile.runs_on if isinstance(profile, RuntimeProfile) else None
        for name in () if isinstance(profile, HumanProfile) else profile.setup:
            if name in self._setups:
                yield self._setups[name]._replace(runs_on=label or "")
            elif self._has_readable_settings:
                site = profile_site if profile_site.has("setup") else eval_site
                message = f"{SETTINGS_FILE} has no [setup.{name}].{suggest(name, self._setups)}"
                self._composition.problems.append(site.at("setup").problem(message))

    def _tools(self, group: str) -> dict[str, dict[str, AgentTool]]:
        composition = self._composition
        return {
            name: {
                tool: self._tool(table, owner, composition.site(owner).at("views", group, tool))
                for tool, table in owner.views[group].items()
            }
            for name, owner in composition.artifacts.items()
            if group in owner.views and composition.is_well_formed(owner)
        }

    def _tool(self, declared: Json, owner: Artifact, site: Site) -> AgentTool:
        written = tuple(declared.get("args", ()))
        args = tuple(
            text.replace(OWN_NAME, owner.name).replace(f"{{{OWN_PATH}}}", f"{{{owner.name}}}")
            for text in written
        )
        if declared.get("builtin") == "open" and args[0].startswith(("http://", "https://")):
            return AgentTool(declared, site, None, ())
        if not is_command(declared):
            places = [self._fixed_place(text, owner, site.at("args", 0)) for text in args[:1]]
            return AgentTool(declared, site, None, tuple(filter(None, places)))
        if "builtin" in declared:
            profile = RuntimeProfile(args[0], (*args[1:], "--help"), _HELP_TIMEOUT_MS)
        else:
            timeout_ms = declared.get("timeout_ms", _TOOL_TIMEOUT_MS)
            profile = RuntimeProfile(declared["command"], args, timeout_ms)
        named: list[Place]
        if declared.get("protocol") == "plain":  # Its braces name the model's arguments.
            argv = [self._program(profile.command, owner.folder, site)]
            argv += [(text, None) for text in written]
            command, named = Command(tuple(argv), owner.folder, (), profile.timeout_ms), []
        else:
            command, named = self.command(profile, owner, site)
        needs = filter(None, [command.argv[0][1], *declared.get("execution_paths", ())])
        return AgentTool(declared, site, command, tuple(named), tuple(needs))

    def _fixed_place(self, text: str, owner: Artifact, site: Site) -> Place | None:
        if references(text):
            return self._place(text, site)
        path = posixpath.normpath(join(owner.folder, text))
        return Place("", owner, "" if path == "." else path)

    def _program(self, command: str, cwd: str, site: Site) -> tuple[str, str | None]:
        if "/" not in command or command.startswith("/"):
            return command, None
        path = posixpath.normpath(join(cwd, command))
        if references(command):
            message = "A command is never substituted. Write its path from the working folder."
        elif path.partition("/")[0] in (".", ".."):
            message = f"{quote(command)} is not a file within the project."
        else:
            return "", path
        self._composition.problems.append(site.at("command").problem(message))
        return command, None

    def _place(self, text: str, site: Site) -> Place | None:
        problems = self._composition.problems
        try:
            argument = read_argument(text)
        except MisplacedReference as error:
            problems.append(site.problem(str(error)))
            return None
        if not argument or not (artifact := self._composition.named(argument.artifact, site)):
            return None
        path = join(artifact.path, argument.path)
        if argument.path and artifact.kind == "file":
            problems.append(site.problem(f"{{{artifact.name}}} is a file, so no path follows it."))
        elif argument.path and not holds(artifact, path):
            message = f"{quote(argument.path)} is not in the select of {artifact.name}."
            problems.append(site.problem(message))
        return Place(argument.flag, artifact, path)

    def _entered(self, place: Place) -> Artifact:
        """The nested Artifact that the path enters, else the one that it starts from."""
        if place.artifact.kind != "folder":
            return place.artifact
        return self._composition.owner(place.path) or place.artifact

    def _read_by(self, command: Command, places: Iterable[Place]) -> list[str]:
        """What a command is sure to read, and may find outside the Artifacts that it names."""
        read = list(follow(command.cwd, self._links).links)
        if program := command.argv[0][1]:
            read += self._behind_links(program) or [program]
        return read + self._read_at(places)

    def _read_by_tool(self, tool: AgentTool) -> list[str]:
        needed = [each for path in tool.needs for each in self._behind_links(path) or [path]]
        return needed + self._read_at(tool.places)

    def _read_at(self, places: Iterable[Place]) -> list[str]:
        read: list[str] = []
        for _, artifact, path in places:
            beyond_fingerprint = path and artifact.kind == "graph"
            if behind := self._behind_links(path):
                read += behind
            elif beyond_fingerprint or self._composition.is_declaration(path):
                read.append(path)
        return read

    def _behind_links(self, path: str) -> list[str]:
        """The links that `path` passes and where it ends; nothing if it passes none."""
        links, end = follow(path, self._links)
        return [*links, end] if links and end is not None else list(links)

    def _covers(self, artifacts: Iterable[Artifact], path: str) -> bool:
        return any(
            isinstance(artifact.fingerprint, FilesFingerprint)
            and artifact.name in self._coverages
            and self._coverages[artifact.name].includes(path)
            for artifact in artifacts
        )
