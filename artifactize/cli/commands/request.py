from __future__ import annotations

import json
import re
from argparse import ArgumentTypeError
from functools import partial
from typing import TYPE_CHECKING
from urllib.parse import urlencode

from artifactize.cli import exits
from artifactize.cli.arguments import Handler, Options, Parser, text, whole_number
from artifactize.cli.client import route
from artifactize.cli.context import Context
from artifactize.cli.output import Span, dim, print_text, say, say_table, status, warn
from artifactize.cli.views.details import show_request
from artifactize.cli.views.listing import show_list, show_one
from artifactize.cli.views.words import dotted, local_time

if TYPE_CHECKING:
    from reviews.reports import ReviewReport
    from reviews.rows import QueueRow
    from runs.reports.types import RequestReport

_FRACTION = r"[0-9]*\.?[0-9]+"
_PLACE = re.compile(
    rf"(?P<path>.*?)(?::(?P<old>-?)(?P<line>[0-9]{{1,9}})|@(?P<x>{_FRACTION}),(?P<y>{_FRACTION}))?",
    re.DOTALL,
)


def declare(parser: Parser) -> None:
    def about_one(name: str, handler: Handler, summary: str) -> Parser:
        subcommand = parser.add_subcommand(name, handler, summary)
        subcommand.add_argument("id", metavar="ID", type=text, help="a Request's id")
        return subcommand

    listing = parser.add_subcommand("list", _list, "List the waiting sign-offs, oldest first.")
    listing.add_argument("--run", metavar="RUN", type=text, help="list this Run's Requests instead")
    for name, handler, summary in [
        ("queue", _queue, "List the reviews that wait, and where you stand with each."),
        ("next", _next, "Claim the oldest review that you could answer. Exits 1 if there is none."),
    ]:
        parser.add_subcommand(name, handler, summary).add_argument(
            "--search",
            metavar="WORDS",
            default="",
            help="in the Eval, Lane or submitter",
        )
    about_one("show", _show, "Show a Request, its criteria and its result.")
    about_one("logs", _logs, "Print a command's output, or a model's conversation.")
    about_one("transcript", _transcript, "Print a review's events as JSON Lines.").add_argument(
        "--attempt", metavar="N", type=whole_number(1), help="default: the last"
    )
    about_one("claim", partial(_act, "claim"), "Claim a sign-off, or keep a claim from lapsing.")
    about_one("unclaim", _unclaim, "Give a sign-off back to the queue.").add_argument(
        "--claimant", metavar="USER", type=text, help="for a maintainer: whose claim to release"
    )
    about_one("review", _review, "Show who may answer a sign-off, who has, and its files.")
    about_one("retract", partial(_act, "retract"), "Take back an approval that waits for others.")
    add = about_one("submit", _submit, "Submit the verdict on a sign-off you claimed.").add_argument
    add("more", metavar="ID", type=text, nargs="*", default=[], help="further files of an `each`")
    add("--verdict", required=True, type=str.upper, choices=["GREEN", "RED"])
    add("--fields", metavar="JSON", type=_json_object, default={}, help="as the Eval's schema asks")
    add("--comment", metavar="TEXT", default="")
    add(
        "--comment-on",
        metavar=("PLACE", "TEXT"),
        nargs=2,
        action="append",
        default=[],
        help="PATH, PATH:LINE, PATH:-LINE of the last approved version, or PATH@X,Y in an image",
    )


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
    answer = {"verdict": options.verdict, "fields": options.fields, "comment": options.comment}
    comments = [_comment(*each) for each in options.comment_on]
    if not options.more:
        return _act("submit", options, **answer, comments=comments)
    answers = [{"request": each, **answer} for each in (options.id, *options.more)]
    body = {"answers": answers, "comments": comments}
    review = Context(options).client.post(route("requests", options.id, "review"), body)
    return show_one(options, review, _show_review)


def _comment(place: str, words: str) -> dict[str, object]:
    found = _PLACE.fullmatch(place)
    assert found
    comment: dict[str, object] = {"path": found["path"].removeprefix("./"), "text": words}
    if found["line"]:
        comment |= {"line": int(found["line"]), "side": "old" if found["old"] else "new"}
    if found["x"]:
        comment |= {"x": float(found["x"]), "y": float(found["y"])}
    return comment


def _unclaim(options: Options) -> int:
    query = (
        f"?{urlencode({'claimant': options.claimant}, errors='surrogateescape')}"
        if options.claimant
        else ""
    )
    request = Context(options).client.post(route("requests", options.id, "unclaim") + query)
    return show_one(options, request, show_request)


def _queue(options: Options) -> int:
    context = Context(options)
    reviews = context.client.items("queue", project=context.project, q=options.search)
    return show_list(options, reviews, _queue_row, empty="No review is waiting.")


def _next(options: Options) -> int:
    context = Context(options)
    query = urlencode({"project": context.project, "q": options.search}, errors="surrogateescape")
    review = context.client.post(f"queue/next?{query}")["review"]
    show_one(options, review, _show_review if review else lambda _: warn("No review is free."))
    return exits.OK if review else exits.UNSATISFIED


def _review(options: Options) -> int:
    review = Context(options).client.get(route("requests", options.id, "review"))
    return show_one(options, review, _show_review)


def _show_review(review: ReviewReport) -> None:
    needed, asked = review["approvals"], ", ".join(review["reviewers"]) or "any member"
    takes = f"takes {needed} approval{'s' if needed > 1 else ''} from {asked}"
    say(f"{review['eval']} {takes if review['members'] else 'waits for nobody'}.")
    for remark in (
        review["members"] and review["why_not"],
        review["self_approval"] and "A Run of yours asks for it, so a GREEN is self-approved.",
        review["shortfall"] and "Too few people may answer it for it ever to pass.",
        review["successor"] and f"A newer Run asks in its place: {review['successor']}.",
    ):
        if isinstance(remark, str):
            say(remark)
    rows = [
        [
            member["request"],
            member["path"] or member["eval"],
            dotted(
                *(f"claimed by {claim['user']}" for claim in member["claims"]),
                *(f"answered by {name}" for name in member["answered_by"]),
            ),
        ]
        for member in review["members"]
    ]
    say_table(rows, "  ")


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


def _queue_row(row: QueueRow) -> dict[str, Span]:
    return {
        "Request": row["request"],
        "For you": row["standing"].replace("_", " "),
        "Eval": row["eval"],
        "Files": str(row["changed_files"]),
        "Answers": f"{row['answered']} of {row['approvals']}",
        "Since": local_time(row["since"]),
        "Claimed by": ", ".join(claim["user"] for claim in row["claims"]),
    }


def _json_object(word: str) -> object:
    try:
        fields = json.loads(word)
    except (ValueError, RecursionError) as error:
        raise ArgumentTypeError(f"not valid JSON: {error}") from None
    if not isinstance(fields, dict):
        raise ArgumentTypeError('expected a JSON object, such as {"approved": true}')
    return fields
