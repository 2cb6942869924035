from collections.abc import Iterable

from django.db import models

from runs import bells
from runs.database import insert_many


class Topic(models.Model):
    """A counter that rises with each commit that live pages and long polls should notice."""

    name = models.CharField(primary_key=True, max_length=64)
    revision = models.PositiveBigIntegerField()

    def __str__(self) -> str:
        return self.name

    @staticmethod
    def of_project(project_id: int) -> str:
        return f"project.{project_id}"

    @staticmethod
    def of_run(run_id: str) -> str:
        return f"run.{run_id}"

    @staticmethod
    def of_convergence(convergence_id: str) -> str:
        return f"convergence.{convergence_id}"

    @staticmethod
    def of_iteration(iteration_id: str) -> str:
        return f"iteration.{iteration_id}"

    @staticmethod
    def of_log(execution_id: str) -> str:
        return f"log.{execution_id}"

    @classmethod
    def touch(cls, names: Iterable[str]) -> None:
        """Call it last in a transaction: every writer in a Project wants the same row."""
        insert_many(
            cls,
            [{"name": name, "revision": 1} for name in sorted(set(names))],
            f"ON CONFLICT (name) DO UPDATE SET revision = {cls._meta.db_table}.revision + 1",
        )
        bells.ring(bells.TOPICS)
