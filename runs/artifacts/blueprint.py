"""The work that Snapshots with the same landmarks share."""

from functools import cached_property

from runs.artifacts.graph import Graph
from runs.artifacts.keys import Keymaker, digest, graph_fingerprint
from runs.artifacts.memo import Memo
from runs.artifacts.placeholders import Placeholders
from runs.artifacts.protection import declared_criteria
from runs.artifacts.selection import Choice, Selection, select

CHOICES_KEPT = 16


class Blueprint:
    def __init__(self, graph: Graph, placeholders: Placeholders) -> None:
        self.graph = graph
        self.placeholders = placeholders
        self._selections: Memo[Choice, tuple[Selection, Keymaker]] = Memo(CHOICES_KEPT)

    def select(self, choice: Choice) -> tuple[Selection, Keymaker]:
        if known := self._selections.get(choice):
            return known
        selection = select(self.graph, choice)
        return self._selections.put(choice, (selection, Keymaker(self.graph, selection)))

    @cached_property
    def declared_criteria(self) -> str:
        return digest(declared_criteria(self.graph.declarations))

    @cached_property
    def graph_fingerprint(self) -> str:
        return graph_fingerprint(self.graph)
