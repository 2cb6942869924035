"""Who holds the slots, provider limits, jobs and mutexes."""

from collections import Counter
from collections.abc import Iterator

from runs.scheduling.machine.mutexes import Mutexes, Tag, tags_of
from runs.scheduling.machine.state import Attempt, Node, RunState
from runs.states import MAX_DEATHS

# Work on its last try runs apart from other such work, so a bystander is not blamed with it.
LAST_TRY: Tag = ("", "last-try")


def tags_for(project: str, mutex: tuple[str, ...], deaths: int) -> tuple[Tag, ...]:
    tags = tags_of(project, mutex)
    return (*tags, LAST_TRY) if deaths == MAX_DEATHS - 1 else tags


def tags_needed(node: Node) -> tuple[Tag, ...]:
    assert node.work
    return tags_for(node.run.spec.project, node.obligation.mutex, node.work.deaths)


class Capacity:
    """A command takes a worker's slot. A model's review counts against its provider instead."""

    def __init__(self) -> None:
        self.slots: dict[str, int] = {}
        self.provider_limits: dict[str, int] = {}
        self.attempts: dict[str, Attempt] = {}
        self.mutexes = Mutexes()
        self.jobs: Counter[str] = Counter()
        self._commands: Counter[str] = Counter()
        self._calls: Counter[str] = Counter()

    def take(self, execution: str, attempt: Attempt) -> None:
        self.attempts[execution] = attempt
        self.mutexes.take(attempt.tags)
        self._count(attempt, 1)

    def release(self, execution: str) -> None:
        attempt = self.attempts.pop(execution)
        self.mutexes.release(attempt.tags)
        self._count(attempt, -1)
        if not self.jobs[attempt.run]:
            del self.jobs[attempt.run]

    def _count(self, attempt: Attempt, change: int) -> None:
        self.jobs[attempt.run] += change
        if attempt.provider is None:
            self._commands[attempt.worker] += change
        else:
            self._calls[attempt.provider] += change

    def has_job(self, run: RunState) -> bool:
        return run.spec.jobs is None or self.jobs[run.spec.run] < run.spec.jobs

    def worker_for(self, provider: str | None) -> str | None:
        """The least busy worker, if such work has room."""
        worker = max(self.slots, key=self._free_slots, default=None)
        if worker is None:
            return None
        if provider is None:
            return worker if self._free_slots(worker) > 0 else None
        limit = self.provider_limits.get(provider)
        return worker if limit is None or self._calls[provider] < limit else None

    def _free_slots(self, worker: str) -> int:
        return self.slots[worker] - self._commands[worker]

    def obstacles(self, node: Node) -> Iterator[list[Attempt]]:
        """For each thing that `node` lacks, the attempts of which any one would free it."""
        attempts = self.attempts.values()
        if tags := tags_needed(node):
            needed = Mutexes(tags)
            yield from ([each] for each in attempts if not all(map(needed.is_free, each.tags)))
        if not self.has_job(node.run):
            yield [each for each in attempts if each.run == node.run.spec.run]
        if not self.worker_for(node.obligation.provider):
            yield [each for each in attempts if each.provider == node.obligation.provider]
