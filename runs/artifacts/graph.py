"""All that follows from declarations and links alone. Editing any other file keeps the Graph."""

from collections.abc import Iterable, Iterator

from runs.artifacts.commands import Command
from runs.artifacts.components import reachable
from runs.artifacts.composition import Composition
from runs.artifacts.discovery import Discovery
from runs.artifacts.documents import Site
from runs.artifacts.expectations import Expectation, Need, unmet
from runs.artifacts.folders import Folder
from runs.artifacts.linking import AgentTool, Linker
from runs.artifacts.model import Eval, ScriptFingerprint, loose_name
from runs.artifacts.paths import follow
from runs.artifacts.problems import InvalidDeclarations, Problem, quote


class Graph:
    def __init__(self, discovery: Discovery) -> None:
        composition = self._composition = Composition(discovery.declarations)
        self._links = discovery.links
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
        self._link(discovery)
        self._problems = discovery.problems + composition.problems

    def check(self, root: Folder) -> None:
        """Refuse the declarations if anything is wrong with them in this Snapshot."""
        if problems := self._problems + unmet(self._composition.expectations, root):
            raise InvalidDeclarations(problems)

    def with_parts(self, names: Iterable[str]) -> set[str]:
        return reachable(names, lambda name: self.artifacts[name].parts)

    def site(self, name: str) -> Site:
        return self._composition.site(self.artifacts[name])

    def end_of(self, path: str) -> str | None:
        """Where `path` leads; None if a link in it loops or leaves the Snapshot."""
        return follow(path, self._links).end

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

    def _link(self, discovery: Discovery) -> None:
        linker = Linker(self._composition, self.coverages, self._links)
        self.tools = linker.tools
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
                        self.coverages[loose_name(path)] = self._composition.loose_coverage(path)
        self.evals = dict(sorted(self.evals.items()))
