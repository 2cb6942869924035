import json
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, Self

from django.db import models

from runs.database import JsonField
from runs.projects.models import Project
from runs.trees.tree import digest_of

Inputs = Mapping[str, Sequence[Any]]
"""The kind, folder, fingerprint and files of each Artifact that a Key covers."""


class Cover(models.Model):
    """One Artifact with all its parts. Many Evals may name a large whole, so they share this."""

    digest = models.CharField(primary_key=True, max_length=64)
    project = models.ForeignKey(Project, models.PROTECT, related_name="+", db_index=False)
    inputs = JsonField()

    def __str__(self) -> str:
        return self.digest[:12]

    @staticmethod
    def row(project_id: int, inputs: Inputs) -> dict[str, Any]:
        digest = digest_of(json.dumps([project_id, inputs]).encode())
        return {"digest": digest, "project_id": project_id, "inputs": inputs}

    @classmethod
    def load(cls, digests: Iterable[str]) -> dict[str, Inputs]:
        return dict(cls.objects.filter(digest__among=set(digests)).values_list("pk", "inputs"))


class Subject(models.Model):
    """What is judged: a Request has it, and its Receipt keeps a copy."""

    title = models.TextField()
    criteria = JsonField()
    covers = JsonField(help_text="The digests of the Covers of all that its Key covers.")

    class Meta:
        abstract = True

    @cached_property
    def inputs(self) -> Inputs:
        return self.with_inputs([self])[0].inputs

    @classmethod
    def with_inputs(cls, subjects: Iterable[Self]) -> list[Self]:
        """Load the `inputs` of many in one query."""
        listed = list(subjects)
        covers = Cover.load(digest for subject in listed for digest in subject.covers)
        for subject in listed:
            subject.inputs = {
                name: each for digest in subject.covers for name, each in covers[digest].items()
            }
        return listed
