"""The order in which waiting work starts."""

from collections.abc import Iterator
from heapq import heappop, heappush
from itertools import count
from typing import NamedTuple

from runs.scheduling.machine.capacity import Capacity
from runs.scheduling.machine.mutexes import Resource
from runs.scheduling.machine.state import Node, RunState

Pool = tuple[str | None, str | None]
"""A provider and a label."""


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


class Line:
    """One Run's places for one kind of capacity: slots with some label, or one provider.

    Places are heaped by the mutexes that they have been seen to wait for. No place can start unless
    the head of its heap can, so a busy mutex costs the same however many wait for it.
    """

    def __init__(self) -> None:
        self.heaps: dict[frozenset[Resource], list[Place]] = {}

    def add(self, place: Place, waits_for: frozenset[Resource] = frozenset()) -> None:
        heappush(self.heaps.setdefault(waits_for, []), place)

    def heads(self, capacity: Capacity) -> list[Place]:
        for waits_for, heap in list(self.heaps.items()):
            while heap:
                if not heap[0].current:
                    heappop(heap)
                elif (wider := waits_for.union(capacity.busy_mutexes(heap[0].node))) != waits_for:
                    self.add(heappop(heap), wider)
                else:
                    break
            if not heap:
                del self.heaps[waits_for]
        return [heap[0] for heap in self.heaps.values()]


class Queues:
    def __init__(self, capacity: Capacity) -> None:
        self._capacity = capacity
        self._lines: dict[Pool, dict[RunState, Line]] = {}
        self._serial = count(1)

    def add(self, node: Node) -> None:
        place = Place(not node.ready, -node.chain, node.obligation.eval, next(self._serial), node)
        lines = self._lines.setdefault((node.obligation.provider, node.obligation.label), {})
        lines.setdefault(node.run, Line()).add(place)

    def remove(self, run: RunState) -> list[Node]:
        """Forget a Run, and return the nodes that it had waiting."""
        removed = [lines.pop(run) for lines in self._lines.values() if run in lines]
        return [place.node for line in removed for heap in line.heaps.values() for place in heap]

    def take(self, *, speculative: bool) -> Node | None:
        """The next node to start. Runs take turns, the one with the least running going first."""
        capacity = self._capacity
        turns = [
            (capacity.jobs(place.node.run), place.node.run.last_turn, place)
            for pool in list(self._lines)
            if capacity.worker_for(*pool)
            for place in self._heads(pool)
            if place.speculative == speculative
            and capacity.has_job(place.node.run)
            and not capacity.busy_mutexes(place.node)
        ]
        if not turns:
            return None
        node = min(turns)[-1].node
        node.run.last_turn = next(self._serial)
        return node

    def first_ready(self) -> list[Node]:
        """The ready nodes that stand first for each thing that is waited for."""
        heads = [place for pool in list(self._lines) for place in self._heads(pool)]
        return [place.node for place in sorted(heads) if not place.speculative]

    def _heads(self, pool: Pool) -> Iterator[Place]:
        lines = self._lines[pool]
        for run, line in list(lines.items()):
            yield from line.heads(self._capacity)
            # A Run that only waits for people must cost the others nothing.
            if not line.heaps:
                del lines[run]
        if not lines:
            del self._lines[pool]
