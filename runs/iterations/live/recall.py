"""What is stored already of each sample: its answer, and the judgements of that answer."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from runs.database import batches
from runs.iterations.cases.rubric import JudgeTask, judge_task
from runs.iterations.live.casting import LiveCell, cast, key_of
from runs.iterations.live.setting import Setting
from runs.iterations.models import Answer, Iteration

RECALLED_SAMPLES = 1000
"""So many are looked up at once."""


class Kept(NamedTuple):
    """An Answer without its transcript."""

    id: str
    iteration_id: str
    body: Any


class Hearing(NamedTuple):
    """One rubric to apply to one answer."""

    rubric: str
    task: JudgeTask
    key: str


@dataclass
class Progress:
    """How far one sample has come."""

    cell: LiveCell
    repeat: int
    answer: Kept | None = None
    hearings: Sequence[Hearing] = ()
    judgements: dict[str, Kept] = field(default_factory=dict)
    """By the keys of their hearings."""

    @property
    def key(self) -> str:
        return self.cell.keys[self.repeat - 1]

    @property
    def unheard(self) -> list[Hearing]:
        return [each for each in self.hearings if each.key not in self.judgements]

    @property
    def is_complete(self) -> bool:
        return self.answer is not None and not self.unheard

    def is_free_for(self, iteration_id: str) -> bool:
        """Others have paid for all of it."""
        kept = filter(None, [self.answer, *self.judgements.values()])
        return self.is_complete and all(each.iteration_id != iteration_id for each in kept)

    def note_answer(self, answer: Kept, setting: Setting) -> None:
        """A judgement is of one stored answer, so a new answer is always judged anew."""
        self.answer, case = answer, self.cell.scenario.case
        if case and (rubrics := case.rubrics) and not answer.body["stopped_by"]:
            assert setting.judge
            judge = setting.judge.identity
            tasks = {each: judge_task(each, case.shown, answer.body["answer"]) for each in rubrics}
            self.hearings = [
                Hearing(rubric, task, key_of(judge, task.system, task.opening, answer.id))
                for rubric, task in tasks.items()
            ]


def cells_at_once(setting: Setting) -> int:
    return -(-RECALLED_SAMPLES // setting.manifest.repeats)


def recall(
    setting: Setting, cells: Sequence[LiveCell], since: datetime | None
) -> list[list[Progress]]:
    """For each cell, its samples. Nothing older than `since` is reused."""
    by_cell = [[Progress(cell, n) for n in range(1, len(cell.keys) + 1)] for cell in cells]
    samples = [each for own in by_cell for each in own]
    answers = _newest(setting, (each.key for each in samples), since)
    for sample in samples:
        if answer := answers.get(sample.key):
            sample.note_answer(answer, setting)
    judgements = _newest(setting, (it.key for each in samples for it in each.hearings), since)
    for sample in samples:
        keys = (each.key for each in sample.hearings)
        sample.judgements = {key: judgements[key] for key in keys if key in judgements}
    return by_cell


def end_of_runs(setting: Setting, iteration: Iteration) -> int:
    """The position of the first cell that needs a call which `max_runs` does not allow."""
    runs = 0
    for cells in batches(cast(setting), cells_at_once(setting)):
        for cell in recall(setting, cells, iteration.reuses_since):
            if not all(each.is_free_for(iteration.pk) for each in cell):
                if runs == setting.manifest.budget.max_runs:
                    return cell[0].cell.spot.position
                runs += 1
    return iteration.total


def _newest(setting: Setting, keys: Iterable[str], since: datetime | None) -> dict[str, Kept]:
    found = Answer.objects.reusable(setting.project_id, keys, since)
    return {key: Kept(*answer) for key, *answer in found}
