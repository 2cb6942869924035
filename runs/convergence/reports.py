"""Convergences as the API, the CLI and pages show them."""

import posixpath
from collections.abc import Iterator
from typing import Any, cast

from django.conf import settings
from django.db.models import Q

from runs.agents.conversation import Json
from runs.convergence.endings import in_brief, survivors_of
from runs.convergence.memory import Dismissals
from runs.convergence.models import Convergence, Status
from runs.convergence.rules.findings import Severity
from runs.convergence.rules.results import Fate, Outcome, Result
from runs.convergence.rules.sarif import sarif_of
from runs.convergence.types import (
    ConvergenceReport,
    ConvergenceSummary,
    DismissalReport,
    FindingReport,
    Survivor,
)
from runs.models import Run
from runs.models.covers import Inputs
from runs.reports.money import spent_by
from runs.states import Kind


def summary_of(convergence: Convergence) -> ConvergenceSummary:
    """Reads no large column. Select `lookups.RELATIONS` with it."""
    origin = convergence.execution.origin if convergence.execution else None
    return {
        "convergence": convergence.pk,
        "project": convergence.project.name,
        "status": Status(convergence.status),
        "outcome": Outcome(convergence.outcome) if convergence.outcome else None,
        "error_code": convergence.error_code or None,
        "reason": convergence.error,
        "submitter": convergence.submitter.username,
        "eval": convergence.eval or None,
        "run": origin.run_id if origin else None,
        "request": origin.pk if origin else None,
        "red_at": Severity(convergence.red_at) if convergence.red_at else None,
        "item_count": convergence.item_count,
        "rounds": convergence.rounds,
        "survivors": convergence.survivors,
        "revision": convergence.revision,
        "created_at": convergence.created_at,
        "ended_at": convergence.ended_at,
        "url": settings.PUBLIC_URL + convergence.get_absolute_url(),
    }


def report_of(convergence: Convergence) -> ConvergenceReport:
    state = Result().as_json() | convergence.state
    numbers = dict(convergence.answers.values_list("ask", "number"))
    dismissals = dict(_dismissals_in(convergence))

    def numbered(calls: list[Json]) -> list[Any]:
        return [each | {"number": numbers.get(each["call"])} for each in calls]

    def described(finding: Json) -> FindingReport:
        broken_off = finding["fate"] == Fate.PENDING and not convergence.is_open
        details = {
            "fate": Fate.UNDECIDED if broken_off else finding["fate"],
            "producers": numbered(finding["producers"]),
            "votes": numbered(finding["votes"]),
            "dismissal": dismissals.get(finding["id"]),
        }
        return cast(FindingReport, finding | details)

    findings = {each["id"]: described(each) for each in state["findings"]}
    return {
        **summary_of(convergence),
        "settings": convergence.settings,
        "converged": state["converged"],
        "surviving_findings": [findings[each] for each in state["surviving_findings"]],
        "findings": list(findings.values()),
        "fixed": convergence.fixed,
        "not_examined": convergence.not_examined,
        "surviving_items": state["surviving_items"],
        "round_stats": state["round_stats"],
        "failures": numbered(state["failures"]),
        "calls": len(numbers),
        "cost": spent_by(convergence.pk),
    }


def sarif_for(convergence: Convergence) -> Json:
    survivors = [
        each | {"item": each["shown_in"], "location": each["place"]}
        for each in survivors_of(convergence)
    ]
    names = {each["item"]: each["location"]["file"] for each in survivors}
    paths = {item: name for item, name in names.items() if name != f"item {item}"}
    ending = {"outcome": convergence.outcome or None, "reason": convergence.error}
    return sarif_of(ending | {"surviving_findings": survivors}, paths)


def survivors_for(run: Run, inputs: Inputs) -> list[Survivor]:
    """Of all the Run's converge Evals, less those dismissed since, with the gravest first.

    `inputs` are a Request's. They tell where an Artifact is now, if its verdict was reused.
    """
    survivors = []
    for convergence in _judged_in(run):
        dismissed = dict(_dismissals_in(convergence))
        artifact = inputs.get(convergence.eval.partition("/")[0])
        for finding in survivors_of(convergence):
            if finding["id"] not in dismissed:
                folder = artifact[1] if artifact else convergence.folder
                path = posixpath.normpath(posixpath.join(folder, finding["shown_in"]))
                moved = finding | {"place": finding["place"] | {"file": path}}
                survivors.append(cast(Survivor, in_brief(moved, convergence)))
    return sorted(survivors, key=lambda each: -Severity(each["severity"]).rank)


def _judged_in(run: Run) -> Iterator[Convergence]:
    panels = [at for at, (*_, kind) in enumerate(run.agenda.evals) if kind == Kind.CONVERGE]
    judged = Convergence.objects.filter(status=Status.JUDGED).defer("items")
    if panels and run.prepared:
        own = run.requests.filter(position__among=panels).values("execution")
        reused = [receipt for at in panels if (receipt := run.reused[at])]
        yield from judged.filter(Q(execution__in=own) | Q(execution__receipt__id__among=reused))


def _dismissals_in(convergence: Convergence) -> Iterator[tuple[str, DismissalReport]]:
    """By the Finding's id."""
    if (dismissals := Dismissals(convergence)).all:
        rulings = convergence.rulings.values_list("finding_id", "subject", "severity")
        for finding_id, subject, severity in rulings:
            for each in dismissals.covering(subject, severity)[:1]:
                who, why = each.author.username, each.reason
                yield finding_id, {"author": who, "reason": why, "created_at": each.created_at}
