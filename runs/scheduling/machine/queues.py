"""The order in which waiting work starts."""

from collections import defaultdict
from collections.abc import Iterator
from heapq import heappop, heappush
from itertools import count
from typing import NamedTuple

from runs.scheduling.machine.capacity import Capacity, tags_needed
from runs.scheduling.machine.mutexes import Mutexes, Tag
from runs.scheduling.machine.state import Attempt, Node, RunState


class Place(NamedTuple):
    """Sorts ready before speculative, then the longest chain of dependents first, then by id."""

    speculative: bool
    minus_chain: int
    eval: str
    serial: int
    node: Node

    @property
    def current(self) -> bool:
        """Places are never searched for and removed; they lapse, and are dropped when reached."""
        work = self.node.work
        return bool(work and not (work.attempt or work.held)) and (
            self.speculative != self.node.ready
        )


def _head(heap: list[Place]) -> Place | None:
    while heap and not heap[0].current:
        heappop(heap)
    return heap[0] if heap else None


class Line:
    """One Run's places for one kind of capacity: slots, or one provider."""

    def __init__(self) -> None:
        self.places: list[Place] = []
        # Set aside under the tag that they lack, so a busy mutex costs nothing per event.
        self.parked: defaultdict[Tag, list[Place]] = defaultdict(list)

    def first(self, mutexes: Mutexes) -> Place | None:
        """The first place whose mutexes are all free."""
        while True:
            for tag, heap in list(self.parked.items()):
                if not _head(heap):
                    del self.parked[tag]
                elif mutexes.is_free(tag) and (not _head(self.places) or heap[0] < self.places[0]):
                    heappush(self.places, heappop(heap))
            if not (place := _head(self.places)):
                return None
            busy = next((t for t in tags_needed(place.node) if not mutexes.is_free(t)), None)
            if busy is None:
                return place
            heappush(self.parked[busy], heappop(self.places))

    def heaps(self) -> list[list[Place]]:
        return [self.places, *self.parked.values()]


class Queues:
    def __init__(self, capacity: Capacity) -> None:
        self._capacity = capacity
        self._lines: dict[RunState, defaultdict[str | None, Line]] = {}
        self._served: dict[RunState, int] = {}
        self._serial = count(1)

    def add(self, node: Node) -> None:
        place = Place(not node.ready, -node.chain, node.obligation.eval, next(self._serial), node)
        lines = self._lines.setdefault(node.run, defaultdict(Line))
        heappush(lines[node.obligation.provider].places, place)

    def remove(self, run: RunState) -> list[Node]:
        """Forget a Run, and return the nodes that it had waiting."""
        self._served.pop(run, None)
        lines = self._lines.pop(run, {}).values()
        return [place.node for line in lines for heap in line.heaps() for place in heap]

    def take(self, *, speculative: bool) -> Node | None:
        """The next node to start. Runs take turns, the one with the least running going first."""
        turns = [
            (place.speculative, self._capacity.jobs[run.spec.run], self._served.get(run, 0), place)
            for run, place in self._startable()
            if speculative or not place.speculative
        ]
        if not turns:
            return None
        node = min(turns)[-1].node
        self._served[node.run] = next(self._serial)
        return node

    def _startable(self) -> Iterator[tuple[RunState, Place]]:
        for run, lines in self._lines.items():
            for provider, line in lines.items() if self._capacity.has_job(run) else ():
                if self._capacity.worker_for(provider) and (
                    place := line.first(self._capacity.mutexes)
                ):
                    yield run, place

    def victims(self) -> list[Attempt]:
        """Speculative attempts that alone keep some ready work from starting."""
        attempts = self._capacity.attempts.values()
        if not any(each.work.speculative and not each.stopping for each in attempts):
            return []
        for place in sorted(self._ready_heads()):
            chosen: list[Attempt] = []
            for holders in self._capacity.obstacles(place.node):
                if any(each.stopping or each in chosen for each in holders):
                    continue
                # The newest has the least work to lose.
                victim = next((each for each in reversed(holders) if each.work.speculative), None)
                if victim is None:
                    break
                chosen.append(victim)
            else:
                return chosen
        return []

    def _ready_heads(self) -> Iterator[Place]:
        for lines in self._lines.values():
            for line in lines.values():
                line.first(self._capacity.mutexes)  # Brings out what waits behind a busy mutex.
                for heap in line.heaps():
                    if (place := _head(heap)) and not place.speculative:
                        yield place
