"""What a producer reports, and when two Findings are one."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from hashlib import sha256
from typing import Any, NamedTuple, Self


class Severity(StrEnum):
    INFO = "info"
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"
    CRITICAL = "critical"

    @property
    def rank(self) -> int:
        """Compare these. As strings, "high" is less than "low"."""
        return list(Severity).index(self)

    def reaches(self, other: "Severity") -> bool:
        return self.rank >= other.rank


class Location(NamedTuple):
    file: str
    line: int | None = None

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


@dataclass(frozen=True)
class Finding:
    kind: str
    severity: Severity
    title: str
    detail: str = ""
    location: Location | None = None
    evidence: tuple[str, ...] = ()
    """Quotations from the source."""
    data: Any = None
    refines: str | None = None
    """The id of the survivor that its producer wants it to replace."""

    def as_json(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "severity": self.severity.value,
            "title": self.title,
            "detail": self.detail,
            "location": self.location._asdict() if self.location else None,
            "evidence": list(self.evidence),
            "data": self.data,
        } | ({"refines": self.refines} if self.refines else {})

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        """Of what `as_json` wrote. Further members are passed over."""
        return cls(
            kind=stored["kind"],
            severity=Severity(stored["severity"]),
            title=stored["title"],
            detail=stored["detail"],
            location=Location(**stored["location"]) if stored["location"] else None,
            evidence=tuple(stored["evidence"]),
            data=stored["data"],
            refines=stored.get("refines"),
        )


def identity(item_id: str, finding: Finding) -> str:
    """The same for the same words about the same place, whoever says them and when.

    It errs toward keeping Findings apart: that costs votes, and a wrong merge loses a problem.
    """
    words = [_folded(text) for text in (finding.kind, finding.title, finding.detail)]
    # Without a line, only the quotations tell one place from another.
    quotations = [] if finding.location and finding.location.line else _quotations(finding)
    return digest(item_id, words, finding.location, quotations, finding.data or None)


def allegation(item_id: str, finding: Finding) -> str:
    """What a vote is about. A refutation says nothing of another severity or other evidence."""
    return digest(identity(item_id, finding), finding.severity, _quotations(finding))


def can_refine(refined: Finding, original: Finding) -> bool:
    """It must keep the original's kind and place, and may not be milder.

    A producer's word is not enough: to dismiss a refinement also dismisses what it replaced.
    """
    (file, line), (new_file, new_line) = (
        each.location or (None, None) for each in (original, refined)
    )
    same_spot = line == new_line if line else {*_quotations(original)} <= {*_quotations(refined)}
    return (
        _folded(refined.kind) == _folded(original.kind)
        and file in (None, new_file)
        and same_spot
        and refined.severity.reaches(original.severity)
    )


def merged(duplicates: Sequence[Finding]) -> Finding:
    """One Finding for several of one identity: the gravest, with the evidence of them all."""
    gravest = max(duplicates, key=lambda finding: finding.severity.rank)
    evidence = dict.fromkeys(text for finding in duplicates for text in finding.evidence)
    return replace(gravest, evidence=tuple(evidence), refines=None)


def digest(*parts: object) -> str:
    return sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:20]


def squeezed(text: str) -> str:
    return " ".join(text.split())


def _folded(text: str) -> str:
    return squeezed(text).casefold().removesuffix(".")


def _quotations(finding: Finding) -> list[str]:
    return sorted(set(map(squeezed, finding.evidence)))
