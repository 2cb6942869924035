"""Where in a Snapshot an Eval is declared to look, to compare with where its command did."""

from collections.abc import Sequence

from runs.artifacts.components import reachable
from runs.artifacts.composition import extent
from runs.artifacts.coverage import Coverage
from runs.artifacts.graph import Graph
from runs.artifacts.model import Eval
from runs.artifacts.paths import lineage


class Footprint:
    def __init__(self, graph: Graph, obligation: Eval, others: Sequence[Coverage]) -> None:
        """`others` are what its Key covers besides whole Artifacts."""
        self._graph = graph
        self._obligation = obligation
        self._others = others
        self._artifacts = graph.with_parts(obligation.wholly_covered)

    def covers(self, path: str) -> bool:
        """Whether the Key answers for this file, or for this folder's listing.

        It does for what a fingerprint's `ignore` or script leaves out, which is done on purpose.
        """
        coverages = self._graph.coverages
        return any(
            coverages[name]._replace(ignore=()).includes(path)
            for above in lineage(path)
            for name in self._graph.listers.get(above, ())
            if name in self._artifacts
        ) or any(coverage.includes(path) for coverage in self._others)

    def dependencies(self) -> list[str]:
        """The files and folders of its target, and of all that inputs and parts lead to."""
        artifacts, evals = self._graph.artifacts, self._graph.evals

        def needs(name: str) -> list[str]:
            inputs = [other for each in artifacts[name].evals for other in evals[each].inputs]
            return [*inputs, *artifacts[name].parts]

        names = reachable([self._obligation.artifact, *self._obligation.inputs], needs)
        with_files = [artifacts[name] for name in names if artifacts[name].kind != "graph"]
        return sorted({path for artifact in with_files for path in extent(artifact)})
