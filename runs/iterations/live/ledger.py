"""A worker's Batches of a live Iteration, what it has done of them, and storing that in groups."""

from collections import deque
from collections.abc import Sequence
from secrets import token_hex
from typing import TypeVar

from django.db import transaction
from django.utils import timezone

from runs.database import Row, insert_many
from runs.iterations.audit.events import Event
from runs.iterations.cells import columns_of
from runs.iterations.live.casting import LiveCell
from runs.iterations.live.purse import Purse
from runs.iterations.live.recall import Kept
from runs.iterations.models import Answer, Batch, Cell, Iteration
from runs.iterations.playing.ending import finish_playing
from runs.iterations.reports.samples import live_row
from runs.iterations.reports.scoring import Sample
from runs.models import Call, Worker

T = TypeVar("T")
Result = tuple[Sample, str | None]
"""With the id of the Answer that holds its transcript."""


class Ledger:
    """Any thread may add to it. One alone takes and stores."""

    def __init__(self, iteration_id: str, worker_id: str) -> None:
        self.is_whole = False
        """It has stored the Iteration's last cell."""
        self.added = 0
        self._iteration_id, self._worker_id = iteration_id, worker_id
        self._project_id = 0
        self._batches = Batch.objects.filter(iteration=iteration_id, live=True)
        self.held = self._batches.held_by(worker_id)
        self._left: dict[int, set[int]] = {}
        """For each Batch that it has taken, the positions that are not stored."""
        self._answers: deque[Row] = deque()
        self._cells: deque[Row] = deque()

    def take(self, most: int) -> list[int] | None:
        """The positions to play in a Batch that is cut from the first free one, if there is one."""
        free = self._batches.free().order_by("start")
        if not free.exists():
            return None
        with transaction.atomic(durable=True):
            iteration = Iteration.objects.lock_running(self._iteration_id)
            if not (iteration and (batch := free.first())):
                return None
            if (
                workers := Worker.objects.taking_work().count()
            ) > 1:  # So that they all end together.
                most = min(most, -(-(iteration.total - batch.start) // (2 * workers)))
            if (cut := batch.start + most) < batch.stop:
                rest = {"start": cut, "stop": batch.stop, "deaths": batch.deaths}
                iteration.batches.create(fixtures=[], live=True, **rest)
                batch.stop = cut
            batch.holder = self._worker_id
            batch.save(update_fields=["stop", "holder"])
            stored = iteration.cells.filter(position__gte=batch.start, position__lt=batch.stop)
            left = set(range(batch.start, batch.stop))
            left.difference_update(stored.values_list("position", flat=True))
            if not left:
                batch.delete()
                return []
        self._left[batch.pk], self._project_id = left, iteration.project_id
        return sorted(left)

    def add_answer(self, key: str, body: object, events: Sequence[Event] | None = None) -> Kept:
        answer = Kept(token_hex(16), self._iteration_id, body)
        whose = {"project_id": self._project_id, "created_at": timezone.now()}
        self._answers.append(answer._asdict() | whose | {"key": key, "transcript": events})
        return answer

    def add_cell(self, cell: LiveCell, results: Sequence[Result]) -> None:
        case = cell.scenario.case
        samples, answers = [each[0] for each in results], [each[1] for each in results]
        row = live_row(cell.scenario, cell.variant, samples, case.shown if case else "")
        self._cells.append(columns_of(self._iteration_id, cell.spot, row, answers))
        self.added += 1

    def store(self, purse: Purse) -> bool:
        """False once its Batches are no longer this worker's. If it fails, it can be done again."""
        # In this order: a cell was added after its Answers, and they after their Calls.
        cells, answers, charges = _peek(self._cells), _peek(self._answers), _peek(purse.charges)
        if not (cells or answers or charges):
            return self._is_held()
        played, usd = {cell["position"] for cell in cells}, sum(usd for usd, _ in charges)
        with transaction.atomic(durable=True):
            iteration = Iteration.objects.lock_running(self._iteration_id)
            # Whoever holds it by now: they have been paid for.
            insert_many(Call, [call for _, call in charges if call])
            insert_many(Answer, answers)
            if is_held := self._is_held():
                insert_many(Cell, cells)
                finished = [pk for pk, left in self._left.items() if left <= played]
                self.held.filter(pk__in=finished).delete()
            if iteration:
                self._count(iteration, len(cells) if is_held else 0, usd, purse)
        purse.stored_usd += usd
        _drop(self._cells, len(cells))
        _drop(self._answers, len(answers))
        _drop(purse.charges, len(charges))
        if is_held:
            self._left = {
                pk: left - played for pk, left in self._left.items() if pk not in finished
            }
        return is_held

    def _count(self, iteration: Iteration, cells: int, usd: float, purse: Purse) -> None:
        iteration.done += cells
        iteration.spent_usd += usd
        iteration.closed_for = iteration.closed_for or purse.closed_for
        if cells:
            iteration.exhausted_reason = iteration.exhausted_reason or purse.exhausted_reason
        self.is_whole = bool(cells) and iteration.done == iteration.total
        if self.is_whole:
            finish_playing(iteration)
        iteration.announce("done", "spent_usd", "closed_for", "exhausted_reason")

    def _is_held(self) -> bool:
        return self._left.keys() <= set(self.held.values_list("pk", flat=True))


def _peek(rows: deque[T]) -> list[T]:
    return list(rows.copy())  # Only a copy can be read while another thread appends.


def _drop(rows: deque[T], count: int) -> None:
    for _ in range(count):
        rows.popleft()
