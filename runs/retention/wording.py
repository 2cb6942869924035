"""A prune's summary, for the terminal and for Django admin."""

from collections.abc import Iterator, Mapping

from django.template.defaultfilters import filesizeformat

from runs.retention.needs import WORDS, Need
from runs.retention.pruning import DROPPED, Summary


def describe(summary: Summary) -> Iterator[str]:
    days, dry_run = summary["days"], summary["dry_run"]
    past = f"older than {days:,} day{'s' * (days != 1)}"
    dropped = {DROPPED[name]: count for name, count in summary["dropped"].items() if count}
    if dropped:
        yield f"{'Would prune' if dry_run else 'Pruned'}, of what is {past}:"
        yield from _table(dropped)
        size = filesizeformat(summary["content_bytes"]).replace("\xa0", " ")
        yield f"Content {'to be freed' if dry_run else 'freed'}: {size}."
    else:
        yield f"Nothing to prune that is {past}."
    if summary["kept"]:
        yield "Kept, though as old:"
        yield from _table({WORDS[Need(need)]: count for need, count in summary["kept"].items()})
    if summary["waits_for_backup"]:
        yield "A backup or another prune was under way, so some files stay until the next prune."


def _table(counts: Mapping[str, int]) -> Iterator[str]:
    width = len(f"{max(counts.values()):,}")
    return (f"  {count:>{width},}  {words}" for words, count in counts.items())
