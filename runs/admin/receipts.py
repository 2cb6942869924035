"""Receipts, and revoking them."""

from functools import partial
from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.admin.helpers import ACTION_CHECKBOX_NAME
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from runs.actions.receipts import revoke_receipt
from runs.admin.common import RecordAdmin
from runs.models import Receipt, Revocation
from runs.projects.models import Project

MOST_NAMED = 20
_MARKS = "flip", "waiver", "self_approved"


class GroundsForm(forms.Form):
    reason = forms.CharField(
        max_length=10_000, widget=forms.Textarea({"rows": 3, "cols": 80, "autofocus": True})
    )


@admin.register(Receipt)
class ReceiptAdmin(RecordAdmin[Receipt]):
    list_display = ["id", "eval", "project", "marked_verdict", "revoked", "author", "created_at"]
    list_display_links = ["id", "eval"]
    list_select_related = ["project", "author", "revocation"]
    list_filter = ["verdict", "kind", "flip", "waiver", "self_approved", "trusted", "project"]
    search_fields = ["eval__exact", "key__exact"]
    search_help_text = "An Eval's id, or a Key."
    readonly_fields = ["revoked"]
    actions = ["revoke"]

    def get_fields(self, request: HttpRequest, obj: Receipt | None = None) -> list[Any]:
        fields = [field for field in super().get_fields(request, obj) if field not in _MARKS]
        return ["marked_verdict" if field == "verdict" else field for field in fields]

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Receipt], search_term: str
    ) -> tuple[QuerySet[Receipt], bool]:
        """Naming the Projects lets the database use its indexes, which begin with one."""
        if not (sought := search_term.strip()):
            return queryset, False
        every = Receipt.objects.filter(
            project__in=list(Project.objects.values_list("pk", flat=True))
        )
        found = every.filter(eval=sought).values("pk").union(every.filter(key=sought).values("pk"))
        return queryset.filter(pk__in=found), False

    @admin.display(description="verdict")
    def marked_verdict(self, receipt: Receipt) -> str:
        """The admin's icon for "no flip" is a red cross, which would read as a RED."""
        marks = ", ".join(mark.replace("_", "-") for mark in _MARKS if getattr(receipt, mark))
        return f"{receipt.verdict} ({marks})" if marks else receipt.verdict

    @admin.display(description="revoked")
    def revoked(self, receipt: Receipt) -> str | None:
        revocation = getattr(receipt, "revocation", None)
        return f"{revocation.created_at:%Y-%m-%d}" if revocation else None

    def offers_actions(self, obj: Receipt) -> bool:
        return not self.revoked(obj)

    @admin.action(description="Revoke…")
    def revoke(self, request: HttpRequest, receipts: QuerySet[Receipt]) -> HttpResponse | None:
        form = GroundsForm(request.POST if "reason" in request.POST else None)
        if form.is_valid():
            revoke = partial(revoke_receipt, reason=form.cleaned_data["reason"])
            self.act_on_each(request, receipts, revoke, "Revoked")
            return None
        return self.page(
            request,
            "admin/revoke_receipts.html",
            title="Revoke Receipts",
            form=form,
            named=receipts[:MOST_NAMED],
            unnamed=max(receipts.count() - MOST_NAMED, 0),
            chosen=request.POST.getlist(ACTION_CHECKBOX_NAME),
        )


@admin.register(Revocation)
class RevocationAdmin(RecordAdmin[Revocation]):
    list_display = ["__str__", "author", "created_at"]
    list_select_related = ["author"]
