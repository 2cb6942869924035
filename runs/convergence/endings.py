"""How a Convergence's state is written down, while it runs and when it ends."""

from collections.abc import Iterator, Mapping
from typing import Any

from django.db import transaction
from django.utils import timezone

from runs.agents.conversation import Json
from runs.convergence.memory import Recollection
from runs.convergence.models import Answer, Convergence, ConvergenceQuerySet, Ruling, Status
from runs.convergence.places import Places
from runs.convergence.rules.findings import Finding, squeezed
from runs.convergence.rules.panel import Choice
from runs.convergence.rules.results import Fate, Outcome, Result
from runs.states import ErrorCode

CARRIED = "It survived an earlier Convergence, and what it points at has not changed."
_WORDS = "id", "kind", "severity", "title", "detail", "evidence", "data"


def columns_of(result: Result, places: Places, memory: Recollection) -> dict[str, Any]:
    state = result.as_json()
    for record, finding in zip(result.findings, state["findings"], strict=True):
        shown_in, place = places.locate(record.item, record.finding)
        note = record.note or (CARRIED if record.id in memory.carried else "")
        finding |= {"shown_in": shown_in.id, "place": place, "note": note}
    state["surviving_findings"] = [record.id for record in result.surviving_findings]
    if result.outcome is None:
        state["surviving_items"] = []  # They may be megabytes, and mean nothing yet.
    return {"state": state, "rounds": result.rounds, "survivors": len(result.surviving_findings)}


def ending_of(result: Result) -> dict[str, Any]:
    assert result.outcome
    return {
        "status": Status.JUDGED if result.judged else Status.ERROR,
        "outcome": result.outcome,
        "error_code": "" if result.judged else _error_code(result),
        "error": result.reason,
        "ended_at": timezone.now(),
    }


def _error_code(result: Result) -> str:
    if result.outcome is Outcome.UNDECIDED:
        return result.failures[-1].code
    budget = result.outcome is Outcome.BUDGET
    return ErrorCode.PROVIDER_BUDGET_EXCEEDED if budget else ErrorCode.CANCELLED


@transaction.atomic
def break_off(among: ConvergenceQuerySet, code: ErrorCode, why: str, **columns: Any) -> None:
    """End each of them, unjudged, with what it had found so far."""
    outcomes = {
        ErrorCode.CANCELLED: Outcome.CANCELLED,
        ErrorCode.PROVIDER_BUDGET_EXCEEDED: Outcome.BUDGET,
    }
    columns |= {"status": Status.ERROR, "outcome": outcomes.get(code, Outcome.UNDECIDED)}
    columns |= {"error_code": code, "error": why, "ended_at": timezone.now()}
    for convergence in among.open().light():
        convergence.change(among.open(), **columns)


def rulings_of(
    convergence: Convergence, result: Result, places: Places, answers: Mapping[str, Answer]
) -> Iterator[Ruling]:
    for record in result.findings:
        refuting = [each for each in record.votes if each.vote == Choice.REFUTE]
        if record.fate is not Fate.REFUTED:
            refuting = []
        read = (answers[each.call].files_read for each in refuting)
        yield Ruling(
            convergence=convergence,
            finding_id=record.id,
            finding=record.finding.as_json(),
            source=places.sources[record.item],
            subject=places.subject(record.item, record.finding),
            severity=record.finding.severity,
            fate=record.fate,
            reason=refuting[-1].reason if refuting else "",
            files_read={path: digest for files in read for path, digest in files.items()},
        )


def survivors_of(convergence: Convergence) -> list[Json]:
    """The gravest first."""
    findings = {finding["id"]: finding for finding in convergence.state.get("findings", ())}
    return [findings[each] for each in convergence.state.get("surviving_findings", ())]


def in_brief(finding: Json, convergence: Convergence) -> Json:
    """A survivor as a Receipt keeps it."""
    located = {"location": finding["place"], "convergence": convergence.pk}
    return {name: finding[name] for name in _WORDS} | located


def fixed_since(previous: Convergence, result: Result, places: Places) -> Iterator[Json]:
    """Its survivors whose content has changed, and that nobody still raises."""
    subjects = dict(previous.rulings.values_list("finding_id", "subject"))
    digests, present = {path: ref for path, (_, ref, _) in previous.items}, {*places.files.values()}
    refuted = Fate.REFUTED, Fate.REMEMBERED
    raised = {
        _gist(each.item, each.finding) for each in result.findings if each.fate not in refuted
    }
    for survivor in survivors_of(previous):
        item, finding = survivor["item"], Finding.from_json(survivor)
        if item in places.items:
            changed = places.subject(item, finding) != subjects[survivor["id"]]
        else:
            changed = digests[item] not in present  # To rename a file fixes nothing.
        if changed and _gist(item, finding) not in raised:
            yield in_brief(survivor, previous)


def _gist(item: str, finding: Finding) -> tuple[str, str]:
    """Looser than identity, which changes when an edit moves a problem to another line."""
    return item, squeezed(finding.title).casefold()
