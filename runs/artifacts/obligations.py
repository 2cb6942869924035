"""A Selection on one Snapshot: each family gives way to its members."""

from collections.abc import Iterator, Sequence

from runs.artifacts.families import MOST_MEMBERS, Member, files_of, members_of
from runs.artifacts.folders import Folder
from runs.artifacts.gates import gates
from runs.artifacts.graph import Graph
from runs.artifacts.model import Eval, file_of
from runs.artifacts.problems import InvalidDeclarations, Problem, quote, suggest
from runs.artifacts.protection import SIGNOFF
from runs.artifacts.selection import Selection
from runs.errors import Refusal

_MOST_CANDIDATES = 2000


class Obligations:
    """Raises InvalidDeclarations for a family without members, which would pass unseen."""

    def __init__(self, graph: Graph, selection: Selection, root: Folder) -> None:
        files = {each.id: files_of(each, graph, root) for each in selection.families}
        if problems := list(_problems(graph, selection.families, files)):
            raise InvalidDeclarations(problems)
        self.families = {
            each.id: list(members_of(each, files[each.id], graph, root))
            for each in selection.families
        }
        self.members: dict[str, Member] = {
            member.obligation.id: member for family in self.families.values() for member in family
        }
        self.evals, self.gates = selection.evals, selection.gates
        self.selected, self.explicit = selection.selected, selection.explicit
        if self.families:
            self.evals = [each for declared in self.evals for each in self._in_place_of(declared)]
            self.selected, self.explicit = self._ids(self.selected), self._ids(self.explicit)
        if selection.protects:
            self.evals = [*self.evals, SIGNOFF]
        if self.families or selection.protects:
            self.gates = gates(self.evals, {**selection.component, SIGNOFF.artifact: -1})

    def _in_place_of(self, declared: Eval) -> list[Eval]:
        if not declared.each:
            return [declared]
        return [member.obligation for member in self.families[declared.id]]

    def _ids(self, chosen: frozenset[str]) -> frozenset[str]:
        for unknown in sorted(filter(file_of, chosen - self.members.keys())):
            hint = suggest(unknown, list(self.members)[:_MOST_CANDIDATES])
            raise Refusal(f"No eval is named {quote(unknown)}.{hint}", code="unknown_selector")
        members = [name for name, each in self.members.items() if each.obligation.family in chosen]
        return chosen.difference(self.families).union(members)


def _problems(
    graph: Graph, families: Sequence[Eval], files: dict[str, list[str]]
) -> Iterator[Problem]:
    total = sum(map(len, files.values()))
    for family in families:
        site = graph.site(family.artifact).at("evals", family.name, "each")
        if not files[family.id]:
            yield site.problem(
                f"No file of {family.artifact} matches. A pattern starts at the Artifact's "
                "folder, and ignored files are not in the Snapshot."
            )
        elif total > MOST_MEMBERS:
            yield site.problem(
                f"This matches {len(files[family.id]):,} of {total:,} files. A Run judges at most "
                f"{MOST_MEMBERS:,} one at a time."
            )
