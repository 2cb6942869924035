from typing import Any

from artifactize.cli.arguments import Options, Parser, text
from artifactize.cli.context import Context
from artifactize.cli.output import Span, say
from artifactize.cli.views.listing import show_list, show_one
from artifactize.cli.views.words import local_time


def declare(parser: Parser) -> None:
    parser.add_subcommand("list", _list, "List the open Lanes, last used first.")
    summary = "Close a Lane, and withdraw the sign-offs that only it wanted."
    parser.add_subcommand("close", _close, summary).add_argument(
        "lane", metavar="LANE", nargs="?", type=text, help="default: the one that verify uses here"
    )


def _list(options: Options) -> int:
    context = Context(options)
    lanes = context.client.items(context.route("lanes"))
    return show_list(options, lanes, _row, empty="No Lane is open.")


def _close(options: Options) -> int:
    context = Context(options)
    name = options.lane or context.default_lane
    lane = context.client.post(context.route("lanes", "close"), {"name": name})
    return show_one(options, lane, lambda closed: say(f"Closed the Lane {closed['name']}."))


def _row(lane: dict[str, Any]) -> dict[str, Span]:
    return {"Lane": lane["name"], "Last used": local_time(lane["used_at"])}
