"""The page of a converge Eval's Request."""

from functools import cached_property

from django.http import HttpRequest, HttpResponse

from runs.convergence.lookups import RELATIONS
from runs.convergence.models import Convergence
from runs.convergence.reports import report_of
from runs.convergence.types import ConvergenceReport
from runs.convergence.views.funnel import Funnel, funnel_of
from runs.lookups import Located
from runs.projects.access import Actor
from runs.views.requests import RequestPage


class PanelPage(RequestPage):
    @cached_property
    def convergence(self) -> ConvergenceReport | None:
        """None until the panel sits, and if it never could."""
        if self.execution is None:
            return None
        found = Convergence.objects.filter(execution=self.execution).select_related(*RELATIONS)
        return next(map(report_of, found.defer("items")), None)

    @property
    def funnel(self) -> Funnel | None:
        return funnel_of(self.convergence) if self.convergence else None

    @property
    def survivors(self) -> list[dict[str, object]]:
        """As a Receipt keeps them, but with any dismissal since."""
        if not (report := self.convergence):
            return []
        return [
            {**each, "location": each["place"], "convergence": report["convergence"]}
            for each in report["surviving_findings"]
        ]


def panel_page(request: HttpRequest, actor: Actor, located: Located) -> HttpResponse:
    return PanelPage(request, actor, located).render("convergence/request.html")
