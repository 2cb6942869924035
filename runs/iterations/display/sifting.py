"""Finding the scenarios of a live report that are worth reading."""

from collections.abc import Sequence

import msgspec
from django.db.models import TextField
from django.db.models.functions import Cast

from runs.iterations.models import Outcome
from runs.iterations.models.cells import CellQuerySet

_ROW_AS_TEXT = Cast("row", TextField())
_SCENARIO = "scenario_position"


class _Sample(msgspec.Struct):
    answer: str


class _Row(msgspec.Struct):
    """As much as a search reads, which decodes several times as fast as the whole."""

    scenario_id: str
    input: str = ""
    samples: Sequence[_Sample] = ()


def scenarios_with(cells: CellQuerySet) -> list[int]:
    return list(cells.order_by(_SCENARIO).values_list(_SCENARIO, flat=True).distinct())


def flaky(cells: CellQuerySet) -> CellQuerySet:
    """The quotes in an answer are escaped, so only a sample's own outcome can match."""
    failed = cells.filter(outcome=Outcome.FAILED).alias(text=_ROW_AS_TEXT)
    return failed.filter(text__contains='"outcome":"passed"')


def mentioning(cells: CellQuerySet, sought: str) -> set[int]:
    """The positions of the scenarios with it in their id, their input or an answer."""
    found, sought = set(), sought.casefold()
    for at, stored in cells.order_by().values_list(_SCENARIO, _ROW_AS_TEXT).iterator():
        if at not in found:
            row = msgspec.json.decode(stored, type=_Row)
            texts = row.scenario_id, row.input, *(each.answer for each in row.samples)
            if any(sought in text.casefold() for text in texts):
                found.add(at)
    return found
