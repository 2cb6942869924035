"""Which of a Project's past sign-offs a model can be held to, and why the others are left out."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from runs.artifacts.model import PROTECTED_CRITERIA, family_of
from runs.errors import Refusal
from runs.iterations.live.evals import material_of
from runs.projects.models import Project
from runs.snapshots.models import Snapshot
from runs.states import Kind, Verdict


class LeftOut(StrEnum):
    WAIVER = "waiver"
    REVOKED = "revoked"
    REPLACED = "replaced"
    CRITERIA = "protected_criteria"
    UNPLAYABLE = "unplayable"
    PAST_LIMIT = "past_limit"


_WORDS = {
    LeftOut.WAIVER: "waived",
    LeftOut.REVOKED: "revoked",
    LeftOut.REPLACED: "signed again later",
    LeftOut.CRITERIA: "on the protected criteria",
    LeftOut.UNPLAYABLE: "that a model cannot be given",
    LeftOut.PAST_LIMIT: "past the limit",
}
_COLUMNS = "pk", "eval", "verdict", "created_at", "run__snapshot", "run__snapshot__digest"


class SignOff(NamedTuple):
    """Not who signed it or what they wrote: neither a model nor a shared report may see that."""

    receipt: int
    eval: str
    verdict: str
    created_at: datetime
    snapshot_id: int
    snapshot: str


class Past(NamedTuple):
    signoffs: list[SignOff]
    """Newest first."""
    left_out: Counter[LeftOut]
    obstacle: str = ""
    """Why the newest of the unplayable ones is."""

    @property
    def failed(self) -> int:
        return sum(each.verdict == Verdict.RED for each in self.signoffs)

    def in_words(self) -> str:
        count, failed = len(self.signoffs), self.failed
        noun = "sign-off" if count == 1 else "sign-offs"
        used = f"{count:,} {noun}: people passed {count - failed:,} and failed {failed:,}."
        sentences = [used if count else "There is no sign-off to calibrate on."]
        if count and not failed:
            sentences.append("So this cannot show whether a model passes what people would fail.")
        if parts := [f"{n:,} {_WORDS[why]}" for why in LeftOut if (n := self.left_out[why])]:
            sentences.append(f"Left out: {', '.join(parts)}.")
        return " ".join(filter(None, [*sentences, self.obstacle]))


def standing_signoffs(project: Project, selector: str) -> Past:
    """`selector` is an Artifact, an Eval or, for the whole Project, empty."""
    past, seen = Past([], Counter()), set[object]()
    for signoff, key, waiver, revoked in _receipts(project, selector):
        content = key or (signoff.eval, signoff.snapshot)
        if waiver:  # It is no opinion on the content, so it replaces none.
            past.left_out[LeftOut.WAIVER] += 1
            continue
        if revoked:
            past.left_out[LeftOut.REVOKED] += 1
        elif content in seen:  # A revocation revives no older Receipt.
            past.left_out[LeftOut.REPLACED] += 1
        elif signoff.eval == PROTECTED_CRITERIA:
            past.left_out[LeftOut.CRITERIA] += 1
        else:
            past.signoffs.append(signoff)
        seen.add(content)
    return past


def playable(past: Past, limit: int) -> Past:
    """Of the newest `limit`, so that one Snapshot that cannot be planned refuses no others."""
    newest, kept, obstacle = past.signoffs[:limit], [], ""
    snapshots = Snapshot.objects.in_bulk({each.snapshot_id for each in newest})
    for each in newest:
        try:
            material_of(snapshots[each.snapshot_id], each.eval)
        except Refusal as refusal:
            obstacle = obstacle or f"For {each.eval}: {refusal.detail.splitlines()[0]}"
        else:
            kept.append(each)
    more = {
        LeftOut.UNPLAYABLE: len(newest) - len(kept),
        LeftOut.PAST_LIMIT: len(past.signoffs) - len(newest),
    }
    return Past(kept, past.left_out + Counter(more), obstacle)


def _receipts(project: Project, selector: str) -> Iterator[tuple[SignOff, str, bool, bool]]:
    found = project.receipts.filter(kind=Kind.HUMAN, eval__startswith=selector).order_by("-pk")
    for key, waiver, revocation, *columns in found.values_list(
        "key", "waiver", "revocation", *_COLUMNS
    ).iterator():
        each = SignOff(*columns)
        if selector in ("", each.eval, family_of(each.eval), each.eval.partition("/")[0]):
            yield each, key, waiver, revocation is not None
