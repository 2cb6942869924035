from __future__ import annotations

import json
from argparse import ArgumentTypeError
from functools import partial
from typing import TYPE_CHECKING

from artifactize.cli import exits
from artifactize.cli.arguments import Handler, Options, Parser, text, whole_number
from artifactize.cli.client import route
from artifactize.cli.context import Context
from artifactize.cli.output import Span, dim, print_text, status
from artifactize.cli.views.details import show_request
from artifactize.cli.views.listing import show_list, show_one

if TYPE_CHECKING:
    from runs.reports.types import RequestReport


def declare(parser: Parser) -> None:
    def about_one(name: str, handler: Handler, summary: str) -> Parser:
        subcommand = parser.add_subcommand(name, handler, summary)
        subcommand.add_argument("id", metavar="ID", type=text, help="a Request's id")
        return subcommand

    listing = parser.add_subcommand("list", _list, "List the waiting sign-offs, oldest first.")
    listing.add_argument("--run", metavar="RUN", type=text, help="list this Run's Requests instead")
    about_one("show", _show, "Show a Request, its criteria and its result.")
    about_one("logs", _logs, "Print a command's output, or a model's conversation.")
    about_one("transcript", _transcript, "Print a review's events as JSON Lines.").add_argument(
        "--attempt", metavar="N", type=whole_number(1), help="default: the last"
    )
    about_one("claim", partial(_act, "claim"), "Claim a sign-off, or keep a claim from lapsing.")
    about_one("unclaim", partial(_act, "unclaim"), "Give a sign-off back to the queue.")
    add = about_one("submit", _submit, "Submit the verdict on a sign-off you claimed.").add_argument
    add("--verdict", required=True, type=str.upper, choices=["GREEN", "RED"])
    add("--fields", metavar="JSON", type=_json_object, default={}, help="as the Eval's schema asks")
    add("--comment", metavar="TEXT", default="")


def _list(options: Options) -> int:
    context = Context(options)
    if options.run:
        requests = context.client.get(route("runs", options.run))["requests"]
        return show_list(options, requests, _row, empty="The Run has no Requests.")
    signoffs = context.client.items(context.route("signoffs"))
    return show_list(options, signoffs, _row, empty="No sign-off is waiting.")


def _show(options: Options) -> int:
    request = Context(options).client.get(route("requests", options.id))
    return show_one(options, request, show_request)


def _logs(options: Options) -> int:
    client = Context(options).client
    output = client.get(route("requests", options.id, "logs"))
    if options.json or output["log"]:
        return show_one(options, output, lambda shown: print_text(shown["log"]))
    from artifactize.cli.views.transcript import show_transcript

    show_transcript(client.get(route("requests", options.id, "transcript")))
    return exits.OK


def _transcript(options: Options) -> int:
    path = route("requests", options.id, "transcript")
    events = Context(options).client.get(path, attempt=options.attempt)
    print_text("".join(f"{json.dumps(event)}\n" for event in events))
    return exits.OK


def _submit(options: Options) -> int:
    verdict, fields, comment = options.verdict, options.fields, options.comment
    return _act("submit", options, verdict=verdict, fields=fields, comment=comment)


def _act(action: str, options: Options, **body: object) -> int:
    request = Context(options).client.post(route("requests", options.id, action), body)
    return show_one(options, request, show_request)


def _row(request: RequestReport) -> dict[str, Span]:
    return {
        "Request": request["id"],
        "Status": status(request["status"]),
        "Eval": request["eval"],
        "Claimed by": request["claimed_by"] or "",
        "URL": dim(request["url"]),
    }


def _json_object(word: str) -> object:
    try:
        fields = json.loads(word)
    except (ValueError, RecursionError) as error:
        raise ArgumentTypeError(f"not valid JSON: {error}") from None
    if not isinstance(fields, dict):
        raise ArgumentTypeError('expected a JSON object, such as {"approved": true}')
    return fields
