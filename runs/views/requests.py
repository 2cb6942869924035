"""A Request's page, its log or transcript, and the ways past a RED or an ERROR."""

from functools import cached_property
from typing import NamedTuple

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from runs.actions import repeats, waivers
from runs.downloads import transcript_file
from runs.lookups import Located, request_for
from runs.models import Execution, Receipt, Request
from runs.projects.access import Actor
from runs.reports.gate import gate_of
from runs.reports.receipts import execution_of, with_evidence
from runs.reports.requests import requests_at
from runs.reports.traces import traced_of
from runs.reports.types import RequestReport, Traced
from runs.states import Kind, Verdict
from runs.views.common import action, page
from runs.views.standings import Standing, standings
from runs.views.subjects import SubjectPage
from runs.views.transcripts import Conversation, attempt_of, conversation_of

LOG_TAIL_CHARACTERS = 64 * 1024


class LogTail(NamedTuple):
    text: str
    is_whole: bool


class RequestPage(SubjectPage):
    def __init__(self, request: HttpRequest, actor: Actor, located: Located) -> None:
        self.located = located
        (self.report,) = requests_at(located.run, [located.position])
        super().__init__(request, actor, located.run, self.report["eval"], self.report["key"])

    def render(self, template: str, status: int = 200, **more: object) -> HttpResponse:
        shared = {"report": self.report, "void": self.standing.void}
        return super().render(template, status, **(shared | more))

    def standings_of(self, requests: list[RequestReport]) -> list[Standing]:
        return standings(requests, gate_of(self.run, requests))

    @cached_property
    def standing(self) -> Standing:
        return self.standings_of([self.report])[0]

    @cached_property
    def receipt(self) -> Receipt | None:  # type: ignore[override]
        source = self.report["receipt"]
        return with_evidence(Receipt.objects.all()).get(pk=source["id"]) if source else None

    @cached_property
    def subject(self) -> Request | Receipt | None:  # type: ignore[override]
        return self.located.row or self.receipt

    @cached_property
    def execution(self) -> Execution | None:  # type: ignore[override]
        waived = self.receipt and self.receipt.waiver
        return _attempted(self.located) if waived else execution_of(*self.located)

    @cached_property
    def log(self) -> LogTail:
        text = self.execution.log() if self.execution else ""
        return LogTail(text[-LOG_TAIL_CHARACTERS:], len(text) <= LOG_TAIL_CHARACTERS)

    @cached_property
    def conversation(self) -> Conversation | None:
        asked = self.request.GET.get("attempt")
        return conversation_of(self.execution, asked) if self.execution else None

    @cached_property
    def traced(self) -> Traced | None:
        return traced_of(*self.located)

    @cached_property
    def may_retry(self) -> bool:
        return self.standing.is_stuck and repeats.may_retry(self.actor, self.located)

    @cached_property
    def may_waive(self) -> bool:
        return self.standing.is_stuck and waivers.may_waive(self.actor, self.located)


def machine_page(request: HttpRequest, actor: Actor, located: Located) -> HttpResponse:
    shown = RequestPage(request, actor, located)
    is_review = shown.report["kind"] == Kind.AGENT
    return shown.render("runs/review.html" if is_review else "runs/request.html")


@page
def show_request(request: HttpRequest, actor: Actor, request_id: str) -> HttpResponse:
    return machine_page(request, actor, request_for(actor, request_id))


@page
def show_log(request: HttpRequest, actor: Actor, request_id: str) -> HttpResponse:
    execution = _attempted(request_for(actor, request_id))
    return HttpResponse(execution.log() if execution else "", "text/plain; charset=utf-8")


@page
def download_transcript(request: HttpRequest, actor: Actor, request_id: str) -> HttpResponse:
    if (execution := _attempted(request_for(actor, request_id))) is None:
        return transcript_file(request_id, [])
    attempt = attempt_of(execution, request.GET.get("attempt"))
    return transcript_file(request_id, execution.transcript(attempt))


@action
def retry(request: HttpRequest, actor: Actor, request_id: str) -> HttpResponse:
    return redirect(repeats.retry(actor, request_for(actor, request_id)))


@action
def waive(request: HttpRequest, actor: Actor, request_id: str) -> HttpResponse:
    reason = request.POST.get("reason", "").replace("\0", "")
    receipt = waivers.waive(actor, request_for(actor, request_id), reason)
    messages.success(request, f"{receipt.eval} is waived, for this content only.")
    return redirect("request", request_id)


def _attempted(located: Located) -> Execution | None:
    """A waiver has no log or transcript, so those of the failure that it let pass are shown."""
    execution = execution_of(*located)
    waiver = Receipt.objects.filter(execution=execution, waiver=True).first() if execution else None
    if not waiver:
        return execution
    tries = Execution.objects.filter(origin=waiver.request_id).exclude(receipt__waiver=True)
    if own := tries.order_by("started_at").last():
        return own
    reds = Receipt.objects.filter(project=waiver.project_id, key=waiver.key, verdict=Verdict.RED)
    joined = reds.filter(pk__lt=waiver.pk, trace=waiver.trace_id).order_by("pk").last()
    return joined.execution if joined else None
