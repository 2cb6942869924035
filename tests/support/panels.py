"""A scripted Panel, for the rounds of a Convergence without a provider."""

import asyncio
from dataclasses import dataclass, field, replace

from runs.agents.conversation import Failure
from runs.convergence.rules.findings import Finding, Location, Severity
from runs.convergence.rules.items import Item
from runs.convergence.rules.panel import Choice, Vote
from runs.convergence.rules.rounds import converge
from runs.convergence.rules.settings import read_settings
from runs.states import ErrorCode

CODE = "def brew(grams):\n    water = grams * 61\n    return water\n"
FILE = Item("brew.py", {"path": "brew.py"}, "brew.py", CODE)
UPHOLD = Vote(Choice.UPHOLD, "It is there.")
REFUTE = Vote(Choice.REFUTE, "It is not there.")
OUTAGE = Failure(ErrorCode.TRANSIENT, "The provider is down.")


def finding(title="Wrong ratio", severity="medium", **changes):
    usual = Finding(
        kind="bug",
        severity=Severity(severity),
        title=title,
        detail="The recipe says 16.",
        location=Location("brew.py", 2),
        evidence=("grams * 61",),
    )
    return replace(usual, **changes)


def by_round(*answers):
    """The last one repeats."""
    return lambda ask: _answer(answers[min(ask.round, len(answers)) - 1], ask)


def by_seat(*answers):
    return lambda ask: _answer(answers[ask.seat - 1], ask)


def refuting(*titles):
    return lambda ask: REFUTE if ask.finding.title in titles else UPHOLD


def refining(better):
    return lambda ask: [replace(better, refines=ask.survivor.id)]


@dataclass
class ScriptedPanel:
    """`producers` and `adversaries` are each an answer, a Failure, or a function that gives one."""

    producers: object = ()
    adversaries: object = UPHOLD
    pause: object = None
    """Awaited with each ask, before it is answered."""
    asks: list = field(default_factory=list)
    steps: list = field(default_factory=list)
    most_at_once: int = 0
    _at_once: int = 0

    @property
    def votes(self):
        return [ask for ask in self.asks if ask.role == "adversary"]

    async def produce(self, ask):
        return list(await self._call(self.producers, ask))

    async def vote(self, ask):
        return await self._call(self.adversaries, ask)

    async def progress(self, state):
        self.steps.append(state)

    def convene(self, items=(FILE,), memory=None, **settings):
        return asyncio.run(converge(items, settings_of(**settings), self, memory))

    async def _call(self, script, ask):
        self.asks.append(ask)
        self._at_once += 1
        self.most_at_once = max(self.most_at_once, self._at_once)
        await (self.pause(ask) if self.pause else asyncio.sleep(0))
        self._at_once -= 1
        if isinstance(answer := _answer(script, ask), Failure):
            raise Failure(answer.code, answer.message)
        return answer


def settings_of(**given):
    return read_settings({"model": "fake/fake-1"} | given)


def fates(result):
    return {record.finding.title: record.fate for record in result.findings}


def _answer(script, ask):
    return script(ask) if callable(script) else script
