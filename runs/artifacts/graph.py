"""All that follows from declarations and links alone. Editing any other file keeps the Graph."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from runs.artifacts.commands import Command
from runs.artifacts.components import reachable
from runs.artifacts.composition import Composition, extent
from runs.artifacts.coverage import Coverage
from runs.artifacts.declarations import ALL_FILES
from runs.artifacts.discovery import Discovery
from runs.artifacts.documents import Site
from runs.artifacts.expectations import Expectation, Need, unmet
from runs.artifacts.folders import Folder
from runs.artifacts.linking import AgentTool, Linker
from runs.artifacts.model import Eval, ScriptFingerprint, loose_name
from runs.artifacts.paths import follow, lineage
from runs.artifacts.problems import InvalidDeclarations, Problem, quote
from runs.trees.tree import FOLDER


class Graph:
    def __init__(self, discovery: Discovery) -> None:
        composition = self._composition = Composition(discovery.declarations)
        self.declarations = discovery.declarations
        self.links = discovery.links
        self.settings = discovery.settings
        self.settings_site = discovery.settings_site
        self.artifacts = composition.artifacts
        """Parts come before their wholes."""
        self.coverages = {
            name: composition.coverage(artifact)
            for name, artifact in self.artifacts.items()
            if artifact.kind != "graph"
        }
        """By the name of an Artifact or of a loose path."""
        self.evals: dict[str, Eval] = {}
        self.variants: dict[str, dict[str, Eval]] = {}
        """By the variant's name, the Evals that have it, with it applied."""
        self.scripts: dict[str, Command] = {}
        self.tools: dict[str, dict[str, AgentTool]] = {}
        """Agent tools, by Artifact and name."""
        self.human_tools: dict[str, dict[str, AgentTool]] = {}
        self._link(discovery)
        self._problems = discovery.problems + composition.problems

    def check(self, root: Folder) -> None:
        """Refuse the declarations if anything is wrong with them in this Snapshot."""
        if problems := self._problems + unmet(self._composition.expectations, root):
            raise InvalidDeclarations(problems)

    def with_parts(self, names: Iterable[str]) -> set[str]:
        return reachable(names, lambda name: self.artifacts[name].parts)

    def extents_needed_by(self, names: Iterable[str]) -> list[str]:
        """The files and folders of these Artifacts, and of all that inputs and parts lead to."""

        def needs(name: str) -> list[str]:
            evals, parts = self.artifacts[name].evals, self.artifacts[name].parts
            return [*(other for each in evals for other in self.evals[each].inputs), *parts]

        needed = [self.artifacts[name] for name in reachable(names, needs)]
        return sorted({path for each in needed if each.kind != "graph" for path in extent(each)})

    def site(self, name: str) -> Site:
        return self._composition.site(self.artifacts[name])

    @cached_property
    def _listers(self) -> dict[str, list[str]]:
        """For each path, the Artifacts whose Coverage starts there."""
        listers: dict[str, list[str]] = {}
        for name in self.artifacts.keys() & self.coverages.keys():
            for path in self.coverages[name].listed:
                listers.setdefault(path, []).append(name)
        return listers

    def artifact_at(self, path: str) -> str | None:
        """The innermost Artifact whose fingerprint covers `path`; an aspect only if no other."""
        covering = [
            name
            for above in lineage(path)
            for name in sorted(self._listers.get(above, ()))
            if name not in self._narrowed and self.coverages[name].includes(path)
        ]
        return min(covering, key=lambda name: self.artifacts[name].kind == "aspect", default=None)

    @cached_property
    def _narrowed(self) -> set[str]:
        """Naming one of these would end the tracing of files that no fingerprint covers."""
        wholes: defaultdict[str, list[str]] = defaultdict(list)
        for name, artifact in self.artifacts.items():
            for part in artifact.parts:
                wholes[part].append(name)
        folders = (each for each in self.artifacts.values() if each.kind == "folder")
        narrow = [each.name for each in folders if each.fingerprint != ALL_FILES]
        return reachable(narrow, lambda name: wholes[name])

    def loose_coverage(self, path: str) -> Coverage:
        return self._composition.loose_coverage(path)

    def end_of(self, path: str) -> str | None:
        """Where `path` leads; None if a link in it loops or leaves the Snapshot."""
        return follow(path, self.links).end

    def command_problems(self, command: Command, site: Site, root: Folder) -> Iterator[Problem]:
        """Why this Snapshot cannot run the command that is declared at `site`."""
        wanted = [(command.cwd, Need.FOLDER, site.at("cwd"))]
        for index, (_, path) in enumerate(command.argv):
            if path is not None:
                key = ("args", index - 1) if index else ("command",)
                wanted.append((path, Need.ANYTHING, site.at(*key)))
        for path, need, place in wanted:
            end = self.end_of(path)
            if end is None:
                yield place.problem(f"A link in {quote(path)} loops or leaves the Snapshot.")
            elif problem := Expectation(end, need, place).problem(root):
                yield problem
        for folder in command.cache:
            # What the Snapshot has there would be replaced by what an earlier command left.
            above = filter(None, map(root.find, lineage(folder)))
            if root.find(folder) or any(entry.kind != FOLDER for entry in above):
                yield site.at("cache").problem(
                    f"The Snapshot has {quote(folder)}, or a file or link on the way to it. "
                    "A cache must be a folder that git ignores."
                )

    def _link(self, discovery: Discovery) -> None:
        linker = Linker(self._composition, self.coverages, discovery)
        self.tools, self.human_tools = linker.tools, linker.human_tools
        for artifact, site in self._composition.placed:
            linker.check_views(artifact, site)
            if isinstance(artifact.fingerprint, ScriptFingerprint):
                script, place = artifact.fingerprint.script, site.at("fingerprint", "script")
                self.scripts[artifact.name], _ = linker.command(script, artifact, place)
            for declared in discovery.declarations[site.file].evals:
                place = site.at("evals", declared.name)
                for variant in (None, *declared.variants):
                    linked = linker.link(declared, artifact, place, variant)
                    evals = self.variants.setdefault(variant, {}) if variant else self.evals
                    evals[linked.id] = linked
                    for path in linked.loose_paths:
                        self.coverages[loose_name(path)] = self.loose_coverage(path)
        self.evals = dict(sorted(self.evals.items()))
