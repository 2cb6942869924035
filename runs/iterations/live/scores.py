"""From what a variant did to the body of its Answer, and from Answers to a judged sample."""

from typing_extensions import TypedDict

from runs.iterations.audit.driver import Driven, Price, drive
from runs.iterations.audit.types import Finding
from runs.iterations.cases.case import RUBRIC
from runs.iterations.cases.expectations import Checked, check, findings_of
from runs.iterations.cases.rubric import judged
from runs.iterations.live.play import Played
from runs.iterations.live.recall import Progress
from runs.iterations.live.take import Take
from runs.iterations.manifests.manifest import CASE
from runs.iterations.reports.samples import judged_sample
from runs.iterations.reports.scoring import Sample


class Spent(TypedDict):
    spent_usd: float
    spent_known: bool


class Measures(TypedDict):
    event_count: int
    model_calls: int
    tool_calls: int
    latency_ms: int
    cost_usd: float
    cost_known: bool


class Body(Spent):
    """All that scoring needs, so that reuse reads no transcript."""

    answer: str
    verdict: str | None
    stopped_by: str | None
    findings: list[Finding]
    measures: Measures


_BLANK = drive([], None)


def spent_on(take: Take) -> Spent:
    return {"spent_usd": take.spent_usd, "spent_known": take.spent_known}


def body_of(played: Played, take: Take, price: Price | None = None) -> Body:
    """A model's calls were counted as they were made. Of a command's, only its events tell."""
    driven = drive(played.events, played.golden, price=price)
    counted = take if take.seat else driven
    own_bill: Spent = {"spent_usd": driven.cost_usd, "spent_known": driven.cost_known}
    return {
        **(spent_on(take) if take.seat else own_bill),
        "answer": played.answer,
        "verdict": played.verdict,
        "stopped_by": take.stopped_by,
        "findings": [*driven.findings, *played.findings],
        "measures": {
            "event_count": driven.event_count,
            "model_calls": counted.model_calls,
            "tool_calls": counted.tool_calls,
            "latency_ms": take.latency_ms or counted.latency_ms,
            "cost_usd": counted.cost_usd,
            "cost_known": counted.cost_known,
        },
    }


def paid_by(iteration_id: str, progress: Progress) -> Spent:
    kept = filter(None, [progress.answer, *progress.judgements.values()])
    own = [each.body for each in kept if each.iteration_id == iteration_id]
    return {
        "spent_usd": sum((each["spent_usd"] for each in own), 0.0),
        "spent_known": all(each["spent_known"] for each in own),
    }


def score(iteration_id: str, progress: Progress) -> Sample:
    """Of a sample that is complete."""
    assert progress.answer
    body: Body = progress.answer.body
    scenario = progress.cell.scenario
    expected = scenario.review.expected_verdict if scenario.review else None
    results = [] if body["stopped_by"] else _results(progress, body["answer"])
    findings = [*body["findings"], *findings_of(results)]
    if expected and not body["stopped_by"] and body["verdict"] != expected:
        message = f"The verdict is {body['verdict']}, not {expected}."
        findings.append({"category": "wrong_verdict", "severity": "error", "message": message})
    return judged_sample(
        progress.repeat,
        progress.cell.variant,
        _driven(body["measures"], findings),
        answer=body["answer"],
        checked=scenario.kind != CASE or bool(scenario.case and scenario.case.expect),
        expectations=results,
        expected_verdict=expected,
        verdict=body["verdict"],
        stopped_by=body["stopped_by"],
        reused=progress.answer.iteration_id != iteration_id,
        **paid_by(iteration_id, progress),
    )


def _results(progress: Progress, answer: str) -> list[Checked]:
    case = progress.cell.scenario.case
    heard = {each.rubric: progress.judgements[each.key].body for each in progress.hearings}
    return [
        judged(each.value, heard[each.value]) if each.kind == RUBRIC else check(each, answer)
        for each in (case.expect if case else ())
    ]


def _driven(measures: Measures, findings: list[Finding]) -> Driven:
    errors = sum(each["severity"] == "error" for each in findings)
    warnings = len(findings) - errors
    return _BLANK._replace(
        **measures, findings=findings, errors=errors, warnings=warnings, passed=not errors
    )
