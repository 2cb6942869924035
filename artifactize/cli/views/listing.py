"""Lists, as a table or as the API's objects."""

from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

from artifactize.cli import exits
from artifactize.cli.arguments import Options, Parser, whole_number
from artifactize.cli.output import Span, dim, print_json, say_table, warn

T = TypeVar("T")
_NEWEST_SHOWN = 20


def add_limit(parser: Parser) -> None:
    """For a list that grows for ever."""
    explained = f"default: {_NEWEST_SHOWN}, or all with --json"
    parser.add_argument("--limit", metavar="N", type=whole_number(1), help=explained)


def limit_of(options: Options) -> int | None:
    return options.limit or (None if options.json else _NEWEST_SHOWN)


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
