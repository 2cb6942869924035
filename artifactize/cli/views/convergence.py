"""A Convergence's rounds and survivors. The last line is always how it ended, and its URL."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any
from urllib.parse import urljoin

from artifactize.cli.output import CYAN, GREEN, MAGENTA, RED, YELLOW, Styled, dim, one_line
from artifactize.cli.views.lines import INDENT, Line, at_most, labelled, quoted, spending_lines
from artifactize.cli.views.words import count, dotted

if TYPE_CHECKING:
    from runs.convergence.types import ConvergenceReport, FindingReport, RoundReport

MOST_SURVIVORS = 50
_LONGEST_DETAIL = 600
_COLOURS = {"critical": RED, "high": RED, "medium": YELLOW}


def opening_line(report: ConvergenceReport) -> Line:
    return labelled(dim("Following"), count(report["item_count"], "item"), report["url"])


def round_line(stats: RoundReport) -> Line:
    undecided = stats["findings_undecided"]
    funnel = dotted(
        count(stats["items_input"], "item"),
        f"{stats['findings_generated']:,} raised",
        f"{stats['findings_refuted']:,} refuted",
        f"{undecided:,} undecided" if undecided else None,
        f"{stats['findings_survived']:,} survived",
    )
    return [dim(f"Round {stats['round']}".ljust(len(INDENT))), funnel]


def outcome_lines(report: ConvergenceReport) -> Iterator[Line]:
    survivors = report["surviving_findings"]
    for finding in survivors[:MOST_SURVIVORS]:
        yield []
        remark = dotted(_place_words(finding["place"]), _votes(finding))
        yield labelled(_severity(finding["severity"]), finding["title"], remark)
        yield from map(quoted, _clipped(finding["detail"]).splitlines())
    if (hidden := len(survivors) - MOST_SURVIVORS) > 0:
        yield [INDENT, dim(f"and {hidden:,} more, on its page or with --json")]
    yield []
    yield from spending_lines("Spent", report["cost"])
    yield from map(quoted, report["reason"].splitlines())
    yield _closing_line(report)


def receipt_lines(fields: Mapping[str, Any], request_url: str) -> list[Line]:
    """The survivors that a converge Eval's Receipt keeps, if any, and where to read more."""
    if not fields["findings"]:
        return []
    survivors = [quoted(survivor_words(each)) for each in fields["findings"]]
    page = urljoin(request_url, f"../convergences/{fields['convergence']}")
    return [*at_most(survivors), ["  ", dim(page)]]


def survivor_words(finding: Mapping[str, Any]) -> str:
    place, title = _place_words(finding["location"]), finding["title"]
    return one_line(f"{finding['severity']:<8}  {place}  {title}")


def _place_words(place: Mapping[str, Any]) -> str:
    return f"{place['file']}:{place['line']}" if place["line"] else str(place["file"])


def _severity(name: str) -> Styled:
    return Styled(name, _COLOURS.get(name, CYAN))


def _clipped(detail: str) -> str:
    return detail[:_LONGEST_DETAIL] + "…" * (len(detail) > _LONGEST_DETAIL)


def _votes(finding: FindingReport) -> str | None:
    """Of the last round that voted on it."""
    cast = [each for each in finding["votes"] if each["vote"]]
    votes = Counter(each["vote"] for each in cast if each["round"] == cast[-1]["round"])
    return f"{votes['uphold']} of {count(votes.total(), 'vote')} upheld it" if votes else None


def _closing_line(report: ConvergenceReport) -> Line:
    survivors = len(report["surviving_findings"])
    if report["status"] != "JUDGED":
        label = Styled("Not judged", MAGENTA)
    else:
        label = Styled("Survived", RED) if survivors else Styled("Clear", GREEN)
    summary = dotted(
        report["outcome"] or report["error_code"],
        count(report["rounds"], "round"),
        f"{survivors:,} of {count(len(report['findings']), 'Finding')}",
    )
    return [Styled(label.text.ljust(len(INDENT)), label.style), summary, "  ", report["url"]]
