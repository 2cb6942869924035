"""What the pages of a Request and of a Receipt both show: what is judged, and what that left."""

import shlex
from functools import cached_property
from typing import get_args

from django.core.paginator import Page, Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from runs.artifacts.model import ArtifactKind
from runs.models import Evidence, Execution, Receipt, Request, Run
from runs.models.signoffs import Signer, signers_of
from runs.projects.access import Actor
from runs.projects.models import Role
from runs.reports.money import spending_of
from runs.reports.types import Spending
from runs.snapshots.store import Store
from runs.states import Kind
from runs.views.common import paginate
from runs.views.covered import CoveredFile, covered_files
from runs.views.standings import artifact_of

MOST_HISTORY = 10


class SubjectPage:
    """Each part is read when the template asks, so live updates read less."""

    subject: Request | Receipt | None
    """What holds the criteria and inputs, and names the Run whose Snapshot has those files."""
    receipt: Receipt | None
    execution: Execution | None

    def __init__(self, request: HttpRequest, actor: Actor, run: Run, eval_id: str, key: str | None):
        self.request, self.actor, self.run, self.key = request, actor, run, key
        self.artifact = artifact_of(eval_id)
        self.store = Store(run.project_id)

    def render(self, template: str, status: int = 200, **more: object) -> HttpResponse:
        context = {"page": self, "project": self.run.project, "run": self.run, **more}
        return render(self.request, template, context, status=status)

    @cached_property
    def command_line(self) -> str:
        criteria = self.subject.criteria if self.subject else {}
        if "command" not in criteria:
            return ""
        variables = [f"{name}={shlex.quote(value)}" for name, value in criteria["env"].items()]
        return " ".join([*variables, shlex.join([criteria["command"], *criteria["args"]])])

    @cached_property
    def spending(self) -> Spending:
        return spending_of(self.execution.calls.all() if self.execution else ())

    @cached_property
    def evidence(self) -> Page[Evidence]:
        return paginate(self.request, Evidence.objects.of(self.execution), "evidence")

    @cached_property
    def signers(self) -> list[Signer]:
        if not self.receipt or self.receipt.kind != Kind.HUMAN:
            return []
        return signers_of([self.receipt.pk]).get(self.receipt.pk, [])

    @cached_property
    def history(self) -> Page[Receipt] | None:
        """The Receipts of its Key, newest first."""
        if not self.key:
            return None
        receipts = self.run.project.receipts.filter(key=self.key).order_by("-pk")
        return Paginator(receipts.select_related("author", "revocation"), MOST_HISTORY).page(1)

    @cached_property
    def files(self) -> Page[CoveredFile]:
        return paginate(self.request, self.covered, "files")

    @cached_property
    def covered(self) -> list[CoveredFile]:
        return covered_files(self.store, self.subject.inputs if self.subject else {}, self.artifact)

    @cached_property
    def declared(self) -> set[str]:
        """The Artifacts among its inputs, which have pages, as paths and setups do not."""
        inputs = self.subject.inputs if self.subject else {}
        return {name for name, (kind, *_) in inputs.items() if kind in get_args(ArtifactKind)}

    @cached_property
    def fileless(self) -> list[tuple[str, str, str | None]]:
        """The name, folder and fingerprint of each covered Artifact that lists no files."""
        inputs = self.subject.inputs if self.subject else {}
        return [
            (name, folder, fingerprint)
            for name, (_, folder, fingerprint, files) in inputs.items()
            if not files
        ]

    @cached_property
    def is_maintainer(self) -> bool:
        return self.actor.has_role(self.run.project, Role.MAINTAINER)
