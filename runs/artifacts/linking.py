"""Resolves what Evals, scripts and tools refer to: their inputs, commands and loose paths."""

import posixpath
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from runs.artifacts.commands import Command
from runs.artifacts.composition import Composition, holds
from runs.artifacts.coverage import Coverage
from runs.artifacts.documents import Site
from runs.artifacts.model import Artifact, Eval, FilesFingerprint, Profile, RuntimeProfile
from runs.artifacts.paths import follow
from runs.artifacts.problems import quote
from runs.artifacts.references import MisplacedReference, read_argument, references
from runs.artifacts.views import OWN_PATH, path_arguments
from runs.trees.tree import join


class Place(NamedTuple):
    """Where an argument points."""

    flag: str
    artifact: Artifact
    path: str


class Linker:
    """Adds what it cannot resolve to the composition's problems."""

    def __init__(
        self, composition: Composition, coverages: Mapping[str, Coverage], links: Mapping[str, str]
    ) -> None:
        self._composition = composition
        self._coverages = coverages
        self._links = links

    def link(
        self, declared: Eval, target: Artifact, site: Site, variant: str | None = None
    ) -> Eval:
        """The Eval that runs with its profile, or with one of its variants."""
        profile: Profile = declared.variants[variant] if variant else declared.profile
        named = {target.name: target}
        for name in dict.fromkeys(each.name for each in references(declared.instruction)):
            if artifact := self._composition.named(name, site.at("payload", "instruction")):
                named[name] = artifact
        command = None
        read: list[str] = []
        if isinstance(profile, RuntimeProfile):
            site = site.at("profile_variants", variant) if variant else site.at("profile")
            command, places = self.command(profile, target, site)
            for place in places:
                named |= {each.name: each for each in (place.artifact, self._entered(place))}
            read = self._read_by(command, places)
        for artifact in named.values():
            if artifact.kind == "file" and artifact.path in self._links:
                read += self._behind_links(artifact.path)
        return declared._replace(
            profile=profile,
            inputs=tuple(sorted(named.keys() - {target.name})),
            loose_paths=tuple(sorted({p for p in read if not self._covers(named.values(), p)})),
            command=command,
        )

    def command(
        self, profile: RuntimeProfile, owner: Artifact, site: Site
    ) -> tuple[Command, list[Place]]:
        cwd = owner.folder if profile.cwd is None else profile.cwd
        argv = [self._program(profile.command, cwd, site)]
        places = []
        for index, text in enumerate(profile.args):
            if "{" in text and (place := self._place(text, site.at("args", index))):
                places.append(place)
                argv.append((place.flag, place.path))
            else:
                argv.append((text, None))
        return Command(tuple(argv), cwd, profile.env, profile.timeout_ms), places

    def check_views(self, artifact: Artifact, site: Site) -> None:
        for key, text in path_arguments(dict(artifact.views)):
            for reference in references(text):
                if reference.name not in (OWN_PATH, "artifactName"):
                    self._composition.named(reference.name, site.at("views", *key))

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
