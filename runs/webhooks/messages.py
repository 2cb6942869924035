"""What each event says. A message is small: the API has the rest."""

from collections.abc import Sequence
from datetime import datetime
from hashlib import sha256
from typing import Any, NamedTuple

from django.conf import settings
from pydantic_core import to_json

from runs.artifacts.model import HumanProfile, family_of
from runs.iterations.models import Iteration
from runs.models import Receipt, Request, Run
from runs.models.signoffs import signers_of
from runs.reports.requests import request_url
from runs.reports.runs import summarize_run
from runs.reports.types import Gate
from runs.states import RunStatus, Verdict
from runs.webhooks.models import PING, Delivery, Event, Webhook

MOST_LISTED = 20
LONGEST_TEXT = 1000


class Message(NamedTuple):
    event: str
    subject: str
    at: datetime
    data: dict[str, Any]

    def delivery(self, webhook: Webhook, at: datetime, occasion: str = "") -> Delivery:
        data = {"project": webhook.project.name, **self.data}
        return Delivery(
            webhook=webhook,
            event=self.event,
            subject=self.subject,
            occasion=occasion,
            body=to_json({"type": self.event, "timestamp": self.at, "data": data}).decode(),
            created_at=at,
            due_at=at,
        )


def occasion_of(event: Event, *names: object) -> str:
    return sha256(to_json([event, *names])).hexdigest()


def ping(webhook: Webhook, at: datetime) -> Message:
    return Message(PING, "", at, {"events": webhook.events})


def run_ended(run: Run) -> Message:
    return Message(Event.RUN_ENDED, run.pk, run.ended_at or run.created_at, _of_run(run))


def gate_changed(run: Run, gate: Gate, before: RunStatus | None, at: datetime) -> Message:
    shortened = {
        **gate,
        "blocking": [_with_short_reason(**each) for each in gate["blocking"][:MOST_LISTED]],
        "blocking_count": len(gate["blocking"]),
        "waived": [_with_short_reason(**each) for each in gate["waived"][:MOST_LISTED]],
        "waived_count": len(gate["waived"]),
    }
    data = {**_of_run(run), "gate": shortened, "previous_status": before}
    return Message(Event.GATE_CHANGED, run.pk, at, data)


def signoff_requested(run: Run, request: Request, at: datetime) -> Message:
    policy = HumanProfile.of(request.criteria)
    asked = {**_of_review(request), "reviewers": policy.reviewers, "approvals": policy.approvals}
    return Message(Event.SIGNOFF_REQUESTED, run.pk, at, {**_of_run(run), "signoff": asked})


def signoff_decided(run: Run, receipts: Sequence[Receipt]) -> Message:
    """Only of Receipts, so an answer that waits for its quorum stays blind."""
    listed = sorted(receipts, key=lambda each: each.verdict != Verdict.RED)[:MOST_LISTED]
    signers = signers_of(each.pk for each in listed)
    told = [
        {
            "id": each.pk,
            "eval": each.eval,
            "verdict": each.verdict,
            "self_approved": each.self_approved,
            "signers": [
                {"author": s["author"], "verdict": s["verdict"], "comment": _short(s["comment"])}
                for s in signers.get(each.pk, ())
            ],
        }
        for each in listed
    ]
    decided = {**_of_review(listed[0].request), "receipts": told, "receipt_count": len(receipts)}
    data = {**_of_run(run), "signoff": decided}
    return Message(Event.SIGNOFF_DECIDED, run.pk, listed[0].created_at, data)


def iteration_ended(iteration: Iteration) -> Message:
    ended = {
        "iteration": iteration.pk,
        "title": _short(iteration.title),
        "status": iteration.status,
        "error": _short(iteration.error) or None,
        "headline": _short(iteration.headline) or None,
        "url": settings.PUBLIC_URL + iteration.get_absolute_url(),
        "submitter": iteration.submitter.username,
        "live": iteration.live,
        "total": iteration.total,
    }
    at = iteration.ended_at or iteration.created_at
    return Message(Event.ITERATION_ENDED, iteration.pk, at, {"iteration": ended})


def _of_run(run: Run) -> dict[str, Any]:
    return {"run": {**summarize_run(run), "error": _short(run.failure) or None}}


def _of_review(request: Request) -> dict[str, Any]:
    return {
        "eval": family_of(request.eval),
        "title": _short(request.title),
        "request": request.pk,
        "url": request_url(request.pk),
    }


def _with_short_reason(reason: str, **rest: object) -> dict[str, object]:
    return {**rest, "reason": _short(reason)}


def _short(text: str) -> str:
    return text if len(text) <= LONGEST_TEXT else f"{text[: LONGEST_TEXT - 1]}…"
