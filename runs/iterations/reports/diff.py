"""Two reports, or two variants of one, compared pair by pair."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple, NotRequired

from msgspec import Struct, field
from typing_extensions import TypedDict

from runs.artifacts.problems import quote, suggest
from runs.errors import Refusal
from runs.iterations.audit.types import Finding
from runs.iterations.reports.figures import Noise, PairNoise
from runs.iterations.reports.scoring import Count
from runs.iterations.reports.shifts import LivePair, SampleScore, noise_of

DIFF_TYPE = "merge_captain_iteration_diff"
Status = Literal["improved", "regressed", "unchanged", "missing"]


class Score(Struct, frozen=True, gc=False):
    """As much of a row as a diff needs. A large report is decoded straight into these."""

    scenario_id: str
    variant_id: str
    drift_score: Count
    passed: bool = field(default=False, name="pass")
    skipped: bool = False
    skip_reason: str | None = None
    error: str | None = None
    prompt_asset_revision: str | None = None
    oracle_error_findings: Count = 0
    oracle_warn_findings: Count = 0
    findings: Sequence[Finding] = ()
    samples: Sequence[SampleScore] = ()


class Side(NamedTuple):
    id: str
    path: str
    """Where it was read: a file, or the id of a stored Iteration."""
    scores: Iterable[Score]
    variant: str | None = None
    """If both sides name one, their cells are paired by scenario alone."""


class Entry(TypedDict):
    scenario_id: str
    variant_id: str
    baseline_drift_score: int | None
    candidate_drift_score: int | None
    delta: int | None
    status: Status
    baseline_pass: bool | None
    candidate_pass: bool | None
    baseline_prompt_asset_revision: str | None
    candidate_prompt_asset_revision: str | None
    reason: str | None
    """Why the pair is missing."""
    findings_came: Sequence[Finding]
    findings_went: Sequence[Finding]
    noise: NotRequired[PairNoise]
    """Of a pair of judged live cells."""


class Diff(TypedDict):
    _type: str
    version: int
    baseline_id: str
    candidate_id: str
    baseline_path: str
    candidate_path: str
    baseline_variant: str | None
    candidate_variant: str | None
    improved: int
    regressed: int
    unchanged: int
    missing: int
    lost: int
    """The missing pairs that the baseline judged, and the candidate skipped or broke."""
    entries: list[Entry]
    noise: NotRequired[Noise]
    """If any pair has its own."""


def diff(baseline: Side, candidate: Side) -> Diff:
    """Entries are in the order of their scenario and variant ids."""
    if (baseline.variant is None) != (candidate.variant is None):
        raise Refusal("To compare variants, name both the baseline's and the candidate's.")
    before, after = _by_pair(baseline, candidate.variant), _by_pair(candidate, candidate.variant)
    pairs = sorted(before | after)
    entries = [_entry(pair, before.get(pair), after.get(pair)) for pair in pairs]
    counts = Counter([entry["status"] for entry in entries])
    lost = sum(
        entry["baseline_drift_score"] is not None
        and (entry["scenario_id"], entry["variant_id"]) in after
        for entry in entries
        if entry["status"] == "missing"
    )
    found: Diff = {
        "_type": DIFF_TYPE,
        "version": 1,
        "baseline_id": baseline.id,
        "candidate_id": candidate.id,
        "baseline_path": baseline.path,
        "candidate_path": candidate.path,
        "baseline_variant": baseline.variant,
        "candidate_variant": candidate.variant,
        "improved": counts["improved"],
        "regressed": counts["regressed"],
        "unchanged": counts["unchanged"],
        "missing": counts["missing"],
        "lost": lost,
        "entries": entries,
    }
    live = [
        (entry, LivePair(pair[1], before[pair].samples, after[pair].samples))
        for entry, pair in zip(entries, pairs, strict=True)
        if entry["status"] != "missing" and before[pair].samples and after[pair].samples
    ]
    if live:
        found["noise"], of_pairs = noise_of([pair for _, pair in live])
        for (entry, _), noise in zip(live, of_pairs, strict=True):
            entry["noise"] = noise
    return found


def has_regressed(found: Diff) -> bool:
    """With repeats, live cells count only beyond noise. Any other regression counts."""
    if (noise := found.get("noise")) is None or not noise["repeated"]:
        return found["regressed"] > 0 or (noise is not None and noise["movement"] == "regressed")
    return noise["movement"] == "regressed" or any(
        entry["status"] == "regressed" and "noise" not in entry for entry in found["entries"]
    )


def _by_pair(side: Side, as_variant: str | None) -> dict[tuple[str, str], Score]:
    pairs: dict[tuple[str, str], Score] = {}
    others = set()
    for score in side.scores:
        if side.variant not in (None, score.variant_id):
            others.add(score.variant_id)
        elif (
            pairs.setdefault((score.scenario_id, as_variant or score.variant_id), score)
            is not score
        ):
            raise repeated_cell(side.path, score.scenario_id, score.variant_id)
    if side.variant is not None and not pairs:
        hint = suggest(side.variant, others)
        raise Refusal(f"{side.path} has no variant {quote(side.variant)}.{hint}")
    return pairs


def repeated_cell(name: str, scenario_id: str, variant_id: str) -> Refusal:
    return Refusal(
        f"{name} has two cells for the scenario {quote(scenario_id)} and the variant "
        f"{quote(variant_id)}. Give each scenario and variant an id of its own."
    )


def _entry(pair: tuple[str, str], before: Score | None, after: Score | None) -> Entry:
    why_before, why_after = _unjudged("baseline", before), _unjudged("candidate", after)
    old, new = None if why_before else before, None if why_after else after
    delta = reason = None
    came: Sequence[Finding] = []
    went: Sequence[Finding] = []
    if old and new:
        delta = new.drift_score - old.drift_score
        status: Status = "improved" if delta < 0 else "regressed" if delta else "unchanged"
        if old.findings != new.findings and _lists_findings(old) and _lists_findings(new):
            came, went = _beyond(new.findings, old.findings), _beyond(old.findings, new.findings)
    else:
        status, reason = "missing", "; ".join(filter(None, [why_before, why_after]))
    return {
        "scenario_id": pair[0],
        "variant_id": pair[1],
        "baseline_drift_score": old.drift_score if old else None,
        "candidate_drift_score": new.drift_score if new else None,
        "delta": delta,
        "status": status,
        "baseline_pass": old.passed if old else None,
        "candidate_pass": new.passed if new else None,
        "baseline_prompt_asset_revision": before.prompt_asset_revision if before else None,
        "candidate_prompt_asset_revision": after.prompt_asset_revision if after else None,
        "reason": reason,
        "findings_came": came,
        "findings_went": went,
    }


def _unjudged(side: str, score: Score | None) -> str | None:
    if score is None:
        return f"not in the {side}"
    if score.skipped:
        return f"skipped in the {side}" + (f": {score.skip_reason}" if score.skip_reason else "")
    return None if score.error is None else f"broken in the {side}: {score.error}"


def _lists_findings(score: Score) -> bool:
    """A report from harn only counts them."""
    return len(score.findings) >= score.oracle_error_findings + score.oracle_warn_findings


def _beyond(findings: Sequence[Finding], others: Sequence[Finding]) -> list[Finding]:
    """Those that `others` has no match for. One that only moved to another event has not come."""
    unmatched = Counter(map(_identity, others))
    beyond = []
    for finding in findings:
        identity = _identity(finding)
        unmatched[identity] -= 1
        if unmatched[identity] < 0:
            beyond.append(finding)
    return beyond


def _identity(finding: Finding) -> tuple[object, ...]:
    tools = tuple(finding.get("tools", ()))
    return finding["category"], finding["severity"], finding.get("state_step"), tools
