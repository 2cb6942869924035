"""What a Project's live Iterations have spent, and what each worker may still spend on them."""

from collections.abc import Callable, Mapping
from math import inf
from typing import NamedTuple

from django.utils import timezone

from runs.iterations.models import Iteration
from runs.models import Allotment, Call, Worker

AHEAD = 0.25
"""Of the money that nobody has set aside, a worker may spend this part without asking again."""


class Balance(NamedTuple):
    """What is stored."""

    cap_usd: float | None
    spent_usd: float
    monthly_cap_usd: float | None
    month_usd: float
    closed_for: str

    @property
    def is_capped(self) -> bool:
        return self.cap_usd is not None or self.monthly_cap_usd is not None

    def room_usd(self, own_usd: float = 0, others_usd: float = 0) -> float:
        """After so much more for this Iteration, and for the Project's others."""
        own = inf if self.cap_usd is None else self.cap_usd - self.spent_usd
        monthly = inf if self.monthly_cap_usd is None else self.monthly_cap_usd - self.month_usd
        # Rounded, or ten calls of $0.10 would leave room in a dollar.
        return round(min(own, monthly - others_usd) - own_usd, 10)


class Stake(NamedTuple):
    """One worker's, in one Iteration."""

    stored_usd: float
    """What it has spent and stored."""
    usd: float
    """What it may spend beyond that, on samples of known sorts."""
    is_blind: bool
    """It plays the first sample of a sort, which may cost anything."""
    dearest_usd: Mapping[str, float]
    """By the sort of sample."""
    guess_usd: float = 0
    """What other Iterations allow for that first sample. They need not wait for it."""


class Grant(NamedTuple):
    balance: Balance
    ahead_usd: float = inf
    """For samples that start without asking."""
    admits: bool = True
    dearest_usd: Mapping[str, float] = {}


class Books:
    """Each method blocks on the database."""

    def __init__(
        self, iteration: Iteration, cap_usd: float | None, worker: str, guess: Callable[[], float]
    ) -> None:
        self._iteration_id, self._project_id = iteration.pk, iteration.project_id
        self._cap_usd, self._worker, self._guess = cap_usd, worker, guess
        self._name = f"spending.{iteration.project_id}"
        self._has_stake = False

    def balance(self) -> Balance:
        own = Iteration.objects.values_list("spent_usd", "closed_for", "project__monthly_cap_usd")
        spent_usd, closed_for, monthly_cap = own.get(pk=self._iteration_id)
        if monthly_cap is None:
            return Balance(self._cap_usd, spent_usd, None, 0, closed_for)
        month = Call.objects.filter(project=self._project_id).in_month_of(timezone.now())
        month_usd = float(month.counted_cost())
        return Balance(self._cap_usd, spent_usd, float(monthly_cap), month_usd, closed_for)

    def set_aside(self, stake: Stake, sort: str | None) -> Grant:
        """Money for what is under way, for one more sample of `sort`, and for some after it.

        That one is admitted while any money is free, so all workers together pass a cap by one.
        """
        while True:
            # Stakes first: what has left one by now is in the balance.
            allotment = self._allotment()
            if not (balance := self.balance()).is_capped:
                self.close()
                return Grant(balance)
            stakes = self._others_in(allotment)
            mine, grant = self._weigh(stake, sort, stakes, balance)
            stakes.setdefault(self._worker, {})[self._iteration_id] = mine
            self._has_stake = True
            if stakes == _stakes_in(allotment) or allotment.swap(stakes):
                return grant

    def close(self) -> None:
        """Once all that was spent is stored."""
        while self._has_stake:
            allotment = self._allotment()
            self._has_stake = not allotment.swap(self._others_in(allotment))

    def _weigh(
        self,
        mine: Stake,
        sort: str | None,
        stakes: Mapping[str, Mapping[str, Stake]],
        balance: Balance,
    ) -> tuple[Stake, Grant]:
        own, others_usd, dearest = [mine], 0.0, dict(mine.dearest_usd)
        for iteration_id, stake in (each for its in stakes.values() for each in its.items()):
            if iteration_id == self._iteration_id:
                own.append(stake)
                dearest |= {k: max(v, dearest.get(k, 0)) for k, v in stake.dearest_usd.items()}
            else:
                others_usd += stake.usd + stake.guess_usd
        free_usd = balance.room_usd(sum(each.usd for each in own), others_usd)
        if any(each.is_blind for each in own):
            free_usd = 0
        admits = sort is not None and free_usd > 0
        next_usd = dearest.get(sort or "", 0) if admits else 0
        is_blind = mine.is_blind or (admits and sort not in dearest)
        ahead_usd = 0 if is_blind else AHEAD * max(free_usd - next_usd, 0)
        guess_usd = self._guess() if is_blind and balance.monthly_cap_usd is not None else 0
        usd = mine.usd + next_usd + ahead_usd
        stake = Stake(mine.stored_usd, usd, is_blind, dearest, guess_usd)
        return stake, Grant(balance, next_usd + ahead_usd, admits, dearest)

    def _allotment(self) -> Allotment:
        return Allotment.objects.named([self._name])[self._name]

    def _others_in(self, allotment: Allotment) -> dict[str, dict[str, Stake]]:
        """By worker, then by Iteration. Those of the dead and the ended are left out."""
        stakes: dict[str, dict[str, Stake]] = {}
        workers = set(Worker.objects.values_list("pk", flat=True))
        running = Iteration.objects.running().filter(project=self._project_id).order_by()
        iterations = set(running.values_list("pk", flat=True))
        for worker, own in _stakes_in(allotment).items():
            for iteration_id, stake in own.items():
                is_mine = (worker, iteration_id) == (self._worker, self._iteration_id)
                if worker in workers and iteration_id in iterations and not is_mine:
                    stakes.setdefault(worker, {})[iteration_id] = stake
        return stakes


def _stakes_in(allotment: Allotment) -> dict[str, dict[str, Stake]]:
    return {
        worker: {iteration_id: Stake(*stake) for iteration_id, stake in own.items()}
        for worker, own in allotment.shares.items()
    }
