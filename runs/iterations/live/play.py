"""What each kind of live scenario provides. Keys, limits, bills and scores are the player's."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from runs.iterations.audit.events import Event
from runs.iterations.audit.golden import Golden
from runs.iterations.audit.types import Finding
from runs.iterations.live.setting import Setting
from runs.iterations.live.take import Take
from runs.iterations.manifests.fixtures import Fixture
from runs.iterations.manifests.manifest import Scenario, Variant


class Played(NamedTuple):
    events: Sequence[Event]
    answer: str = ""
    """What the scenario's expectations are checked against."""
    golden: Golden | None = None
    findings: Sequence[Finding] = ()
    """Those that the oracle cannot make from the transcript."""
    verdict: str | None = None


class Play(Protocol):
    """One cell, which may be played many times at once."""

    @property
    def determinants(self) -> object:
        """As JSON, all that decides what `play` returns: no ids, and no expectations.

        The variant's model, reasoning and limits and the repeat number are added to it.
        """
        ...

    @property
    def prompt_tokens(self) -> int | None:
        """About how many one sample sends, for the forecast. None if nobody can tell."""
        ...

    async def play(self, take: Take) -> Played:
        """On the event loop, so it must not block. A Failure or Refusal breaks the sample."""
        ...


Kind = Callable[[Setting, Scenario, Fixture, Variant], Play]
"""It may use the database. A Refusal from it refuses the Iteration before anything runs."""
