from collections.abc import Iterable

from django.db import models

from runs.database import JsonField, insert_many
from runs.projects.models import Project
from runs.traces import Trace


class TracedInputs(models.Model):
    """A stored Trace. It can be long and seldom changes, so Receipts share it by digest."""

    digest = models.CharField(primary_key=True, max_length=64)
    project = models.ForeignKey(Project, models.PROTECT, related_name="+", db_index=False)
    content = JsonField()

    class Meta:
        verbose_name = verbose_name_plural = "traced inputs"

    def __str__(self) -> str:
        return self.digest[:12]

    @classmethod
    def store(cls, traces: Iterable[tuple[int, Trace | None]]) -> list[str | None]:
        """Each comes with its Project's id. Returns their digests."""
        digests, rows = [], {}
        for project_id, trace in traces:
            digests.append(digest := trace.digest(project_id) if trace else None)
            if trace and digest:
                rows[digest] = {
                    "digest": digest,
                    "project_id": project_id,
                    "content": trace.as_json,
                }
        insert_many(cls, [rows[digest] for digest in sorted(rows)], "ON CONFLICT DO NOTHING")
        return digests

    @classmethod
    def load(cls, digests: Iterable[str | None]) -> dict[str | None, Trace]:
        rows = cls.objects.filter(digest__among=set(digests) - {None}).values_list("pk", "content")
        return {digest: Trace.from_json(content) for digest, content in rows}


def trace_field(help_text: str) -> "models.ForeignKey[TracedInputs | None, TracedInputs | None]":
    """NULL where nothing was read beyond the Key."""
    return models.ForeignKey(
        TracedInputs,
        models.PROTECT,
        null=True,
        related_name="+",
        db_index=False,
        verbose_name="traced inputs",
        help_text=help_text,
    )
