"""Paging through lists that may have millions of rows, without counting them all."""

from functools import cached_property
from typing import Any, TypeVar

from django.core.paginator import Paginator
from django.db.models import QuerySet

T = TypeVar("T")

MOST_COUNTED = 10_000
"""Past the start of the page that is asked for."""


class Over(int):
    """A count that was given up. It reads as such wherever it is shown, as in the admin."""

    def __str__(self) -> str:
        return f"over {int(self):,}"


class ShortsightedPaginator(Paginator[T]):
    def __init__(self, items: Any, per_page: int, asked: str | None) -> None:
        super().__init__(items, per_page)
        number = int(asked) if asked and asked.isdecimal() and len(asked) < 10 else 1
        self._most = max(number - 1, 0) * per_page + MOST_COUNTED

    @cached_property
    def count(self) -> int:
        if not isinstance(self.object_list, QuerySet):
            return len(self.object_list)
        rows = self.object_list if self.object_list.query.is_sliced else self.object_list.order_by()
        if not rows.query.annotations and not rows.query.distinct:
            rows = rows.values("pk")  # So that an index alone can answer.
        count = rows[: self._most + 1].count()
        return Over(self._most) if count > self._most else count
