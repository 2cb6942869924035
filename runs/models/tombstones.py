from django.db import models

from runs.projects.models import Project


class Tombstone(models.Model):
    """A Run, an Iteration or a Convergence that was pruned, so that a link to it can say so."""

    id = models.CharField(primary_key=True, max_length=24)
    project = models.ForeignKey(Project, models.PROTECT, related_name="+", db_index=False)
    pruned_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.id
