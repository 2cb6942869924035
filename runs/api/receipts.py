from django.http import HttpResponse
from ninja import Field, Query, Router, Schema

from runs.actions.receipts import revoke_receipt
from runs.api.common import Call, Page, Paging, Text, answer, page_of
from runs.lookups import receipt_for
from runs.projects.access import project_for
from runs.reports.receipts import report_receipt, report_receipts, with_evidence
from runs.reports.types import ReceiptReport

router = Router(tags=["Receipts"])


class Grounds(Schema):
    reason: Text = Field(max_length=10_000)


@router.get("/projects/{project}/receipts", response=Page[ReceiptReport])
def list_receipts(
    request: Call,
    project: str,
    paging: Query[Paging],
    key: str | None = None,
    eval: str | None = None,
) -> HttpResponse:
    """Newest first, revoked ones included."""
    receipts = project_for(request.auth, project).receipts.order_by("-pk")
    receipts = receipts.filter(key=key) if key else receipts
    receipts = receipts.filter(eval=eval) if eval else receipts
    return page_of(with_evidence(receipts), paging, report_receipts)


@router.get("/receipts/{id}", response=ReceiptReport)
def show_receipt(request: Call, id: int) -> HttpResponse:
    return answer(report_receipt(receipt_for(request.auth, id)))


@router.post("/receipts/{id}/revoke", response=ReceiptReport)
def revoke(request: Call, id: int, body: Grounds) -> HttpResponse:
    """For maintainers. Its Key is then unjudged: no older Receipt takes its place."""
    receipt = receipt_for(request.auth, id)
    revoke_receipt(request.auth, receipt, body.reason)
    return answer(report_receipt(receipt))
