"""Why a Run's queued Requests have not started. Storing this would rewrite them all often."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from runs.models import Execution, Run, Worker
from runs.models.requests import UNSCHEDULED
from runs.scheduling.machine.mutexes import conflicting_with, taken_by
from runs.states import UNDER_WAY


class Obstacles:
    def __init__(self, run: Run) -> None:
        self.run = run

    @cached_property
    def labels(self) -> list[list[str]]:
        """Of each worker that is up, and not draining."""
        return list(Worker.objects.taking_work().values_list("labels", flat=True))

    @cached_property
    def under_way(self) -> list[tuple[str, str, list[str]]]:
        executions = Execution.objects.under_way().filter(project=self.run.project_id)
        return list(executions.values_list("origin__run", "origin__eval", "origin__mutex"))

    def describe(self, row: Mapping[str, Any]) -> str:
        if not self.labels:
            return "Waiting for a worker. None is running."
        if (label := row["runs_on"]) and not any(label in labels for labels in self.labels):
            return (
                f"Waiting for a worker labelled {label}. None is running: "
                f"start one with `artifactize worker --label {label}`."
            )
        if row["execution__state"] in UNDER_WAY:
            return f"Waiting for the Execution that it joined, of {row['execution__origin']}."
        if row["revision"] == UNSCHEDULED:
            return "Waiting for the scheduler."
        for tag in row["mutex"]:
            for _, holder, held in self.under_way:
                if set(conflicting_with("", [tag])) & set(taken_by("", held)):
                    return f"Waiting for the mutex {tag}, which {holder} holds."
        jobs = self.run.options.get("jobs")
        if jobs and jobs <= sum(run == self.run.id for run, *_ in self.under_way):
            return f"Waiting for a job: --jobs is {jobs}."
        if row["provider"]:
            return f"Waiting for the provider {row['provider']}, which is at its limit."
        return (
            f"Waiting for a slot on a worker labelled {label}." if label else "Waiting for a slot."
        )
