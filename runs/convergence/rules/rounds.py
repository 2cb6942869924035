"""The rounds: producers raise Findings, adversaries vote, and survivors are examined again."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from runs.agents.conversation import Failure
from runs.convergence.rules.calls import Calls, together
from runs.convergence.rules.doubts import Sources
from runs.convergence.rules.findings import digest
from runs.convergence.rules.items import Item
from runs.convergence.rules.ledger import Ledger, Motion, Report
from runs.convergence.rules.panel import (
    Choice,
    Memory,
    Panel,
    ProducerAsk,
    Progress,
    Step,
    Vote,
    VoteAsk,
)
from runs.convergence.rules.results import Ballot, Fate, Outcome, Record, Result, RoundStats
from runs.convergence.rules.settings import Settings
from runs.convergence.rules.votes import Tally


async def converge(
    items: Sequence[Item], settings: Settings, panel: Panel, memory: Memory | None = None
) -> Result:
    """The result follows from the Panel's answers alone, not from when they come.

    Cancelling the task raises CancelledError as usual. What was known by then is the last
    Progress's `result().ended(Outcome.CANCELLED)`.
    """
    return await _Rounds(items, settings, panel, memory or Memory()).run()


class _Subject(NamedTuple):
    """What a round examines: an item, or a survivor with its source."""

    item: Item
    survivor: Record | None = None

    @property
    def value(self) -> Any:
        return self.survivor.finding.as_json() if self.survivor else self.item.value

    @property
    def key(self) -> str:
        return self.survivor.allegation if self.survivor else digest(self.item.id)


class _Rounds:
    def __init__(
        self, items: Sequence[Item], settings: Settings, panel: Panel, memory: Memory
    ) -> None:
        self.settings, self.panel, self.memory = settings, panel, memory
        self.sources = Sources(items)
        self.ledger = Ledger(self.sources)
        self.calls = Calls(settings.max_calls)
        self.subjects = [_Subject(item) for item in items]
        self.stats: list[RoundStats] = []
        self.round = 0

    async def run(self) -> Result:
        if not self.subjects:
            return self._result().ended(Outcome.EMPTY)
        while self.round < self.settings.max_rounds:
            self.round += 1
            stats = await self._play()
            if self.calls.halt:
                return self._result().ended(*self.calls.halt)
            if reason := self._why_undecided(stats):
                return self._result().ended(Outcome.UNDECIDED, reason)
            survivors = self.ledger.survivors()
            if outcome := _exit(stats, survivors):
                return self._result().ended(outcome)
            self.subjects = [_Subject(self.sources.item(each.item), each) for each in survivors]
        return self._result().ended(Outcome.MAX_ROUNDS)

    async def _play(self) -> RoundStats | None:
        """None if no Finding was raised. Such a round is not counted."""
        await self._tell(Step.STARTED)
        reports = await self._produce()
        if not (motions := self.ledger.enter(reports)):
            return None
        await self._tell(Step.MERGED)
        fates = await self._decide_all(motions)
        survived = [m for m, fate in zip(motions, fates, strict=True) if fate is Fate.SURVIVED]
        self.ledger.close_round(survived)
        ballots = (ballot for motion in motions for ballot in self.ledger.records[motion.id].votes)
        votes = [each.vote for each in ballots if each.vote and each.round == self.round]
        undecided = fates.count(Fate.UNDECIDED)
        stats = RoundStats(
            round=self.round,
            items_input=len(self.subjects),
            findings_generated=len(motions),
            findings_survived=len(survived),
            findings_refuted=len(motions) - len(survived) - undecided,
            approval_rate=votes.count(Choice.UPHOLD) / len(votes) if votes else None,
            findings_undecided=undecided,
            findings_reported=len(reports),
            votes_cast=len(votes),
        )
        self.stats.append(stats)
        await self._tell(Step.ENDED)
        return stats

    async def _produce(self) -> list[Report]:
        if not self.calls.reserve(len(self.subjects) * self.settings.producers_per_item):
            return []
        asks = [ask for subject in self.subjects for ask in self._producer_asks(subject)]
        answers = await self.calls.ask(self.panel.produce, asks)
        return [
            (ask, finding)
            for ask, answer in zip(asks, answers, strict=True)
            if not isinstance(answer, Failure)
            for finding in answer
        ]

    def _producer_asks(self, subject: _Subject) -> list[ProducerAsk]:
        down = tuple(self.memory.down_in(subject.item))
        return [
            ProducerAsk(
                id=f"r{self.round}-p{seat}-{subject.key}",
                round=self.round,
                seat=seat,
                model=model,
                prompt=self.settings.producer_prompt,
                item=subject.item,
                survivor=subject.survivor,
                down=down,
            )
            for seat, model in enumerate(self.settings.producers, 1)
        ]

    async def _decide_all(self, motions: Sequence[Motion]) -> list[Fate]:
        fates: list[Fate] = []
        seats = len(self.settings.adversaries)
        while len(fates) < len(motions):
            # Only as many at once as the cap surely pays for, so no race decides who gets a call.
            room = max(1, self.calls.left // seats) if seats else len(motions)
            fates += await together(map(self._decide, motions[len(fates) : len(fates) + room]))
        return fates

    async def _decide(self, motion: Motion) -> Fate:
        if down := self.memory.why_down(self.sources.item(motion.item), motion.finding):
            fate, note = down
        elif self.ledger.was_refuted(motion):
            fate, note = Fate.REFUTED, ""
        else:
            fate, note = await self._poll(motion), ""
        self.ledger.settle(motion, fate, note)
        await self._tell(Step.DECIDED)
        return fate

    async def _poll(self, motion: Motion) -> Fate:
        """Without adversaries there is no seat, and no uphold is needed."""
        tally = Tally(len(self.settings.adversaries), self.settings.vote_threshold)
        while (seats := tally.next_seats) and self.calls.reserve(len(seats)):
            asks = [self._vote_ask(motion, seat + 1) for seat in seats]
            ballots = list(map(_ballot, asks, await self.calls.ask(self.panel.vote, asks)))
            self.ledger.add_votes(motion, ballots)
            tally = tally.after(ballot.vote for ballot in ballots)
        return tally.fate

    def _vote_ask(self, motion: Motion, seat: int) -> VoteAsk:
        return VoteAsk(
            id=f"r{self.round}-v{seat}-{motion.allegation}",
            round=self.round,
            seat=seat,
            model=self.settings.adversaries[seat - 1],
            prompt=self.settings.adversary_prompt,
            item=self.sources.item(motion.item),
            finding_id=motion.id,
            finding=motion.finding,
            doubts=motion.doubts,
        )

    def _why_undecided(self, stats: RoundStats | None) -> str:
        failures = [each for each in self.calls.failures if each.round == self.round]
        if silent := [each for each in failures if each.role == ProducerAsk.role]:
            return f"A producer never answered. {silent[0].model}: {silent[0].message}"
        if stats and stats.findings_undecided:
            cause = f"{failures[0].model}: {failures[0].message}"
            return f"Votes that could change the result are missing. {cause}"
        return ""

    async def _tell(self, step: Step) -> None:
        await self.panel.progress(Progress(step, self.round, self._result))

    def _result(self) -> Result:
        return Result(
            findings=tuple(self.ledger.records.values()),
            round_stats=tuple(self.stats),
            surviving_items=tuple(subject.value for subject in self.subjects),
            failures=self.calls.failures,
            calls=self.calls.made,
        )


def _exit(stats: RoundStats | None, survivors: Sequence[Record]) -> Outcome | None:
    if stats is None:
        return Outcome.NO_FINDINGS
    if not survivors:
        return Outcome.ALL_REFUTED
    if not stats.findings_survived or (stats.round > 1 and not stats.findings_refuted):
        return Outcome.STABLE
    return None


def _ballot(ask: VoteAsk, answer: Vote | Failure) -> Ballot:
    if isinstance(answer, Failure):
        return Ballot(ask.id, ask.round, ask.seat, ask.model, None, answer.message)
    return Ballot(ask.id, ask.round, ask.seat, ask.model, Choice(answer.vote).value, answer.reason)
