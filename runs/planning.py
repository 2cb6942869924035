"""Plans of stored Snapshots. Planners remember what they have read, so each Project keeps one."""

import time
from typing import NamedTuple

from runs.artifacts.memo import Memo
from runs.artifacts.model import PROTECTED_CRITERIA
from runs.artifacts.plan import Plan, Planner
from runs.artifacts.scope import Scope
from runs.memory import UNUSED_SECONDS
from runs.models import Run
from runs.options import RunOptions, Selection
from runs.snapshots.models import SizeLimits, Snapshot
from runs.snapshots.store import Store
from runs.trees.limits import Limits


class Planned(NamedTuple):
    plan: Plan
    scope: Scope


_planners: Memo[tuple[int, Limits], tuple[Planner, float]] = Memo(32)
"""Each with the time of its last use."""


def forget_planners(unused_seconds: float = UNUSED_SECONDS) -> bool:
    """Whether there were any to forget."""
    return _planners.discard(lambda kept: kept[1] <= time.monotonic() - unused_seconds)


def plan_of(snapshot: Snapshot) -> Plan:
    project_id, limits = key = snapshot.project_id, SizeLimits.current()
    planner, _ = _planners.get(key) or (Planner(Store(project_id), limits), 0)
    _planners.put(key, (planner, time.monotonic()))
    return planner.plan(snapshot.digest)


def plan_selection(snapshot: Snapshot, selection: Selection, *, protect: bool) -> Planned:
    plan = plan_of(snapshot)
    scope = plan.select(
        selection.chosen, recursive=selection.recursive, profile=selection.profile, protect=protect
    )
    return Planned(plan, scope)


def plan_run(run: Run) -> Planned:
    """The obligations that it started with, whatever has become of the Project's settings."""
    protect = any(eval_id == PROTECTED_CRITERIA for eval_id, *_ in run.agenda.evals)
    return plan_selection(run.snapshot, RunOptions(**run.options), protect=protect)
