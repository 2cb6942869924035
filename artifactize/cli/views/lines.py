"""Lines that several views share. Each starts with a label, so that they align and grep well."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter
from typing import TYPE_CHECKING

from artifactize.cli.output import GREEN, YELLOW, Span, Styled, bold, dim, status
from artifactize.cli.views.families import folded, names_of
from artifactize.cli.views.words import count, dotted, duration, some_of
from runs.wording import cost, judge, tokens

if TYPE_CHECKING:
    from runs.models.signoffs import CommentReport
    from runs.reports.types import Provenance, RequestReport, Spending, Traced

Line = Sequence[Span]

LABEL_WIDTH = 11
INDENT = " " * (LABEL_WIDTH + 1)
MOST_LINES = 20
_MOST_SOURCES = 5
_MOST_NAMES = 3


def labelled(label: str | Styled, subject: str, remark: str = "") -> Line:
    """A plain `label` is a status, and takes its colour."""
    text, style = status(label) if isinstance(label, str) else label
    return [Styled(text.ljust(LABEL_WIDTH), style), " ", bold(subject), "  ", remark]


def at_most(lines: Sequence[Line], most: int = MOST_LINES) -> Sequence[Line]:
    if len(lines) <= most + 1:
        return lines
    return [*lines[:most], [INDENT, dim(f"and {len(lines) - most:,} more")]]


def quoted(text: str) -> Line:
    return [dim("  │ "), text]


def source_of(receipt: Provenance, kind: str) -> str:
    return f"from {receipt['run']}, by {judge(kind, receipt['author'], receipt['waiver'])}"


def spending_words(spending: Spending) -> str:
    """Empty if no model was called."""
    calls = spending["calls"]
    return dotted(cost(spending), count(calls, "call"), tokens(spending)) if calls else ""


def spending_lines(label: str, spending: Spending) -> list[Line]:
    words = spending_words(spending)
    return [[dim(label.ljust(len(INDENT))), words]] if words else []


def request_line(request: RequestReport, name: str = "") -> Line:
    milliseconds = request["duration_ms"]
    remark = dotted(
        request["error_code"],
        request["reason"],
        f"exit {request['exit_code']}" if request["exit_code"] else None,
        duration(milliseconds / 1000) if milliseconds and request["kind"] != "human" else None,
        _origin_words(request),
    )
    return labelled(request["status"], name or request["eval"], remark)


def unmet_lines(requests: Iterable[RequestReport]) -> Sequence[Line]:
    groups = folded(requests, itemgetter("eval"), itemgetter("status", "error_code", "reason"))
    return at_most([request_line(first, name) for name, first in groups])


def people(who: Iterable[str]) -> str:
    words = {"@members": "any member", "@maintainers": "a maintainer"}
    return " or ".join(words.get(name, name) for name in who)


def signoff_lines(requests: Iterable[RequestReport]) -> Iterator[Line]:
    """The waiting files of one Eval are one review, with one link."""
    for name, request in folded(requests, itemgetter("eval"), lambda _: None):
        claimants, reviewers = request["claimed_by"], request["reviewers"]
        who = f"claimed by {claimants}" if claimants else f"for {people(reviewers)}"
        yield labelled(Styled("Sign off", YELLOW), name, dotted(request["title"], who))
        yield [INDENT, request["url"]]


def comment_words(comment: CommentReport) -> str:
    place = comment["path"]
    if comment["line"]:
        place += f":{comment['line']}"
    elif comment["x"] is not None and comment["y"] is not None:
        place += f" at {comment['x']:.0%} across, {comment['y']:.0%} down"
    old = " (as it was before)" if comment["side"] == "old" else ""
    return f"{place}{old}, {comment['author']}: {comment['text']}"


def comment_lines(comments: Iterable[CommentReport]) -> list[Line]:
    return [quoted(line) for each in comments for line in comment_words(each).splitlines()]


def traced_words(traced: Traced) -> list[str]:
    """What a command read beyond its Key, and what to do about it."""
    forms = {"opened": "{}", "listed": "{}/ (listing)", "assumed": "{} (untraced, so all of it)"}
    words = [
        ("{} (missing)" if each["missing"] else forms[each["use"]]).format(each["path"] or ".")
        for each in traced["inputs"]
    ]
    if more := traced["count"] - len(words):
        words.append(f"and {more:,} more")
    return words


def reference_advice(traced: Traced) -> str:
    names = some_of(traced["references"], _MOST_SOURCES)
    return names and f"To make it wait for what it reads, name {names} in its instruction."


def passed_lines(evals: Sequence[str]) -> list[Line]:
    label = Styled("Passed".ljust(len(INDENT)), GREEN)
    return [[label, some_of(names_of(evals), _MOST_NAMES)]] if evals else []


def reuse_lines(reused: Iterable[tuple[str, str, Provenance]]) -> Sequence[Line]:
    """One line for each Run and judge that produced results, from Evals' ids and kinds."""
    by_source = defaultdict(list)
    for eval_id, kind, receipt in reused:
        by_source[source_of(receipt, kind)].append(eval_id)
    groups = sorted(by_source.items(), key=lambda group: -len(group[1]))
    lines: list[Line] = [
        [dim("Reused".ljust(len(INDENT))), some_of(names_of(evals), _MOST_NAMES), "  ", dim(source)]
        for source, evals in groups[:_MOST_SOURCES]
    ]
    if rest := sum(len(evals) for _, evals in groups[_MOST_SOURCES:]):
        lines.append([INDENT, dim(f"and {count(rest, 'more result')} from other Runs")])
    return lines


def receipt_warnings(results: Iterable[tuple[str, Provenance]]) -> Iterator[Line]:
    self_approved = []
    for eval_id, receipt in results:
        if receipt["waiver"]:
            remark = f"By {receipt['author']}. Why: artifactize cache show {receipt['id']}"
            yield labelled(Styled("Waived", YELLOW), eval_id, remark)
        if receipt["self_approved"]:
            self_approved.append(eval_id)
        if receipt["flip"]:
            remark = f"Receipt {receipt['id']} contradicts an earlier one for the same content."
            yield labelled(Styled("Flip", YELLOW), eval_id, remark)
        if receipt["revoked"]:
            remark = f"Receipt {receipt['id']} no longer counts."
            yield labelled(Styled("Revoked", YELLOW), eval_id, remark)
    if self_approved:
        names = some_of(names_of(self_approved), _MOST_NAMES)
        yield labelled(Styled("Own Run", YELLOW), names, "Self-approved by its submitter.")


def unreviewed_lines(artifacts: Sequence[str]) -> Sequence[Line]:
    remark = "It has no Evals, parts or basis."
    return at_most([labelled("UNREVIEWED", artifact, remark) for artifact in artifacts])


def _origin_words(request: RequestReport) -> str | None:
    if not (receipt := request["receipt"]):
        return None
    # A sign-off that was joined counts as reused, even in the Run through which it was signed.
    if request["reused"] and receipt["run"] != request["run"]:
        return f"reused {source_of(receipt, request['kind'])}"
    return f"by {receipt['author']}" if request["kind"] == "human" else None
