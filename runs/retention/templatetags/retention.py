from django import template
from django.template.defaultfilters import pluralize
from django.utils.html import format_html

from runs.retention.models import Retention

register = template.Library()


@register.simple_tag
def retention_note(things: str) -> str:
    """For a list that a prune may have shortened. Empty while there is no period."""
    if not (days := Retention.current().days):
        return ""
    note = '<p class="muted">{} older than {} day{} are pruned, unless something needs them.</p>'
    return format_html(note, things, days, pluralize(days))
