"""From a Snapshot to its Artifacts, Evals and Keys. This is the way into the package."""

from collections.abc import Iterator, Mapping, Sequence

from runs.artifacts.blueprint import CHOICES_KEPT, Blueprint
from runs.artifacts.discovery import Discoverer
from runs.artifacts.folders import Folder, FolderLoader, Landmarks
from runs.artifacts.gathering import unmatched
from runs.artifacts.graph import Graph
from runs.artifacts.memo import Memo
from runs.artifacts.model import Artifact, Eval, Input
from runs.artifacts.placeholders import Placeholders
from runs.artifacts.problems import Problem, quote
from runs.artifacts.scope import Scope
from runs.artifacts.selection import Choice
from runs.trees.limits import Limits
from runs.trees.tree import Source

__all__ = ["Artifact", "Eval", "Input", "Plan", "Planner", "Scope"]

_PLANS_KEPT = 8
_BLUEPRINTS_KEPT = 4


class Plan:
    def __init__(self, blueprint: Blueprint, root: Folder) -> None:
        blueprint.graph.check(root)
        self.root = root.digest
        self.artifacts: Mapping[str, Artifact] = blueprint.graph.artifacts
        self.evals: Mapping[str, Eval] = blueprint.graph.evals
        self.human_tools = blueprint.graph.human_tools
        self._blueprint = blueprint
        self._folder = root
        self._scopes: Memo[Choice, Scope] = Memo(CHOICES_KEPT)

    def select(
        self,
        selectors: Sequence[str],
        *,
        recursive: bool = False,
        profile: str | None = None,
        protect: bool = False,
    ) -> Scope:
        """Each selector is `ARTIFACT` or an Eval's id; none stands for all.

        `protect` adds the maintainers' sign-off on the criteria, as does selecting that.
        """
        choice = Choice(frozenset(selectors), recursive, profile, protect)
        return self._scopes.recall(choice, lambda: Scope(self._blueprint, self._folder, choice))

    def idle_protections(self) -> Iterator[Problem]:
        """Each `protect` pattern that matches no file: a guard for later, or a mistake."""
        graph = self._blueprint.graph
        for index, pattern in unmatched(self._folder, graph.settings.protect, graph.links):
            site = graph.settings_site.at("protect", index)
            yield site.problem(f"No file matches {quote(pattern)} yet.")

    def artifact_at(self, path: str) -> str | None:
        """The Artifact to name in order that a Key covers `path`."""
        return self._blueprint.graph.artifact_at(path)


class Planner:
    """Keep one for each Project, and share it between threads: it remembers what it has read."""

    def __init__(self, source: Source, limits: Limits) -> None:
        self._source = source
        self._limits = limits
        self._folders = FolderLoader(source)
        self._discoverer = Discoverer(source, limits)
        self._blueprints: Memo[Landmarks, Blueprint] = Memo(_BLUEPRINTS_KEPT)
        self._plans: Memo[str, Plan] = Memo(_PLANS_KEPT)

    def plan(self, root_digest: str) -> Plan:
        """Raises InvalidDeclarations with every Problem, or LimitExceeded."""
        if known := self._plans.get(root_digest):
            return known
        root = self._folders.load(root_digest)
        blueprint = self._blueprints.recall(root.landmarks, lambda: self._draw(root.landmarks))
        return self._plans.put(root_digest, Plan(blueprint, root))

    def _draw(self, landmarks: Landmarks) -> Blueprint:
        graph = Graph(self._discoverer.discover(landmarks))
        return Blueprint(graph, Placeholders(self._source, self._limits, landmarks))
