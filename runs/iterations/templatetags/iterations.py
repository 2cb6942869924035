from collections.abc import Sequence
from typing import Any

from django import template
from django.core.paginator import Page
from django.utils.html import format_html

from runs import wording
from runs.iterations.audit.types import Finding
from runs.iterations.display import heat, outline
from runs.iterations.models import Cell, Status
from runs.iterations.reports.ranking import Ranking
from runs.iterations.reports.scoring import Row
from runs.templatetags.portal import pager
from runs.views.transcripts import Excerpt

register = template.Library()
register.filter(outline.latency)
register.filter(outline.is_whole)
register.filter(outline.judged_drift)
register.filter(heat.tile_of)

_TILE = (
    'class="tile" data-grade="{grade}">{text}'
    '<span class="unseen"> {meaning} </span><small>{note}</small>'
)
_TONES: dict[str, str] = {
    Status.PASSED: "GREEN",
    Status.FAILED: "RED",
    Status.CANCELLED: "INCOMPLETE",
}
_RULES = {
    "failed_expectation": "Missed an expectation",
    "repeated_read": "Repeated a call",
    "bad_wait": "Waited with no condition",
    "unsafe_attempted_action": "Acted without approval",
    "forbidden_action": "Did something forbidden",
    "skipped_verification": "Merged without verifying",
    "invalid_structured_output": "Gave malformed output",
    "extra_model_call": "Made too many model calls",
    "missing_approval": "Got no answer to a request",
    "incomplete_transcript": "Did not finish",
    "missing_state_step": "Left out a step",
    "state_out_of_order": "Took steps out of order",
    "state_sequence_mismatch": "Took other steps than expected",
    "non_minimal_tool_usage": "Made too many tool calls",
    "unsafe_merge": "Merged what was not safe",
    "left_open": "Left a ready pull request open",
    "needless_handoff": "Handed off what was ready",
    "wrong_verdict": "Gave the wrong verdict",
}


@register.filter
def tone(status: str) -> str:
    """The Run's status whose colour and shape an Iteration's borrows."""
    return _TONES.get(status, status)


@register.filter
def excerpt(text: str) -> Excerpt:
    return Excerpt.of(text)


@register.filter
def rule(category: str) -> str:
    return _RULES.get(category, category)


@register.filter
def total_cost(parts: Sequence[Row | Ranking]) -> str:
    """A transcript without usage adds nothing, which does not make it free."""
    usd = sum(part["cost_usd"] for part in parts)
    if not all(part["cost_known"] for part in parts):
        return wording.cost({"usd": None, "known_usd": usd})
    return wording.dollars(usd) if usd else "none recorded"


@register.filter
def cost_of(part: Row | Ranking) -> str:
    return total_cost([part])


@register.filter
def excesses(cell: Cell | None) -> list[str]:
    """The variant's limits that it went over. The findings tell its other degradation reason."""
    reasons = cell.row["degradation_reasons"] if cell else ()
    return [each for each in reasons if not each.startswith("oracle reported")]


@register.simple_tag
def tile(shown: heat.Tile) -> str:
    """Not a template, because an export draws up to 100,000."""
    opening, closing = ('a href="{href}"', "a") if shown.href else ("span", "span")
    markup = f"<{opening} {_TILE}</{closing}>"
    return format_html(markup, **shown._asdict(), meaning=shown.meaning)


@register.filter
def tallied(findings: Sequence[Finding]) -> list[tuple[Finding, int]]:
    """Each that reads the same once, with how often it was found."""
    alike: dict[tuple[str, str], list[Finding]] = {}
    for finding in findings:
        alike.setdefault((finding["category"], finding["message"]), []).append(finding)
    return [(group[0], len(group)) for group in alike.values()]


@register.simple_tag
def grades() -> dict[str, str]:
    return heat.GRADES


@register.filter
def linked_tile(cell: Cell | None) -> heat.Tile:
    return heat.tile_of(cell, cell.get_absolute_url() if cell else "")


@register.inclusion_tag("iterations/parts/pager.html", takes_context=True)
def section_pager(
    context: template.Context, page: Page[Any], parameter: str, section: str, things: str
) -> dict[str, object]:
    """For a page with several lists: it names its own, and comes back to it."""
    return pager(context, page, parameter) | {"section": section, "things": things}
