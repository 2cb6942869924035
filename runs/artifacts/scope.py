"""The obligations of one Run on one Snapshot, and their Keys."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial

from runs.artifacts.blueprint import Blueprint
from runs.artifacts.commands import Command, Setup
from runs.artifacts.coverage import Coverage
from runs.artifacts.documents import Site
from runs.artifacts.folders import Folder
from runs.artifacts.gathering import exactly
from runs.artifacts.keys import criteria, digest, graph_records
from runs.artifacts.linking import AgentTool
from runs.artifacts.model import Eval, Input, Json, loose_name, setup_name
from runs.artifacts.obligations import Obligations
from runs.artifacts.paths import is_within, relative
from runs.artifacts.problems import InvalidDeclarations, Problem, quote
from runs.artifacts.protection import SIGNOFF, protected_files
from runs.artifacts.readiness import Readiness
from runs.artifacts.selection import Choice
from runs.trees.tree import Tree


class Scope:
    evals: Sequence[Eval]
    """Every obligation, in the order of declared ids, with the chosen profile variant applied."""
    selected: frozenset[str]
    """The ids that the Run may execute."""
    explicit: frozenset[str]
    """The ids that `--force` applies to."""
    unreviewed: Sequence[str]
    """The needed Artifacts that have no evals, parts or basis."""
    gates: Sequence[Sequence[int]]
    """The indexes that each obligation waits for. Entries past `len(evals)` are groups."""
    scripts: dict[str, Command]
    """The fingerprint scripts that the Keys need, by Artifact, and the toolchain commands."""

    def __init__(self, blueprint: Blueprint, root: Folder, choice: Choice) -> None:
        graph = self._graph = blueprint.graph
        selection, self._keymaker = blueprint.select(choice)
        self._blueprint = blueprint
        self._root = root
        self._profile = choice.profile
        self._selection = selection
        obligations = self._obligations = Obligations(graph, selection, root)
        self.evals = obligations.evals
        self.selected = obligations.selected
        self.explicit = obligations.explicit
        self.unreviewed = selection.unreviewed
        self.gates = obligations.gates
        self._setups = {
            setup_name(each.id): Readiness(each, graph, root) for each in selection.setups
        }
        self.scripts = {
            name: graph.scripts[name] for name in sorted(graph.scripts.keys() & selection.covered)
        }
        for setup in self._setups.values():
            self.scripts |= setup.scripts
        self._names = [*selection.covered, *selection.loose, *self._setups]
        self._coverages = self._find_coverages()
        self._files = {name: coverage.prune(root) for name, coverage in self._coverages.items()}
        self._keys: Sequence[str | None] | None = None
        if problems := list(self._problems()):
            raise InvalidDeclarations(problems)

    def keys(self, printed: Mapping[str, str]) -> Sequence[str | None]:
        """The Key of each obligation, given what each of `scripts` printed."""
        if self._keys is not None:
            return self._keys
        keys = self._keymaker.keys({name: self._fingerprint(name, printed) for name in self._names})
        if self._selection.families:
            keys = tuple(self._with_members(keys, printed))
        if self._selection.protects:
            keys = (*keys, self._protection_key)
        if not self.scripts:
            self._keys = keys
        return keys

    def criteria(self, obligation: Eval) -> Json:
        return criteria(obligation, self._graph.artifacts)

    def covered(self, obligation: Eval, printed: Mapping[str, str]) -> dict[str, Input]:
        """What its Key covers: Artifacts by name, and loose paths as `./PATH`."""
        covered: dict[str, Input] = {}
        for name in obligation.named:
            covered |= self.cover(name, printed)
        return covered

    def cover(self, name: str, printed: Mapping[str, str]) -> dict[str, Input]:
        """The share of `covered` that comes with one of an Eval's `named`."""
        graph = self._graph
        if member := self._obligations.members.get(name):
            target = graph.artifacts[member.obligation.artifact]
            fingerprinter = partial(self._fingerprint, printed=printed)
            return {target.name: member.as_input(target.kind, self._root, fingerprinter)}
        if setup := self._setups.get(name):
            return setup.cover(printed)
        if name not in graph.artifacts:
            tree = self._files[name].digest
            if name == SIGNOFF.artifact:
                return {name: Input("criteria", "", self._protection_key, tree)}
            return {name: Input("path", self._coverages[name].folder, tree, tree)}
        cover = {}
        for each in sorted(graph.with_parts([name])):
            artifact, files = graph.artifacts[each], self._files.get(each)
            fingerprint = self._fingerprint(each, printed)
            cover[each] = Input(
                artifact.kind, artifact.folder, fingerprint, files.digest if files else None
            )
        return cover

    def own_trees(self, named: Iterable[str]) -> Mapping[str, Tree]:
        """The trees behind the covers of `named` that the Snapshot may lack, children first."""
        names = set(named)
        names |= self._graph.with_parts(names & self._graph.artifacts.keys())
        members = self._obligations.members
        pruned = [self._files[name] for name in names & self._files.keys()]
        pruned += [members[name].coverage.prune(self._root) for name in names & members.keys()]
        for folder in pruned:
            pruned += [child for child in folder.children.values() if child.is_pruned]
        return {folder.digest: folder.entries for folder in reversed(pruned)}

    def command(self, obligation: Eval, printed: Mapping[str, str]) -> Command:
        """A runtime Eval's command. Refused if the Snapshot lacks a path that it names."""
        if obligation.command is None:
            raise ValueError(f"{obligation.id} is not a runtime eval.")
        site = self.site(obligation)
        if self._profile is not None and self._profile in obligation.variants:
            site = site.at("profile_variants", self._profile)
        else:
            site = site.at("profile")
        if problems := list(self._graph.command_problems(obligation.command, site, self._root)):
            raise InvalidDeclarations(problems)
        return obligation.command._replace(setups=self.setups(obligation, printed))

    def setups(self, obligation: Eval, printed: Mapping[str, str]) -> tuple[Setup, ...]:
        return tuple(self._setups[setup_name(each.id)].setup(printed) for each in obligation.setups)

    def dependencies(self, obligation: Eval) -> list[str]:
        """The paths that stand in for what its command read, where that cannot be traced."""
        return self._graph.extents_needed_by([obligation.artifact, *obligation.inputs])

    def site(self, obligation: Eval) -> Site:
        return self._graph.site(obligation.artifact).at("evals", obligation.name)

    def covered_artifacts(self, obligation: Eval) -> list[str]:
        wholes = obligation.inputs if obligation.each else (obligation.artifact, *obligation.inputs)
        return sorted({obligation.artifact, *self._graph.with_parts(wholes)})

    def graph_records(self) -> list[Json]:
        return graph_records(self._graph)

    def tools(self, obligation: Eval) -> dict[str, Mapping[str, AgentTool]]:
        """The declared tools of the target and each input. Refused if one reaches past the Key."""
        named = (obligation.artifact, *obligation.inputs)
        tools: dict[str, Mapping[str, AgentTool]] = {n: self._graph.tools.get(n, {}) for n in named}
        problems = [
            problem
            for declared in tools.values()
            for tool in declared.values()
            for problem in self._tool_problems(tool, obligation)
        ]
        if problems:
            raise InvalidDeclarations(problems)
        return tools

    def _tool_problems(self, tool: AgentTool, obligation: Eval) -> Iterator[Problem]:
        if not tool.places and not tool.needs:
            return
        covered = self.covered_artifacts(obligation)
        paths = list(tool.needs)
        for _, artifact, path in tool.places:
            if artifact.name not in covered:
                yield tool.site.at("args").problem(
                    f"{obligation.id} gets this tool, but its Key does not cover {artifact.name}. "
                    f"Write {{{artifact.name}}} in that eval's instruction."
                )
            elif path != artifact.path:
                paths.append(path)
        if not tool.command:  # A built-in sees one Artifact, where a command sees them all.
            covered = list(self._graph.with_parts(place.artifact.name for place in tool.places))
        covered += map(loose_name, obligation.loose_paths)
        for path in paths:
            end = self._graph.end_of(path)
            if end is None or not self._root.find(end):
                yield tool.site.problem(f"{quote(path)} is not in the Snapshot.", end)
            elif not any(self._has_files_at(name, end) for name in covered):
                yield tool.site.problem(
                    f"In {obligation.id}, this tool cannot reach {quote(path)}. Write it as "
                    "{name}/path, for an Artifact whose fingerprint covers it."
                )

    def _has_files_at(self, name: str, path: str) -> bool:
        if not (files := self._files.get(name)):
            return False
        folder = self._coverages[name].folder
        return is_within(folder, path) or files.find(relative(path, folder)) is not None

    def _find_coverages(self) -> dict[str, Coverage]:
        graph = self._graph
        coverages = {name: graph.coverages[name] for name in self._names if name in graph.coverages}
        coverages |= {name: each.coverage for name, each in self._setups.items()}
        for member in self._obligations.members.values():
            coverages |= {loose_name(path): graph.loose_coverage(path) for path in member.behind}
        if self._selection.protects:
            shown = self._protected.listed | graph.declarations.keys()
            coverages[SIGNOFF.artifact] = exactly(shown)
        return coverages

    @cached_property
    def _protected(self) -> Coverage:
        return protected_files(self._graph, self._root)

    @cached_property
    def _protection_key(self) -> str:
        files = self._protected.prune(self._root)
        return digest([SIGNOFF.id, self._blueprint.declared_criteria, files.digest])

    def _with_members(
        self, keys: Sequence[str | None], printed: Mapping[str, str]
    ) -> Iterator[str | None]:
        fingerprint = partial(self._fingerprint, printed=printed)
        for declared, key in zip(self._selection.evals, keys, strict=True):
            if not declared.each:
                yield key
            for member in self._obligations.families.get(declared.id, ()):
                yield member.key(key, self._root, fingerprint)

    def _fingerprint(self, name: str, printed: Mapping[str, str]) -> str | None:
        if setup := self._setups.get(name):
            return setup.fingerprint(printed)
        if name in self.scripts:
            return printed[name]
        artifact = self._graph.artifacts.get(name)
        if artifact and artifact.kind == "graph":
            return self._blueprint.graph_fingerprint
        return None if artifact and artifact.fingerprint is None else self._files[name].digest

    def _problems(self) -> Iterator[Problem]:
        graph, placeholders = self._graph, self._blueprint.placeholders
        for name in self.scripts.keys() & graph.scripts.keys():
            site = graph.site(name).at("fingerprint", "script")
            yield from graph.command_problems(self.scripts[name], site, self._root)
        for setup in self._setups.values():
            yield from setup.problems()
        if placeholders.possible:
            covered = {self._coverages[name]: files for name, files in self._files.items()}
            matched = exactly(member.path for member in self._obligations.members.values())
            covered[matched] = matched.prune(self._root)
            yield from placeholders.problems(self._root, covered)
