"""Dropping a Project's old Runs, logs, Iterations, Convergences and messages.

What to drop is worked out without a lock, and confirmed in the transaction that drops it.
"""

import logging
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any

from django.db import IntegrityError
from django.db.models import Count, Exists, OuterRef, Q, QuerySet

from runs.convergence import models as panels
from runs.convergence.models import Convergence
from runs.database import batches
from runs.forge.models import Candidate
from runs.iterations.models import Answer, Batch, Cell, Iteration, Share
from runs.models import (
    Call,
    Claim,
    Evidence,
    Execution,
    Lane,
    Log,
    Receipt,
    Request,
    Run,
    Sighting,
    Tombstone,
    Topic,
    TranscriptEvent,
)
from runs.projects.models import Project
from runs.retention import needs
from runs.retention.needs import Letter, Links, Need
from runs.retention.pruning import ROWS_A_STEP, Pruning, erase
from runs.webhooks.models import Delivery

logger = logging.getLogger(__name__)
PRUNED_LOG = "[This log, and any files that the command left, were pruned. It made no Receipt.]\n"
_ROWS_A_RUN = 10
"""What a Run itself counts as, since its list of reused Receipts can be long."""
_LOGS_A_STEP = 100


def drop_runs(pruning: Pruning, project: Project) -> None:
    old = Run.objects.filter(project=project, ended_at__lt=pruning.cutoff)

    def unneeded(runs: QuerySet[Run], kept: Counter[str]) -> list[list[str]]:
        found = needs.needs_of_runs(runs, pruning.at)
        return _unneeded(found, needs.links_to_runs, Need.OTHER, kept)

    for some in _in_steps(unneeded(old, pruning.kept)):
        if pruning.dry_run:
            executions = Execution.objects.filter(origin__run__in=some)
            pruning.as_if_gone.update(some, executions.values_list("pk", flat=True))
            pruning.dropped += _counted(some)
            continue
        try:
            with pruning.step():
                locked = Run.objects.filter(pk__in=_lock(Run.objects.filter(pk__in=some)))
                runs = [run for group in unneeded(locked, Counter()) for run in group]
                counted = _counted(runs)
                _erase_runs(pruning, project, runs)
            pruning.dropped += counted
        except IntegrityError:
            logger.warning("Some Runs stay, since one came into use as it was being pruned.")
    empty = ~Exists(Run.objects.filter(lane=OuterRef("pk")))
    pruning.drop_in_steps(Lane.objects.filter(empty, project=project, closed_at__lt=pruning.cutoff))


def drop_logs(pruning: Pruning, project: Project) -> None:
    """Those of commands that made no Receipt, in Runs that stay. A waiver keeps what it waived."""
    waived = Receipt.objects.filter(project=project, waiver=True).values("key")
    logged = Exists(Log.objects.filter(execution=OuterRef("pk")).exclude(text=PRUNED_LOG))
    failed = Execution.objects.filter(
        Q(logged) | Exists(Evidence.objects.filter(execution=OuterRef("pk"))),
        origin__run__project=project,
        origin__run__ended_at__lt=pruning.cutoff,
        receipt=None,
    ).exclude(origin__key__in=waived)

    def unneeded(executions: list[str]) -> list[tuple[str, int]]:
        chosen = failed.filter(pk__in=executions)
        shown_in = [*chosen.values_list("pk", "origin__run")]
        shown_in += Request.objects.filter(execution__in=executions).values_list("execution", "run")
        old = Run.objects.filter(pk__in={run for _, run in shown_in}, ended_at__lt=pruning.cutoff)
        idle = set(old.values_list("pk", flat=True)) - needs.in_use(old, pruning.at)
        needed = {execution for execution, run in shown_in if run not in idle}
        return list(chosen.exclude(pk__in=needed).values_list("pk", "attempt"))

    listed = [
        each for each in failed.values_list("pk", flat=True) if each not in pruning.as_if_gone
    ]
    for some in batches(listed, _LOGS_A_STEP):
        found = unneeded(some)
        if pruning.dry_run:
            pruning.as_if_gone.update(execution for execution, _ in found)
        elif found:
            with pruning.step():
                found = unneeded(some)
                for model in (Log, Evidence):
                    erase(model.objects.filter(execution__in=[name for name, _ in found]))
                Log.store((*each, PRUNED_LOG) for each in found)
        pruning.dropped["logs"] += len(found)


def drop_iterations(pruning: Pruning, project: Project) -> None:
    old = Iteration.objects.filter(project=project, ended_at__lt=pruning.cutoff)
    old = old.filter(created_at__lt=pruning.cutoff)  # An imported one has its report's dates.

    def unneeded(iterations: QuerySet[Iteration], kept: Counter[str]) -> list[list[str]]:
        found = needs.needs_of_iterations(iterations, pruning.at)
        return _unneeded(found, needs.links_to_iterations, Need.RESUMED, kept)

    for group in unneeded(old, pruning.kept):
        if pruning.dry_run:
            pruning.as_if_gone.update(group)
        else:
            with pruning.step():
                locked = old.filter(pk__in=_lock(old.filter(pk__in=group)))
                group = [name for each in unneeded(locked, Counter()) for name in each]
                for model in (Share, Batch):
                    erase(model.objects.filter(iteration__in=group))
                erase(Iteration.objects.filter(pk__in=group))
                _bury(pruning, project, group, map(Topic.of_iteration, group))
        pruning.dropped["iterations"] += len(group)
    # Also those that an earlier prune left. An Answer with a key is reused, as a Receipt is.
    stones = Tombstone.objects.filter(project=project, pk__startswith="iteration-")
    for rows in (Cell.objects.all(), Answer.objects.filter(key="")):
        left = stones.filter(Exists(rows.filter(iteration=OuterRef("pk"))))
        for name in left.values_list("pk", flat=True):
            pruning.drop_in_steps(rows.filter(iteration=name))


def drop_convergences(pruning: Pruning, project: Project) -> None:
    """An Eval's goes with its Run."""
    old = Convergence.objects.standalone().filter(project=project, ended_at__lt=pruning.cutoff)
    for name in old.values_list("pk", flat=True):
        if pruning.dry_run:
            pruning.dropped["convergences"] += 1
        else:
            with pruning.step():
                count = _erase_convergences(pruning, project, old.filter(pk=name))
            pruning.dropped["convergences"] += count


def drop_messages(pruning: Pruning, project: Project) -> None:
    # An earlier one that is still pending must find out that it is outdated.
    earlier = Delivery.objects.filter(
        due_at__isnull=False, webhook=OuterRef("webhook"), pk__lt=OuterRef("pk")
    )
    done = Delivery.objects.filter(~Exists(earlier), webhook__project=project, due_at=None)
    pruning.drop_in_steps(done.filter(created_at__lt=pruning.cutoff), "deliveries")
    letters = Letter.objects.filter(
        Q(sent_at=None) | Q(sent_at__lt=pruning.cutoff),
        run__project=project,
        run__ended_at__lt=pruning.cutoff,
        due_at=None,
    )
    pruning.drop_in_steps(letters, "letters")


def _unneeded(
    found: Iterable[tuple[str, Need | None]],
    links_to: Callable[[Iterable[str]], Links],
    by_others: Need,
    kept: Counter[str],
) -> list[list[str]]:
    candidates: dict[str, None] = {}
    for name, need in found:
        if need:
            kept[need.value] += 1
        else:
            candidates[name] = None
    groups = needs.unneeded_groups(candidates, links_to(candidates))
    kept += Counter({by_others.value: len(candidates) - sum(map(len, groups))})
    return groups


def _in_steps(groups: list[list[str]]) -> Iterator[list[str]]:
    """As many groups of Runs as have a step's worth of rows, and at least one."""
    step: list[str] = []
    rows = 0
    for some in batches(groups, 500):
        requests = Request.objects.filter(run__id__among=[run for group in some for run in group])
        counts = dict(requests.values_list("run").annotate(Count("pk")))
        for group in some:
            own = sum(_ROWS_A_RUN + counts.get(run, 0) for run in group)
            if step and rows + own > ROWS_A_STEP:
                yield step
                step, rows = [], 0
            step, rows = step + group, rows + own
    if step:
        yield step


def _lock(rows: QuerySet[Any]) -> list[str]:
    """So that nothing comes to refer to them between the last look and the end."""
    return list(rows.select_for_update().order_by("pk").values_list("pk", flat=True))


def _counted(runs: Collection[str]) -> Counter[str]:
    return Counter(
        runs=len(runs),
        requests=Request.objects.filter(run__in=runs).count(),
        logs=Log.objects.filter(execution__origin__run__in=runs).count(),
        convergences=Convergence.objects.filter(execution__origin__run__in=runs).count(),
    )


def _erase_runs(pruning: Pruning, project: Project, runs: list[str]) -> None:
    executions = Execution.objects.filter(origin__run__in=runs)
    logs = list(map(Topic.of_log, executions.values_list("pk", flat=True)))
    _erase_convergences(pruning, project, Convergence.objects.filter(execution__in=executions))
    # What was spent stays spent.
    Call.objects.filter(run__in=runs).update(run=None)
    Call.objects.filter(execution__in=executions).update(execution=None)
    for of_execution in (Log, TranscriptEvent, Evidence, Claim):
        erase(of_execution.objects.filter(execution__in=executions))
    erase(executions)
    for of_run in (Request, Sighting, Candidate):
        erase(of_run.objects.filter(run__in=runs))
    erase(Letter.objects.filter(run__in=runs))
    erase(Run.objects.filter(pk__in=runs))
    _bury(pruning, project, runs, [*logs, *map(Topic.of_run, runs)])


def _erase_convergences(pruning: Pruning, project: Project, chosen: QuerySet[Convergence]) -> int:
    if names := list(chosen.values_list("pk", flat=True)):
        for model in (panels.Answer, panels.Ruling):
            erase(model.objects.filter(convergence__in=names))
        Convergence.objects.filter(pk__in=names).only("pk").delete()
        _bury(pruning, project, names, map(Topic.of_convergence, names))
    return len(names)


def _bury(pruning: Pruning, project: Project, names: list[str], topics: Iterable[str]) -> None:
    stones = [Tombstone(id=name, project=project, pruned_at=pruning.at) for name in names]
    Tombstone.objects.bulk_create(stones, ignore_conflicts=True)
    erase(Topic.objects.filter(name__among=topics))
    Topic.touch([Topic.of_project(project.pk)])
