from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from artifactize.cli.arguments import Options, Parser, add_waiting, is_waiting, text, whole_number
from artifactize.cli.client import route
from artifactize.cli.context import Context
from artifactize.cli.following import follow
from artifactize.cli.output import Span, dim, say, status
from artifactize.cli.views.listing import show_list, show_one
from artifactize.cli.views.outcome import closing_line, show_outcome
from artifactize.cli.views.words import local_time
from runs.states import RunStatus

if TYPE_CHECKING:
    from runs.reports.types import RunSummary

_SHOWN_BY_DEFAULT = 20


def declare(parser: Parser) -> None:
    add = parser.add_subcommand(
        "list", _list, "List the Project's Runs, newest first."
    ).add_argument
    add("--limit", metavar="N", type=whole_number(1), help="default: 20, or all with --json")
    add("--status", type=str.upper, choices=[each.value for each in RunStatus])
    add("--lane", metavar="NAME", type=text, help="only those of this Lane")

    show = parser.add_subcommand("show", _show, "Show a Run.")
    show.add_argument("run", metavar="RUN", type=text)
    add_waiting(show, "follow it to its end, and exit with its status")

    cancel = parser.add_subcommand("cancel", _cancel, "Cancel a Run, if it is still open.")
    cancel.add_argument("run", metavar="RUN", type=text)


def _list(options: Options) -> int:
    context = Context(options)
    most = options.limit or (None if options.json else _SHOWN_BY_DEFAULT)
    runs = context.client.items(
        context.route("runs"), most, status=options.status, lane=options.lane
    )
    return show_list(options, runs, _row, empty="There are no Runs.")


def _show(options: Options) -> int:
    client = Context(options).client
    run = client.get(route("runs", options.run))
    if is_waiting(options):
        return follow(client, run, options)
    return show_one(options, run, partial(show_outcome, client))


def _cancel(options: Options) -> int:
    run = Context(options).client.post(route("runs", options.run, "cancel"))
    return show_one(options, run, _show_cancelled)


def _show_cancelled(run: RunSummary) -> None:
    say(run["error"] or "The Run had already ended.")
    say(*closing_line(run))


def _row(run: RunSummary) -> dict[str, Span]:
    return {
        "Run": run["run"],
        "Status": status(run["status"]),
        "Started": local_time(run["created_at"]),
        "By": run["submitter"],
        "Executed": f"{run['executions_started']:,}",
        "Reused": f"{run['reused_count']:,}",
        "Lane": dim(run["lane"] or ""),
    }
