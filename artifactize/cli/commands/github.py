from __future__ import annotations

from typing import TYPE_CHECKING

from artifactize.cli import exits
from artifactize.cli.arguments import Options, Parser, text, whole_number
from artifactize.cli.commands.secret import read_value
from artifactize.cli.context import Context
from artifactize.cli.output import Span, say
from artifactize.cli.views.listing import show_list, show_one
from artifactize.cli.views.words import count, local_time

if TYPE_CHECKING:
    from runs.forge.reports import ForgeReport, StatusReport


def declare(parser: Parser) -> None:
    summary = "Post commit statuses, with the GitHub token that stdin holds or that you type."
    on = parser.add_subcommand("on", _on, summary)
    on.add_argument("repository", metavar="OWNER/NAME", type=text)
    on.add_argument("--api-url", metavar="URL", type=text, help="for GitHub Enterprise")
    parser.add_subcommand("off", _off, "Stop posting them, and delete the token.")
    parser.add_subcommand("show", _show, "Show where they go, and the last error.")
    listing = parser.add_subcommand("list", _list, "List the newest commits with their statuses.")
    listing.add_argument("--limit", metavar="N", type=whole_number(1), default=20)


def _on(options: Options) -> int:
    context = Context(options)
    client, path = context.client, context.route("github")
    token = read_value("the GitHub token")
    body = {"repository": options.repository, "api_url": options.api_url, "token": token}
    return show_one(options, context.creating_project(lambda: client.put(path, body)), _describe)


def _off(options: Options) -> int:
    context = Context(options)
    context.client.delete(context.route("github"))
    if not options.json:
        say("Commit statuses are off. Those that were posted no longer follow the Gate.")
    return exits.OK


def _show(options: Options) -> int:
    context = Context(options)
    return show_one(options, context.client.get(context.route("github")), _describe)


def _list(options: Options) -> int:
    context = Context(options)
    statuses = context.client.items(context.route("github", "statuses"), options.limit)
    return show_list(options, statuses, _row, empty="No commit has a status yet.")


def _describe(forge: ForgeReport) -> None:
    say(f"Commit statuses go to {forge['repository']}, through {forge['api_url']}.")
    say(f'Require the check "{forge["context"]}" there, and the job. "Protect criteria" is on.')
    if forge["failing"]:
        say(f"Not up to date: {count(forge['failing'], 'commit')}. {forge['last_error']}")


def _row(status: StatusReport) -> dict[str, Span]:
    return {
        "Commit": status["commit"][:12],
        "State": status["state"] or "unknown",
        "Run": status["run"] or "",
        "Posted": local_time(status["posted_at"]) if status["posted_at"] else "",
        "Remark": status["error"] or status["description"] or "",
    }
