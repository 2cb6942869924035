"""When a vote is decided, and how many more adversaries are worth asking."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from fractions import Fraction
from math import ceil

from runs.convergence.rules.panel import Choice
from runs.convergence.rules.results import Fate


@dataclass(frozen=True)
class Tally:
    seats: int
    threshold: Fraction
    votes: tuple[str | None, ...] = ()
    """In the order of the seats. None is a call that failed."""

    def after(self, votes: Iterable[str | None]) -> "Tally":
        return replace(self, votes=(*self.votes, *votes))

    @property
    def fate(self) -> Fate:
        """UNDECIDED unless it is the same however the missing votes would fall."""
        if self._upholds_lacking <= 0:
            return Fate.SURVIVED
        return Fate.REFUTED if self._refutations_lacking <= 0 else Fate.UNDECIDED

    @property
    def next_seats(self) -> range:
        """The fewest that could decide. None once it is decided, or can no longer be."""
        asked = len(self.votes)
        fewest = min(self._upholds_lacking, self._refutations_lacking)
        return range(asked, asked + fewest) if asked + fewest <= self.seats else range(0)

    @property
    def _quota(self) -> int:
        return ceil(self.threshold * self.seats)

    @property
    def _upholds_lacking(self) -> int:
        return self._quota - self.votes.count(Choice.UPHOLD)

    @property
    def _refutations_lacking(self) -> int:
        return self.seats - self._quota + 1 - self.votes.count(Choice.REFUTE)
