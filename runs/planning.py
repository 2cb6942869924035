"""Plans of stored Snapshots. Planners remember what they have read, so each Project keeps one."""

from functools import lru_cache
from typing import NamedTuple

from runs.artifacts.model import PROTECTED_CRITERIA
from runs.artifacts.plan import Plan, Planner
from runs.artifacts.scope import Scope
from runs.models import Run
from runs.options import RunOptions, Selection
from runs.snapshots.models import SizeLimits, Snapshot
from runs.snapshots.store import Store
from runs.trees.limits import Limits


class Planned(NamedTuple):
    plan: Plan
    scope: Scope


@lru_cache(maxsize=32)
def _planner(project_id: int, limits: Limits) -> Planner:
    return Planner(Store(project_id), limits)


def plan_of(snapshot: Snapshot) -> Plan:
    return _planner(snapshot.project_id, SizeLimits.current()).plan(snapshot.digest)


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
