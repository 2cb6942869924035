"""A Receipt's page, revoking it, and lists of Receipts."""

from functools import cached_property

from django.contrib import messages
from django.core.paginator import Page
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from runs.actions.receipts import revoke_receipt
from runs.lookups import receipt_for, run_for
from runs.models import Receipt
from runs.models.receipts import Stub
from runs.models.runs import place_of
from runs.projects.access import Actor
from runs.reports.reuses import Reuses, ReusingRequest, reuses_of
from runs.reports.traces import traced_of_receipt
from runs.reports.types import Traced
from runs.reuse import Need, Reuse
from runs.views.common import action, page, paginate
from runs.views.subjects import SubjectPage


class ReceiptPage(SubjectPage):
    receipt: Receipt

    def __init__(self, request: HttpRequest, actor: Actor, receipt: Receipt) -> None:
        receipt.run = run_for(actor, receipt.run_id)
        super().__init__(request, actor, receipt.run, receipt.eval, receipt.key)
        self.subject = self.receipt = receipt
        self.execution = receipt.execution

    @cached_property
    def newest(self) -> Stub | None:
        """The one that applies to its own Run now."""
        home = self.run.agenda.home(place_of(self.receipt.request_id)[1])
        return Reuse.of(self.run).newest([Need(self.receipt.key or None, home, self.receipt.pk)])[0]

    @property
    def void(self) -> bool:
        newest = self.newest
        if not newest or newest.revocation or hasattr(self.receipt, "revocation"):
            return True
        return newest.verdict != self.receipt.verdict

    @cached_property
    def traced(self) -> Traced | None:
        return traced_of_receipt(self.receipt)

    @cached_property
    def reuses(self) -> Reuses:
        offset = self.request.GET.get("runs", "")
        return reuses_of(
            self.receipt, int(offset) if offset.isdecimal() and len(offset) < 10 else 0
        )

    @cached_property
    def reusing(self) -> Page[ReusingRequest]:
        return paginate(self.request, self.reuses["items"], "reuses")


@page
def show_receipt(request: HttpRequest, actor: Actor, receipt_id: int) -> HttpResponse:
    shown = ReceiptPage(request, actor, receipt_for(actor, receipt_id))
    return shown.render("runs/receipt.html", receipt=shown.receipt, void=shown.void)


@action
def revoke(request: HttpRequest, actor: Actor, receipt_id: int) -> HttpResponse:
    receipt = receipt_for(actor, receipt_id)
    revoke_receipt(actor, receipt, request.POST.get("reason", "").replace("\0", ""))
    messages.success(request, "The Receipt is revoked.")
    return redirect(receipt)


def paginate_receipts(
    request: HttpRequest, receipts: QuerySet[Receipt], parameter: str = "page"
) -> Page[Receipt]:
    """Newest first. Indexes alone find the page, so only its own rows are read and joined."""
    shown = paginate(request, receipts.order_by("-pk").only("project"), parameter)
    rows = Receipt.objects.filter(pk__in=[each.pk for each in shown]).order_by("-pk")
    joined = rows.select_related("author", "revocation__author")
    shown.object_list = list(joined.defer("criteria", "covers", "fields"))
    return shown
