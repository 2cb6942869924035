"""Revoking Receipts."""

from django.db import transaction

from runs.auditlog.entries import Event, record
from runs.errors import Conflict, Refusal
from runs.models import KeyNews, Receipt, Revocation, Topic
from runs.projects.access import Actor
from runs.projects.models import Role


@transaction.atomic
def revoke_receipt(actor: Actor, receipt: Receipt, reason: str) -> None:
    actor.require(receipt.project, Role.MAINTAINER, "revoke a Receipt")
    if not reason.strip():
        raise Refusal("Say why the Receipt is revoked.")
    details = {"author": actor.user, "reason": reason.strip()}
    revocation, created = Revocation.objects.get_or_create(receipt=receipt, defaults=details)
    if not created:
        raise Conflict(f"{revocation.author} has already revoked it: {revocation.reason}")
    receipt.revocation = revocation
    revoked = {"receipt": receipt.pk, "verdict": receipt.verdict, "reason": revocation.reason}
    record(Event.RECEIPT_REVOKED, actor, receipt.project, receipt.eval, **revoked)
    KeyNews.post([(receipt.project_id, receipt.key, receipt.run_id, True)])
    Topic.touch([Topic.of_project(receipt.project_id)])
