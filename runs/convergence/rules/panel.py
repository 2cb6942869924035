"""What the rounds ask of the world: models' answers, and what is known from before."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import ClassVar, NamedTuple, Protocol

from runs.convergence.rules.findings import Finding
from runs.convergence.rules.items import Item
from runs.convergence.rules.results import Fate, Record, Result


@dataclass(frozen=True)
class Ask:
    role: ClassVar[str]
    id: str
    """Up to 40 characters. After a restart, the same question has the same id."""
    round: int
    seat: int
    """Counts from 1."""
    model: str
    """PROVIDER/MODEL."""
    prompt: str
    """With its slot still open."""
    item: Item
    """The source, in every round."""


@dataclass(frozen=True)
class ProducerAsk(Ask):
    role = "producer"
    survivor: Record | None = None
    """From the second round on, the Finding to examine."""
    down: tuple[Finding, ...] = ()
    """What the Memory holds for the item."""


@dataclass(frozen=True)
class VoteAsk(Ask):
    role = "adversary"
    finding_id: str
    finding: Finding
    doubts: tuple[str, ...] = ()


class Choice(StrEnum):
    UPHOLD = "uphold"
    REFUTE = "refute"


class Vote(NamedTuple):
    vote: Choice
    reason: str


class Step(StrEnum):
    STARTED = "started"
    MERGED = "merged"
    DECIDED = "decided"
    ENDED = "ended"
    """The round is the last of `round_stats` now. One that raised nothing has no such step."""


class Progress(NamedTuple):
    step: Step
    round: int
    result: Callable[[], Result]
    """The state at the time of the call, which takes time in step with the Findings."""


class Panel(Protocol):
    """Is asked many things at once, and holds them to its providers' limits.

    A call that fails raises Failure. PROVIDER_BUDGET_EXCEEDED and CANCELLED end the Convergence.
    """

    async def produce(self, ask: ProducerAsk) -> list[Finding]: ...

    async def vote(self, ask: VoteAsk) -> Vote: ...

    async def progress(self, state: Progress) -> None: ...


class Down(NamedTuple):
    fate: Fate
    """REMEMBERED or DISMISSED."""
    reason: str


class Memory:
    """What is down from earlier Convergences. This one remembers nothing. None may block."""

    def why_down(self, item: Item, finding: Finding) -> Down | None:
        return None

    def down_in(self, item: Item) -> Sequence[Finding]:
        """Producers are asked to keep to these words, since a reworded Finding is a new one."""
        return ()
