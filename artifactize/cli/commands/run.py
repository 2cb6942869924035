from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from artifactize.cli import exits
from artifactize.cli.arguments import Options, Parser, add_waiting, is_waiting, text
from artifactize.cli.client import Client, route
from artifactize.cli.context import Context
from artifactize.cli.following import follow
from artifactize.cli.output import Span, dim, print_json, say, status
from artifactize.cli.views.details import show_receipt
from artifactize.cli.views.listing import add_limit, limit_of, show_list, show_one
from artifactize.cli.views.outcome import closing_line, show_outcome
from artifactize.cli.views.words import local_time, some_of
from runs.errors import NotFound
from runs.states import RunStatus

if TYPE_CHECKING:
    from runs.reports.types import RunReport, RunSummary

_WAIT_HELP = "with --json, wait for the end and exit with the new Run's status"


def declare(parser: Parser) -> None:
    listing = parser.add_subcommand("list", _list, "List the Project's Runs, newest first.")
    add_limit(listing)
    add = listing.add_argument
    add("--status", type=str.upper, choices=[each.value for each in RunStatus])
    add("--lane", metavar="NAME", type=text, help="only those of this Lane")

    show = parser.add_subcommand("show", _show, "Show a Run.")
    show.add_argument("run", metavar="RUN", type=text)
    add_waiting(show, "follow it to its end, and exit with its status")

    cancel = parser.add_subcommand("cancel", _cancel, "Cancel a Run, if it is still open.")
    cancel.add_argument("run", metavar="RUN", type=text)

    again = parser.add_subcommand("again", _again, "Run a Run's Snapshot again, and follow it.")
    again.add_argument("run", metavar="RUN", type=text)
    add_waiting(again, _WAIT_HELP)

    retry = parser.add_subcommand("retry", _retry, "Run it again, with a new try at a RED command.")
    _add_request(retry)
    add_waiting(retry, _WAIT_HELP)

    waive = parser.add_subcommand("waive", _waive, "Let a RED or an ERROR pass, as a maintainer.")
    _add_request(waive)
    waive.add_argument("--reason", metavar="TEXT", required=True, type=text, help="shown with it")


def _add_request(parser: Parser) -> None:
    parser.add_argument("run", metavar="RUN", type=text)
    parser.add_argument("eval", metavar="ARTIFACT/EVAL", type=text)


def _list(options: Options) -> int:
    context = Context(options)
    runs = context.client.items(
        context.route("runs"), limit_of(options), status=options.status, lane=options.lane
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


def _again(options: Options) -> int:
    client = Context(options).client
    return _follow_repeat(client, client.post(route("runs", options.run, "again")), options)


def _retry(options: Options) -> int:
    client = Context(options).client
    path = route("requests", _request_id(client, options), "retry")
    return _follow_repeat(client, client.post(path), options)


def _waive(options: Options) -> int:
    client = Context(options).client
    path = route("requests", _request_id(client, options), "waive")
    return show_one(options, client.post(path, {"reason": options.reason}), show_receipt)


def _request_id(client: Client, options: Options) -> str:
    run: RunReport = client.get(route("runs", options.run))
    for request in run["requests"]:
        if request["eval"] == options.eval:
            return request["id"]
    failed = [each["eval"] for each in run["requests"] if each["status"] in ("RED", "ERROR")]
    hint = f" These failed: {some_of(failed, 5)}." if failed else ""
    raise NotFound(f"{options.run} has no Eval {options.eval!r}.{hint}")


def _follow_repeat(client: Client, run: RunReport, options: Options) -> int:
    if options.json and not is_waiting(options):
        print_json(run)
        return exits.OK
    return follow(client, run, options)


def _show_cancelled(run: RunSummary) -> None:
    say(run["error"] or "The Run had already ended.")
    if run["ended_at"]:
        say(*closing_line(run))
    else:
        say(f"It ends as ERROR once its work has stopped: {run['url']}")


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
