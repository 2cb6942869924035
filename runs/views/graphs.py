"""A Run's Artifacts, by state and by what waits for what. Its Agenda tells, so no plan is read."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cache, cached_property, lru_cache
from html import escape
from typing import NamedTuple

from django.urls import reverse
from django.utils.safestring import SafeString

from runs.models import Agenda, Run
from runs.states import RequestStatus as Status
from runs.views.layout import HEIGHT, WIDTH, Line, depths, lay_out
from runs.views.standings import URGENCY, Standing, artifact_of

MOST_BOXES = 24
MOST_CAUSES = 3
MOST_HELD_UP = 6
MOST_TILES = 2000
_CAUSES = (Status.RED, Status.ERROR, Status.DEFERRED)


class Structure(NamedTuple):
    positions: dict[str, list[int]]
    """Of each Artifact's Evals in the Agenda. An Artifact comes after all that it waits for."""
    needs: dict[str, set[str]]
    needed_by: dict[str, set[str]]


@lru_cache(maxsize=8)
def structure_of(agenda: Agenda) -> Structure:
    owners = [artifact_of(name) for name, *_ in agenda.evals]

    @cache
    def behind(gate: int) -> set[str]:
        is_group = gate >= len(owners)
        return set().union(*map(behind, agenda.gates[gate])) if is_group else {owners[gate]}

    positions: dict[str, list[int]] = {name: [] for name in (*owners, *agenda.unreviewed)}
    for position, name in enumerate(owners):
        positions[name].append(position)
    needs, needed_by = {}, {name: set[str]() for name in positions}
    for name, own in positions.items():
        gates = {gate for position in own for gate in agenda.gates[position]}
        needs[name] = set().union(*map(behind, gates)) - {name}
        for needed in needs[name]:
            needed_by[needed].add(name)
    depth = depths(needs)
    ordered = sorted(positions, key=lambda name: (depth[name], name))
    return Structure({name: positions[name] for name in ordered}, needs, needed_by)


def states_of(standings: Iterable[Standing]) -> dict[str, str]:
    """Each Artifact has that of its most urgent Eval. One without any is UNREVIEWED."""
    states: dict[str, str] = {}
    for standing in standings:
        name, state = standing.artifact, standing.now
        if name not in states or URGENCY[state] < URGENCY[states[name]]:
            states[name] = state
    return defaultdict(lambda: Status.UNREVIEWED, states)


class Box(NamedTuple):
    name: str
    state: str
    x: int
    y: int


class Diagram(NamedTuple):
    width: int
    height: int
    boxes: list[Box]
    lines: list[tuple[Line, str]]
    """Each with the state of what is waited for."""
    box_width: int = WIDTH
    box_height: int = HEIGHT


def diagram_of(structure: Structure, names: Collection[str], states: Mapping[str, str]) -> Diagram:
    layout = lay_out({name: structure.needs[name].intersection(names) for name in names})
    boxes = [Box(name, states[name], x, y) for name, (x, y) in layout.corners.items()]
    lines = [(line, states[line.needed]) for line in layout.lines]
    return Diagram(layout.width, layout.height, boxes, lines)


class RunGraph:
    """A small one is drawn whole. A large one is a map of tiles, with only its troubles drawn."""

    def __init__(self, run: Run, standings: Iterable[Standing]) -> None:
        self.run, self.structure = run, structure_of(run.agenda)
        self.states = states_of(standings)
        self.size = len(self.structure.positions)
        self.is_large = self.size > MOST_BOXES

    @cached_property
    def counts(self) -> list[tuple[str, int]]:
        counted = Counter(self.states[name] for name in self.structure.positions)
        return sorted(counted.items(), key=lambda each: URGENCY[each[0]])

    @cached_property
    def diagram(self) -> Diagram | None:
        names = self._troubles() if self.is_large else self.structure.positions
        return diagram_of(self.structure, names, self.states) if names else None

    def _troubles(self) -> set[str]:
        """The first in the worst state that others wait for, with some of those others."""
        needed_by = self.structure.needed_by
        needed = [name for name in self.structure.positions if needed_by[name]]
        for state in _CAUSES:
            if causes := [name for name in needed if self.states[name] == state][:MOST_CAUSES]:
                share = MOST_HELD_UP // len(causes)
                return {*causes, *(n for cause in causes for n in sorted(needed_by[cause])[:share])}
        return set()

    @cached_property
    def tiled(self) -> list[str]:
        """In an order that never changes. If there are too many, the most urgent stay."""
        names = list(self.structure.positions)
        if len(names) <= MOST_TILES:
            return names
        kept = set(sorted(names, key=lambda name: URGENCY[self.states[name]])[:MOST_TILES])
        return [name for name in names if name in kept]

    def tiles(self) -> SafeString:
        """A template would take longer over these than over all the rest of the page."""
        folder = reverse("artifact", args=[self.run.id, "-"]).removesuffix("-")
        return SafeString(
            "\n".join(  # A live update sends the lines that have changed.
                f'<a href="{folder}{name}" title="{name}: {state}" data-status="{state}" '
                'tabindex="-1"></a>'
                for name, state in ((escape(each), self.states[each]) for each in self.tiled)
            )
        )
