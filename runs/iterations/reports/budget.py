"""The budget is checked before each cell, in serial order. A broken cell uses up a run too."""

from runs.artifacts.problems import quote
from runs.iterations.manifests.manifest import Budget


def exhausted(budget: Budget, runs: int, cost_usd: float, elapsed_ms: float = 0) -> str | None:
    """Why no further cell may start, after `runs` cells that cost `cost_usd`."""
    if budget.max_runs is not None and runs >= budget.max_runs:
        return f"completed run cap {budget.max_runs} reached"
    if budget.max_cost_usd is not None and cost_usd > budget.max_cost_usd:
        return f"cost budget ${budget.max_cost_usd:.6f} reached (spent ${cost_usd:.6f})"
    if budget.max_wallclock_ms is not None and elapsed_ms >= budget.max_wallclock_ms:
        return f"wallclock budget {budget.max_wallclock_ms}ms reached"
    return None


def unenforceable(budget: Budget, scenario_id: str, cost_known: bool) -> str | None:
    """Why no cell may follow this one. Usage without a price may have cost any amount."""
    if budget.max_cost_usd is None or cost_known:
        return None
    return (
        f"cost budget ${budget.max_cost_usd:.6f} cannot be held, "
        f"as some usage in {quote(scenario_id)} has no price"
    )
