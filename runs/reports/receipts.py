"""Receipts, and single Requests with all that is known about them."""

from collections.abc import Iterable

from django.db.models import F, QuerySet

from runs.models import Call, Evidence, Execution, Receipt, Request, Revocation, Run, TracedInputs
from runs.models.covers import Inputs
from runs.models.signoffs import Signer, signers_of
from runs.reports.money import spending_of
from runs.reports.requests import request_url, requests_at
from runs.reports.traces import report_trace, traced_of
from runs.reports.types import (
    CoveredArtifact,
    EvidenceFile,
    ReceiptReport,
    RequestDetails,
    RevocationReport,
)
from runs.states import Kind, Verdict
from runs.traces import Trace


def with_evidence(receipts: QuerySet[Receipt]) -> QuerySet[Receipt]:
    related = "author", "execution", "run__snapshot", "revocation__author"
    return (
        receipts.select_related(*related).defer("run__reused").prefetch_related("execution__calls")
    )


def report_receipts(receipts: Iterable[Receipt]) -> list[ReceiptReport]:
    listed = Receipt.with_inputs(receipts)
    signers = signers_of(receipt.pk for receipt in listed if receipt.kind == Kind.HUMAN)
    traces = TracedInputs.load(receipt.trace_id for receipt in listed)
    return [_report(each, signers.get(each.pk, []), traces.get(each.trace_id)) for each in listed]


def report_receipt(receipt: Receipt) -> ReceiptReport:
    return report_receipts([receipt])[0]


def _report(receipt: Receipt, signers: list[Signer], trace: Trace | None) -> ReceiptReport:
    revocation = getattr(receipt, "revocation", None)
    return {
        "id": receipt.pk,
        "key": receipt.key or None,
        "eval": receipt.eval,
        "title": receipt.title,
        "kind": Kind(receipt.kind),
        "verdict": Verdict(receipt.verdict),
        "flip": receipt.flip,
        "trusted": receipt.trusted,
        "waiver": receipt.waiver,
        "self_approved": receipt.self_approved,
        "author": receipt.author.username,
        "created_at": receipt.created_at,
        "run": receipt.run_id,
        "request": receipt.request_id,
        "execution": receipt.execution_id,
        "snapshot": receipt.run.snapshot.digest,
        "exit_code": receipt.execution.exit_code,
        "duration_ms": receipt.execution.duration_ms,
        "criteria": receipt.criteria,
        "inputs": _covered(receipt.inputs),
        "traced": report_trace(trace, None, ()) if trace else None,
        "fields": receipt.fields,
        "comment": receipt.comment,
        "signers": signers,
        "comments": [comment for signer in signers for comment in signer["comments"]],
        "cost": spending_of(receipt.execution.calls.all()),
        "revocation": _report_revocation(revocation) if revocation else None,
        "url": request_url(receipt.request_id),
    }


def detail_request(run: Run, position: int, row: Request | None) -> RequestDetails:
    report = requests_at(run, [position])[0]
    source = report["receipt"]
    receipt = with_evidence(Receipt.objects.all()).get(pk=source["id"]) if source else None
    subject = row or receipt
    return {
        **report,
        "criteria": subject.criteria if subject else {},
        "inputs": _covered(subject.inputs) if subject else {},
        "cost": spending_of(Call.objects.filter(execution=report["execution"])),
        "traced": traced_of(run, position, row),
        "evidence": _evidence(report["execution"]),
        "result": report_receipt(receipt) if receipt else None,
    }


def execution_of(run: Run, position: int, row: Request | None) -> Execution | None:
    """The one whose log a Request shows. For a reused result, that is the one that produced it."""
    if row or not run.prepared:
        return row.execution if row else None
    return Execution.objects.get(receipt=run.reused[position])


def _evidence(execution: str | None) -> list[EvidenceFile]:
    if execution is None:
        return []
    files = Evidence.objects.filter(execution=execution, attempt=F("execution__attempt"))
    return [{"path": e.path, "digest": e.digest, "size": e.size} for e in files.order_by("path")]


def _report_revocation(revocation: Revocation) -> RevocationReport:
    author = revocation.author.username
    return {"author": author, "reason": revocation.reason, "created_at": revocation.created_at}


def _covered(inputs: Inputs) -> dict[str, CoveredArtifact]:
    return {
        name: {"kind": kind, "folder": folder, "fingerprint": fingerprint, "files": files}
        for name, (kind, folder, fingerprint, files) in inputs.items()
    }
