"""A Request's page, its log or transcript, and revoking its Receipt."""

import shlex
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from django.contrib import messages
from django.core.paginator import Page, Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from runs.actions.receipts import revoke_receipt
from runs.downloads import transcript_file
from runs.lookups import Located, receipt_for, request_for
from runs.models import Execution, Receipt, Request
from runs.projects.access import Actor
from runs.projects.models import Role
from runs.reports.gate import gate_of
from runs.reports.money import spending_of
from runs.reports.receipts import execution_of, with_evidence
from runs.reports.requests import requests_of
from runs.reports.types import RequestReport, Spending
from runs.snapshots.store import Store
from runs.states import Kind
from runs.views.common import action, page, paginate
from runs.views.covered import CoveredFile, covered_files
from runs.views.standings import Standing, standings
from runs.views.transcripts import Conversation, attempt_of, conversation_of

LOG_TAIL_CHARACTERS = 64 * 1024
MOST_HISTORY = 10


class LogTail(NamedTuple):
    text: str
    is_whole: bool


class RequestPage:
    """What the page shows. Each part is read when the template asks, so live updates read less."""

    def __init__(self, request: HttpRequest, actor: Actor, located: Located) -> None:
        self.request, self.actor, self.located = request, actor, located
        self.run = located.run
        self.requests = requests_of(self.run)
        self.report = self.requests[located.position]
        self.artifact = self.report["eval"].partition("/")[0]
        self.store = Store(self.run.project_id)

    def render(self, template: str, status: int = 200, **more: object) -> HttpResponse:
        context = {"page": self, "project": self.run.project, "run": self.run, **more}
        return render(self.request, template, {"report": self.report, **context}, status=status)

    def standings_of(self, requests: list[RequestReport]) -> list[Standing]:
        return standings(requests, gate_of(self.run, requests))

    @cached_property
    def standing(self) -> Standing:
        return self.standings_of([self.report])[0]

    @cached_property
    def receipt(self) -> Receipt | None:
        source = self.report["receipt"]
        return with_evidence(Receipt.objects.all()).get(pk=source["id"]) if source else None

    @cached_property
    def subject(self) -> Request | Receipt | None:
        """What holds its criteria and inputs, and names the Run whose Snapshot has those files."""
        return self.located.row or self.receipt

    @cached_property
    def execution(self) -> Execution | None:
        return execution_of(*self.located)

    @cached_property
    def command_line(self) -> str:
        criteria = self.subject.criteria if self.subject else {}
        if "command" not in criteria:
            return ""
        variables = [f"{name}={shlex.quote(value)}" for name, value in criteria["env"].items()]
        return " ".join([*variables, shlex.join([criteria["command"], *criteria["args"]])])

    @cached_property
    def log(self) -> LogTail:
        text = self.execution.log() if self.execution else ""
        return LogTail(text[-LOG_TAIL_CHARACTERS:], len(text) <= LOG_TAIL_CHARACTERS)

    @cached_property
    def conversation(self) -> Conversation | None:
        asked = self.request.GET.get("attempt")
        return conversation_of(self.execution, asked) if self.execution else None

    @cached_property
    def spending(self) -> Spending:
        return spending_of(self.execution.calls.all() if self.execution else ())

    @cached_property
    def history(self) -> Page[Receipt] | None:
        """The Receipts of its Key, newest first."""
        if not self.report["key"]:
            return None
        receipts = self.run.project.receipts.filter(key=self.report["key"]).order_by("-pk")
        return Paginator(with_evidence(receipts), MOST_HISTORY).page(1)

    @cached_property
    def files(self) -> Page[CoveredFile]:
        return paginate(self.request, self.ordered_files(), "files")

    @cached_property
    def covered(self) -> list[CoveredFile]:
        return covered_files(self.store, self.subject.inputs if self.subject else {}, self.artifact)

    def ordered_files(self) -> Sequence[CoveredFile]:
        return self.covered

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


def machine_page(request: HttpRequest, actor: Actor, located: Located) -> HttpResponse:
    shown = RequestPage(request, actor, located)
    is_review = shown.report["kind"] == Kind.AGENT
    return shown.render("runs/review.html" if is_review else "runs/request.html")


@page
def show_request(request: HttpRequest, actor: Actor, request_id: str) -> HttpResponse:
    return machine_page(request, actor, request_for(actor, request_id))


@page
def show_log(request: HttpRequest, actor: Actor, request_id: str) -> HttpResponse:
    execution = execution_of(*request_for(actor, request_id))
    return HttpResponse(execution.log() if execution else "", "text/plain; charset=utf-8")


@page
def download_transcript(request: HttpRequest, actor: Actor, request_id: str) -> HttpResponse:
    if (execution := execution_of(*request_for(actor, request_id))) is None:
        return transcript_file(request_id, [])
    attempt = attempt_of(execution, request.GET.get("attempt"))
    return transcript_file(request_id, execution.transcript(attempt))


@action
def revoke(request: HttpRequest, actor: Actor, receipt_id: int) -> HttpResponse:
    receipt = receipt_for(actor, receipt_id)
    revoke_receipt(actor, receipt, request.POST.get("reason", "").replace("\0", ""))
    messages.success(request, "The Receipt is revoked.")
    return redirect(receipt)
