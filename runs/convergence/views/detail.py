"""A Convergence's live page."""

from collections import Counter
from functools import cached_property
from math import ceil

from django.core.paginator import Page, Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.defaultfilters import pluralize

from runs.agents.tools.text import lines_of
from runs.convergence.actions import may_cancel, may_dismiss
from runs.convergence.lookups import convergence_for
from runs.convergence.models import Convergence, Status
from runs.convergence.reports import report_of
from runs.convergence.rules.findings import Severity
from runs.convergence.rules.results import Fate
from runs.convergence.rules.settings import read_settings
from runs.convergence.sources import items_in
from runs.convergence.types import FindingReport
from runs.convergence.views.cards import FATES, Card, fate_now, urgency
from runs.convergence.views.funnel import funnel_of
from runs.projects.access import Actor
from runs.views.common import page

CARDS_A_PAGE = 25


class ConvergencePage:
    def __init__(self, request: HttpRequest, actor: Actor, convergence: Convergence) -> None:
        self.query, self.actor, self.convergence = request.GET, actor, convergence
        self.report = report_of(convergence)
        self.settings = read_settings(self.report["settings"])
        self.funnel = funnel_of(self.report)
        self.fate = next((each for each in FATES if each == self.query.get("fate")), None)
        self.sought = self.query.get("q", "").strip()

    @property
    def headline(self) -> str:
        if self.convergence.is_open:
            return str(self.report["status"])
        if self.report["status"] != Status.JUDGED:
            return "Not judged"
        if survivors := len(self.report["surviving_findings"]):
            return f"{survivors:,} Finding{pluralize(survivors)} survived"
        return "No Finding survived"

    @property
    def tone(self) -> str:
        """The state whose colour and shape the headline takes."""
        if self.report["status"] != Status.JUDGED:
            return str(self.report["status"])
        red_at = Severity(self.report["red_at"] or Severity.INFO)
        severities = (Severity(each["severity"]) for each in self.report["surviving_findings"])
        return "RED" if any(each.reaches(red_at) for each in severities) else "GREEN"

    @property
    def quota(self) -> int:
        return ceil(self.settings.vote_threshold * self.settings.adversaries_per_finding)

    @cached_property
    def dismissed_since(self) -> int:
        return sum(bool(each["dismissal"]) for each in self.report["surviving_findings"])

    @property
    def counts(self) -> list[tuple[Fate, int]]:
        counts = Counter(map(fate_now, self.report["findings"]))
        return [(each, counts[each]) for each in FATES if counts[each] or each == self.fate]

    @cached_property
    def findings(self) -> Page[FindingReport]:
        """The page that was asked for, or else the one that has the Finding that a link names."""
        shown = sorted(filter(self._matches, self.report["findings"]), key=urgency)
        linked = self.query.get("finding")
        position = next((at for at, each in enumerate(shown) if each["id"] == linked), 0)
        number = self.query.get("page") or position // CARDS_A_PAGE + 1
        return Paginator(shown, CARDS_A_PAGE).get_page(number)

    @property
    def cards(self) -> list[Card]:
        items = items_in(self.convergence, {each["shown_in"] for each in self.findings})
        sources = {item.id: lines_of(item.text) for item in items}
        return [Card.of(each, sources[each["shown_in"]]) for each in self.findings]

    @property
    def may_cancel(self) -> bool:
        return self.convergence.is_open and may_cancel(self.actor, self.convergence)

    @cached_property
    def may_dismiss(self) -> bool:
        return may_dismiss(self.actor, self.convergence)

    def _matches(self, finding: FindingReport) -> bool:
        words = finding["title"], finding["detail"], finding["kind"], finding["place"]["file"]
        is_sought = self.sought.casefold() in " ".join([*words, finding["severity"]]).casefold()
        return is_sought and self.fate in (None, fate_now(finding))


@page
def show_convergence(request: HttpRequest, actor: Actor, convergence_id: str) -> HttpResponse:
    convergence = convergence_for(actor, convergence_id)
    shown = ConvergencePage(request, actor, convergence)
    context = {"page": shown, "report": shown.report, "project": convergence.project}
    return render(request, "convergence/convergence.html", context)
