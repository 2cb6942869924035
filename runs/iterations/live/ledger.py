"""What a live Iteration has done and not stored yet, and storing it in groups."""

from collections import deque
from collections.abc import Iterator, Sequence
from secrets import token_hex

from django.db import transaction
from django.utils import timezone

from runs.database import Row, insert_many
from runs.iterations.audit.events import Event
from runs.iterations.cells import columns_of
from runs.iterations.live.casting import LiveCell
from runs.iterations.live.purse import Purse
from runs.iterations.live.recall import Kept
from runs.iterations.models import Answer, BatchQuerySet, Cell, Iteration
from runs.iterations.playing.ending import finish_playing
from runs.iterations.reports.samples import live_row
from runs.iterations.reports.scoring import Sample

Result = tuple[Sample, str | None]
"""With the id of the Answer that holds its transcript."""


class Ledger:
    """Any thread may add to it. One alone stores."""

    def __init__(self, iteration: Iteration, held: BatchQuerySet) -> None:
        self._iteration, self._held = iteration, held
        self._answers: deque[Row] = deque()
        self._cells: deque[Row] = deque()
        self._is_whole = False

    def add_answer(self, key: str, body: object, events: Sequence[Event] | None = None) -> Kept:
        answer = Kept(token_hex(16), self._iteration.pk, body)
        whose = {"project_id": self._iteration.project_id, "created_at": timezone.now()}
        self._answers.append(answer._asdict() | whose | {"key": key, "transcript": events})
        return answer

    def add_cell(self, cell: LiveCell, results: Sequence[Result]) -> None:
        case = cell.scenario.case
        samples, answers = [each[0] for each in results], [each[1] for each in results]
        row = live_row(cell.scenario, cell.variant, samples, case.shown if case else "")
        self._cells.append(columns_of(self._iteration.pk, cell.spot, row, answers))

    def store(self, purse: Purse) -> bool:
        """False once the Iteration is no longer this worker's to play."""
        # Cells first: the Answers of each were added before it was.
        cells, answers = list(_drain(self._cells)), list(_drain(self._answers))
        if not (cells or answers):
            return self._is_whole or self._held.exists()
        with transaction.atomic(durable=True):
            iteration = Iteration.objects.lock_running(self._iteration.pk)
            insert_many(Answer, answers)  # Whoever holds it by now: they have been paid for.
            if not (iteration and self._held.exists()):
                return False
            insert_many(Cell, cells)
            iteration.done += len(cells)
            iteration.spent_usd = purse.spent_usd
            iteration.exhausted_reason = iteration.exhausted_reason or purse.exhausted_reason
            self._is_whole = iteration.done == iteration.total
            if self._is_whole:
                finish_playing(iteration)
            iteration.announce("done", "spent_usd", "exhausted_reason")
        return True


def _drain(rows: deque[Row]) -> Iterator[Row]:
    for _ in range(len(rows)):
        yield rows.popleft()
