"""Taking one sample as far as it can go: its answer, then its judgements."""

import asyncio
import logging

from django.db import DatabaseError

from runs.agents.conversation import Failure
from runs.agents.strict_json import storable
from runs.errors import Refusal
from runs.iterations.live.ledger import Ledger, Result
from runs.iterations.live.play import Played
from runs.iterations.live.recall import Progress
from runs.iterations.live.scores import body_of, paid_by, score, spent_on
from runs.iterations.live.setting import Setting
from runs.iterations.live.take import Desk, OwnLimit, Take
from runs.iterations.manifests.manifest import Variant
from runs.iterations.playing.prices import PriceList
from runs.iterations.reports.budget import exhausted, unenforceable
from runs.iterations.reports.samples import MAX_TEXT, unjudged_sample
from runs.iterations.reports.scoring import Sample
from runs.snapshots.store import DamagedContent

logger = logging.getLogger(__name__)
_JUDGE = Variant("judge")


class Sampler:
    def __init__(
        self, setting: Setting, desk: Desk, ledger: Ledger, deadline: float | None
    ) -> None:
        """`deadline` is that of the wallclock budget, on the event loop's clock."""
        self._setting, self._desk, self._ledger, self._deadline = setting, desk, ledger, deadline
        self._iteration_id, self._purse = desk.account.job, desk.purse
        self._price = PriceList()

    def scored(self, progress: Progress) -> Result:
        assert progress.answer
        try:
            return score(self._iteration_id, progress), progress.answer.id
        except Exception as error:
            return self._unjudged(progress, _broken(progress, _explain(error)))

    def skipped(self, progress: Progress, reason: str) -> Result:
        self._purse.note_exhausted(reason)
        return self._unjudged(progress, unjudged_sample(progress.repeat, "skipped", reason))

    async def complete(self, progress: Progress) -> Result:
        # What a cheap model costs says nothing of a dear one, nor a judgement of an answer.
        scenario = progress.cell.scenario
        rubrics = len(scenario.case.rubrics) if scenario.case else 0
        sort = (
            f"{progress.cell.spot.variant_position} {scenario.kind} {rubrics} {not progress.answer}"
        )
        async with self._purse.admitting(sort):
            if reason := self._purse.refusal() or self._out_of_time():
                return self.skipped(progress, reason)
            takes: list[Take] = []
            try:
                async with asyncio.timeout_at(self._deadline):
                    await self._answer(progress, takes)
                    await self._judge(progress, takes)
            except DatabaseError:
                raise
            except Exception as error:
                return self._broke(progress, takes[-1], error)
            finally:
                if (usd := sum(each.counted_usd for each in takes)) or progress.is_complete:
                    self._purse.note_sample(sort, usd)
            return self.scored(progress)

    async def _answer(self, progress: Progress, takes: list[Take]) -> None:
        if progress.answer:
            return
        cell = progress.cell
        takes.append(take := Take(self._desk, cell.seat, cell.variant, progress.repeat))
        try:
            played = await cell.play.play(take)
        except OwnLimit:
            played = Played(take.events)
        if cell.seat:
            body = body_of(played, take)
        else:
            body = await asyncio.to_thread(body_of, played, take, self._price)
            take.count(body["spent_usd"])
            budget = self._setting.manifest.budget
            if reason := unenforceable(budget, cell.scenario.id, body["spent_known"]):
                self._purse.closed_for = reason
        answer = self._ledger.add_answer(progress.key, body, played.events)
        progress.note_answer(answer, self._setting)

    async def _judge(self, progress: Progress, takes: list[Take]) -> None:
        for hearing in progress.unheard:
            takes.append(take := Take(self._desk, self._setting.judge, _JUDGE, progress.repeat))
            judgement = await take.converse(hearing.task) | spent_on(take)
            progress.judgements[hearing.key] = self._ledger.add_answer(hearing.key, judgement)

    def _broke(self, progress: Progress, take: Take, error: Exception) -> Result:
        """`take` came to nothing, and has been paid for all the same."""
        if isinstance(error, TimeoutError) and (reason := self._out_of_time()):
            sample, transcript = self.skipped(progress, reason)
        else:
            cause = f"{'The judge failed. ' if progress.answer else ''}{_explain(error)}"
            sample, transcript = self._unjudged(progress, _broken(progress, cause))
        sample["spent_usd"] += take.spent_usd
        sample["spent_known"] &= take.spent_known
        if take.events and not transcript:
            transcript = self._ledger.add_answer("", None, take.events).id
        return sample, transcript

    def _unjudged(self, progress: Progress, sample: Sample) -> Result:
        sample = {**sample, **paid_by(self._iteration_id, progress)}
        if not progress.answer:
            return sample, None
        text = progress.answer.body["answer"]
        sample |= {"answer": text[:MAX_TEXT], "answer_cut": len(text) > MAX_TEXT}
        return sample, progress.answer.id

    def _out_of_time(self) -> str | None:
        # The loop may wake a timer a tick of its clock early.
        if self._deadline is None or asyncio.get_running_loop().time() < self._deadline - 0.001:
            return None
        budget = self._setting.manifest.budget._replace(max_runs=None, max_cost_usd=None)
        return exhausted(budget, 0, 0, budget.max_wallclock_ms or 0)


def _broken(progress: Progress, cause: str) -> Sample:
    return unjudged_sample(progress.repeat, "broken", storable(cause))


def _explain(error: Exception) -> str:
    if isinstance(error, Failure):
        return f"{error.code}: {error.message}"
    if isinstance(error, Refusal | DamagedContent | OwnLimit):
        return str(error)
    logger.error("A sample could not be played.", exc_info=error)
    return "The worker failed to play it. Its log says why."
