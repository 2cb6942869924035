"""Lists, as a table or as the API's objects."""

from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

from artifactize.cli import exits
from artifactize.cli.arguments import Options
from artifactize.cli.output import Span, dim, print_json, say_table, warn

T = TypeVar("T")


def show_list(
    options: Options, items: Iterable[T], row_of: Callable[[T], Mapping[str, Span]], *, empty: str
) -> int:
    """`row_of` gives an item's cells by their headings."""
    if options.json:
        print_json(list(items))
    elif rows := [row_of(item) for item in items]:
        say_table([[dim(heading) for heading in rows[0]], *([*row.values()] for row in rows)])
    else:
        warn(empty)
    return exits.OK


def show_one(options: Options, item: T, show: Callable[[T], None]) -> int:
    if options.json:
        print_json(item)
    else:
        show(item)
    return exits.OK
