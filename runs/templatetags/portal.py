import json
import pickle
import shlex
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any

from django import template
from django.core.paginator import Page, Paginator
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html, format_html_join
from django.utils.timesince import timesince

from runs import wording
from runs.artifacts.model import MAINTAINERS
from runs.models import Receipt
from runs.paging import Over
from runs.reports.requests import MEMBERS
from runs.reports.types import Provenance
from runs.states import Kind

register = template.Library()
register.filter(wording.cost)
register.filter(wording.tokens)

_MARKS = {
    "waiver": ("waiver", "A maintainer let a RED or an ERROR pass, for this content only."),
    "self_approved": ("self-approved", "Someone approved their own Run."),
    "flip": ("flip", "It contradicts an earlier Receipt for the same inputs."),
    "revoked": ("revoked", "A maintainer revoked this Receipt. It no longer counts."),
}
_DEEDS: dict[str, str] = {Kind.RUNTIME: "run", Kind.HUMAN: "signed"}
_EVERYONE = {MEMBERS: "any member", MAINTAINERS: "a maintainer"}
_SWITCHES = ("recursive", "force", "speculate", "request_review")
_SETTINGS = ("profile", "jobs", "max_executions", "max_cost_usd")


@register.simple_tag
def remembered(name: str, **data: object) -> str:
    """`include … only`, for rows of plain data. Most are as they were when last drawn."""
    return _draw(name, pickle.dumps(data), timezone.now().replace(second=0, microsecond=0))


@lru_cache(maxsize=2000)
def _draw(name: str, data: bytes, _minute: datetime) -> str:
    """The minute keeps `when` true."""
    return render_to_string(name, pickle.loads(data))


@register.simple_tag
def badge(status: str, void: object = False) -> str:
    """A verdict that no longer holds is `void`, and loses its colour."""
    if void:
        return format_html('<span class="badge"><s>{}</s><i> (no longer holds)</i></span>', status)
    return format_html('<span class="badge" data-status="{0}">{0}</span>', status)


@register.simple_tag
def marks(receipt: Receipt | Provenance | None) -> str:
    """All that sets a Receipt apart. Show it wherever the verdict shows."""
    if isinstance(receipt, Receipt):
        facts: Mapping[str, object] = vars(receipt) | {"revoked": hasattr(receipt, "revocation")}
    else:
        facts = receipt or {}
    present = ((name, *words) for name, words in _MARKS.items() if facts.get(name))
    return format_html_join(" ", '<span class="mark {0}" title="{2}">{1}</span>', present)


@register.filter
def judged_by(receipt: Receipt) -> str:
    return provenance(receipt.kind, receipt.author.username, receipt.waiver)


@register.simple_tag
def provenance(kind: str, author: str, waiver: bool) -> str:
    deed = "waived" if waiver else _DEEDS.get(kind, "judged")
    return f"{deed} by {wording.judge(kind, author, waiver)}"


@register.filter
def people(names: Sequence[str]) -> str:
    """Of those who must act."""
    return ", ".join(_EVERYONE.get(name, name) for name in names)


@register.filter
def when(moment: datetime) -> str:
    now = timezone.now()
    span = timesince(min(moment, now), max(moment, now), depth=1)
    if abs(now - moment) < timedelta(minutes=1):
        relative = "just now" if moment <= now else "in under a minute"
    else:
        relative = f"{span} ago" if moment < now else f"in {span}"
    exact = moment.astimezone(UTC)
    return format_html(
        '<time datetime="{}" title="{}">{}</time>',
        exact.isoformat(timespec="seconds"),
        f"{exact:%Y-%m-%d %H:%M:%S} UTC",
        relative,
    )


@register.filter
def duration(length: int | timedelta | None) -> str:
    """Of a timedelta, or of milliseconds."""
    if length is None:
        return ""
    seconds = length.total_seconds() if isinstance(length, timedelta) else length / 1000
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 60:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


@register.filter
def until(start: datetime, end: datetime | None) -> timedelta | None:
    return end - start if end else None


@register.filter
def selection(options: Mapping[str, Any]) -> str:
    """What a Run was limited to. Its GREEN says nothing about the rest."""
    return ", ".join(filter(None, [*options.get("selectors", ()), options.get("eval")]))


@register.filter
def flags(options: Mapping[str, Any]) -> str:
    words = [_flag(name) for name in _SWITCHES if options.get(name)]
    words += [f"{_flag(n)} {options[n]}" for n in _SETTINGS if options.get(n) is not None]
    if kinds := options.get("reuse_only"):
        words.append(f"--reuse-only {','.join(kinds)}")
    return " ".join(words)


@register.filter
def shell_word(text: str) -> str:
    return shlex.quote(text)


@register.filter
def pairs(mapping: Mapping[str, object]) -> list[tuple[str, object]]:
    """`mapping.items` would find a user's own key named `items` first."""
    return list(mapping.items())


@register.inclusion_tag("parts/value.html")
def field_value(value: object) -> dict[str, object]:
    """Any JSON value of a result."""
    if isinstance(value, bool):
        return {"text": "Yes" if value else "No"}
    if value and isinstance(value, list | dict):
        return {"list" if isinstance(value, list) else "object": value}
    return {
        "text": value if isinstance(value, str) else "None" if value == [] else json.dumps(value)
    }


@register.simple_tag
def file_url(run_id: str, path: str) -> str:
    return reverse("file", args=[run_id, path] if path else [run_id])


@register.filter
def total(paginator: Paginator[Any]) -> str:
    return str(paginator.count) if isinstance(paginator.count, Over) else f"{paginator.count:,}"


@register.inclusion_tag("parts/pager.html", takes_context=True)
def pager(context: template.Context, page: Page[Any], parameter: str = "page") -> dict[str, object]:
    def link(number: int) -> str:
        query = context["request"].GET.copy()
        query[parameter] = number
        return f"?{query.urlencode()}"

    return {
        "page": page,
        "previous": page.has_previous() and link(page.previous_page_number()),
        "next": page.has_next() and link(page.next_page_number()),
    }


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
