from __future__ import annotations

from typing import TYPE_CHECKING

from artifactize.cli.arguments import Options, Parser, text
from artifactize.cli.client import route
from artifactize.cli.context import Context
from artifactize.cli.output import YELLOW, Span, Styled, status
from artifactize.cli.views.details import marks_of, show_receipt
from artifactize.cli.views.listing import add_limit, limit_of, show_list, show_one
from artifactize.cli.views.words import local_time
from runs.errors import NotFound
from runs.wording import judge

if TYPE_CHECKING:
    from runs.reports.types import ReceiptReport

_KEY_LENGTH = 64
_WHICH = "a Receipt's id, or a Key for its newest Receipt"


def declare(parser: Parser) -> None:
    listing = parser.add_subcommand("list", _list, "List Receipts, newest first.")
    listing.add_argument("--eval", metavar="ID", type=text, help="only those of ARTIFACT/EVAL")
    add_limit(listing)

    show = parser.add_subcommand("show", _show, "Show a Receipt.")
    show.add_argument("receipt", metavar="RECEIPT", type=text, help=_WHICH)

    add = parser.add_subcommand(
        "revoke", _revoke, "Revoke a Receipt, as a maintainer."
    ).add_argument
    add("receipt", metavar="RECEIPT", type=text, help=_WHICH)
    add("--reason", metavar="TEXT", required=True, type=text, help="kept with the Receipt")


def _list(options: Options) -> int:
    context = Context(options)
    receipts = context.client.items(context.route("receipts"), limit_of(options), eval=options.eval)
    return show_list(options, receipts, _row, empty="There are no Receipts.")


def _show(options: Options) -> int:
    context = Context(options)
    receipt = context.client.get(route("receipts", _id_of(context, options.receipt)))
    return show_one(options, receipt, show_receipt)


def _revoke(options: Options) -> int:
    context = Context(options)
    path = route("receipts", _id_of(context, options.receipt), "revoke")
    return show_one(options, context.client.post(path, {"reason": options.reason}), show_receipt)


def _id_of(context: Context, name: str) -> str:
    if name.isdecimal() and len(name) < _KEY_LENGTH:
        return name
    for newest in context.client.items(context.route("receipts"), 1, key=name):
        return str(newest["id"])
    raise NotFound(f"No Receipt of {context.project} has the id or Key {name!r}.")


def _row(receipt: ReceiptReport) -> dict[str, Span]:
    return {
        "Receipt": str(receipt["id"]),
        "Verdict": status(receipt["verdict"]),
        "Eval": receipt["eval"],
        "Judged": local_time(receipt["created_at"]),
        "By": judge(receipt["kind"], receipt["author"], receipt["waiver"]),
        "Run": receipt["run"],
        "": Styled(marks_of(receipt), YELLOW),
    }
