"""Who holds the slots, provider limits, jobs and mutexes."""

from collections import Counter
from collections.abc import Collection, Iterator, Reversible

from runs.scheduling.machine import mutexes
from runs.scheduling.machine.mutexes import Resource
from runs.scheduling.machine.state import Attempt, Node, RunState
from runs.states import MAX_DEATHS

# Work on its last try runs apart from other such work, so a bystander is not blamed with it.
LAST_TRY: Resource = ("last try",)


class Capacity:
    """A command takes a worker's slot. A model's review counts against its provider instead."""

    def __init__(self) -> None:
        self.slots: dict[str, int] = {}
        self.labels: dict[str, Collection[str]] = {}
        self.provider_limits: dict[str, int] = {}
        self.attempts: dict[str, Attempt] = {}
        self.stopping: Counter[str] = Counter()
        """For each Run that has any, how many of its attempts have been told to stop."""
        self._holders: dict[Resource, dict[Attempt, None]] = {}

    def take(self, attempt: Attempt) -> None:
        self.attempts[attempt.execution] = attempt
        for other in self._holders.get(_same_eval(attempt), ()):
            attempt.overlapped = other.overlapped = True
        for resource in _held_by(attempt):
            self._holders.setdefault(resource, {})[attempt] = None

    def mark_stopping(self, attempt: Attempt) -> None:
        attempt.stopping = True
        self.stopping[attempt.run] += 1

    def release(self, attempt: Attempt) -> None:
        del self.attempts[attempt.execution]
        for resource in _held_by(attempt):
            del self._holders[resource][attempt]
            if not self._holders[resource]:
                del self._holders[resource]
        self.stopping[attempt.run] -= attempt.stopping
        if not self.stopping[attempt.run]:
            del self.stopping[attempt.run]

    def jobs(self, run: RunState) -> int:
        return len(self._holders.get(("job", run.spec.run), ()))

    def has_job(self, run: RunState) -> bool:
        return run.spec.jobs is None or self.jobs(run) < run.spec.jobs

    def worker_for(self, provider: str | None, label: str | None = None) -> str | None:
        """The least busy worker, if such work has room."""
        room = self._free_slots if provider is None else self._room_for_reviews
        worker = max(self._workers_with(label), key=room, default=None)
        if worker is None:
            return None
        if provider is None:
            return worker if self._free_slots(worker) > 0 else None
        limit = self.provider_limits.get(provider)
        calls = len(self._holders.get(_pool(provider), ()))
        return worker if limit is None or calls < limit else None

    def _workers_with(self, label: str | None) -> list[str]:
        working = filter(self.slots.get, self.slots)
        return [worker for worker in working if label is None or label in self.labels[worker]]

    def _free_slots(self, worker: str) -> int:
        return self.slots[worker] - len(self._holders.get(("slot", worker), ()))

    def _room_for_reviews(self, worker: str) -> int:
        return -len(self._holders.get(("reviews", worker), ()))

    def busy_mutexes(self, node: Node) -> Collection[Resource]:
        assert node.work
        conflicts = list(mutexes.conflicting_with(node.run.spec.project, node.obligation.mutex))
        if node.work.deaths == MAX_DEATHS - 1:
            conflicts.append(LAST_TRY)
        return [resource for resource in conflicts if resource in self._holders]

    def obstacles(self, node: Node) -> Iterator[Reversible[Attempt]]:
        """For each thing that `node` lacks, the attempts of which any one would free it."""
        for resource in self.busy_mutexes(node):
            yield from ([holder] for holder in self._holders[resource])
        if not self.has_job(node.run):
            yield self._holders.get(("job", node.run.spec.run), {})
        provider, label = node.obligation.provider, node.obligation.label
        if not self.worker_for(provider, label):
            holders = self._holders.get(_pool(provider), {})
            suited = self._workers_with(label)
            yield [each for each in holders if each.worker in suited] if label else holders


def _pool(provider: str | None) -> Resource:
    return ("commands",) if provider is None else ("provider", provider)


def _same_eval(attempt: Attempt) -> Resource:
    return ("eval", attempt.project, attempt.origin.eval)


def _held_by(attempt: Attempt) -> set[Resource]:
    origin = attempt.origin
    held = {("job", attempt.run), _pool(origin.provider)}
    held.update(mutexes.taken_by(attempt.project, origin.mutex))
    if origin.provider is None:
        held.update([("slot", attempt.worker), _same_eval(attempt)])
    else:
        held.add(("reviews", attempt.worker))
    if attempt.work.deaths == MAX_DEATHS - 1:
        held.add(LAST_TRY)
    return held
