"""The budget is checked before each cell, in serial order. A broken cell uses up a run too."""

from collections.abc import Iterable
from typing import NamedTuple

from runs.iterations.manifest import Budget


class CutOff(NamedTuple):
    position: int
    """Of the first cell that is skipped. So are all after it."""
    reason: str


def exhausted(budget: Budget, runs: int, cost_usd: float, elapsed_ms: float = 0) -> str | None:
    """Why no further cell may start, after `runs` cells that cost `cost_usd`."""
    if budget.max_runs is not None and runs >= budget.max_runs:
        return f"completed run cap {budget.max_runs} reached"
    if budget.max_cost_usd is not None and cost_usd > budget.max_cost_usd:
        return f"cost budget ${budget.max_cost_usd:.6f} reached (spent ${cost_usd:.6f})"
    if budget.max_wallclock_ms is not None and elapsed_ms >= budget.max_wallclock_ms:
        return f"wallclock budget {budget.max_wallclock_ms}ms reached"
    return None


def cut_off(budget: Budget, costs: Iterable[float], total: int) -> CutOff | None:
    """Where a serial run of `total` cells stops, if the costs of its first cells already tell."""
    spent, known = 0.0, iter(costs)
    for position in range(total):
        if reason := exhausted(budget, position, spent):
            return CutOff(position, reason)
        if (cost := next(known, None)) is None:
            break
        spent += cost
    return None
