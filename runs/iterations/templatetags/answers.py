"""For the pages of live reports."""

from django import template
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from runs import wording
from runs.iterations.display import answers
from runs.iterations.display.heat import Tile, tile_of
from runs.iterations.forecasts import forecast_in_words
from runs.iterations.models import Cell
from runs.iterations.reports import words
from runs.iterations.reports.figures import Rate, Standing
from runs.iterations.reports.report import passes_unchecked
from runs.iterations.reports.scoring import Sample
from runs.iterations.templatetags.iterations import tile

register = template.Library()
register.filter(passes_unchecked)
register.filter(words.percent)
register.filter(words.interval)
register.filter(words.mean_cost)
register.filter(words.left_out)
register.filter(words.spent)
register.filter("lapse", words.duration)
register.filter("usd", wording.dollars)
register.filter(words.points)
register.filter(forecast_in_words)
register.filter(answers.answer_in)
register.filter(answers.sample_tile)
register.filter(answers.shown_of)

MOST_FAULTS = 3
_EXPECTED = {
    "contains": "Contains",
    "not_contains": "Does not contain",
    "equals": "Equals",
    "regex": "Matches",
    "json_schema": "Fits the schema",
    "rubric": "Rubric",
}


@register.filter
def fold(text: str) -> answers.Folded:
    return answers.Folded.of(text)


@register.filter
def cost_of_thousand(standing: Standing) -> str:
    """One answer's has too many zeros to compare at a glance."""
    usd = standing["mean_cost_usd"]
    return words.mean_cost(standing | {"mean_cost_usd": usd and usd * 1000})


@register.filter
def expectation(kind: str) -> str:
    return _EXPECTED.get(kind, kind)


@register.filter
def cell_tile(cell: Cell) -> Tile:
    """A drift, unless its row was loaded and has samples."""
    has_row = "row" not in cell.get_deferred_fields()
    return answers.shown_of(cell).tile if has_row else tile_of(cell)


@register.filter
def linked_answer(cell: Cell | None) -> answers.Shown:
    return answers.shown_of(cell, cell.get_absolute_url() if cell else "")


@register.filter
def other_faults(sample: Sample) -> list[str]:
    """Those that neither an expectation nor a finding tells."""
    return [each for each in sample["reasons"] if not each.startswith("oracle reported")]


@register.simple_tag
def span(rate: Rate) -> str:
    """A rate within its interval, on a line from none to all."""
    low, middle, high = (f"{share:.1%}" for share in (rate["low"], rate["rate"], rate["high"]))
    return format_html(
        '<svg class="span" aria-hidden="true"><line x1="0" x2="100%" y1="50%" y2="50%"/>'
        '<line class="likely" x1="{}" x2="{}" y1="50%" y2="50%"/>'
        '<circle cx="{}" cy="50%" r="4.5"/></svg>',
        low,
        high,
        middle,
    )


@register.simple_tag
def folded(text: answers.Folded) -> SafeString:
    if not text.rest:
        return format_html('<p class="prose">{}</p>', text.opening)
    return format_html(
        '<details class="folded"><summary><span class="prose">{}</span></summary>'
        '<p class="prose">{}</p></details>',
        *text,
    )


@register.simple_tag
def answer(shown: answers.Shown) -> str:
    """Not a template, because an export draws up to 100,000."""
    faults = [each if len(each) <= 400 else f"{each[:400]}…" for each in shown.faults[:MOST_FAULTS]]
    if (more := len(shown.faults) - MOST_FAULTS) > 0:
        faults.append(f"And {more:,} more.")
    return format_html(
        '<div class="reply" data-grade="{}">'
        '<div class="outcome">{}<span class="help">{}</span></div>{}{}</div>',
        shown.tile.grade,
        tile(shown.tile),
        shown.note,
        folded(shown.answer) if shown.answer.opening else "",
        format_html_join("", '<p class="why">{}</p>', zip(faults)),
    )
