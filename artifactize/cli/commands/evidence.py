from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from artifactize.cli import exits
from artifactize.cli.arguments import Options, Parser, text
from artifactize.cli.client import route
from artifactize.cli.context import Context
from artifactize.cli.output import Span, print_text
from artifactize.cli.views.listing import show_list

if TYPE_CHECKING:
    from runs.api.evidence import EvidenceReport


def declare(parser: Parser) -> None:
    listing = parser.add_subcommand("list", _list, "List the files that a command left.")
    getting = parser.add_subcommand("get", _get, "Write one of them to stdout.")
    for subcommand in (listing, getting):
        subcommand.add_argument("id", metavar="ID", type=text, help="a Request's id")
    getting.add_argument("path", metavar="PATH", type=text, help="from the output folder")


def _list(options: Options) -> int:
    files = Context(options).client.items(route("requests", options.id, "evidence"))
    return show_list(options, files, _row, empty="It left no files.")


def _get(options: Options) -> int:
    path = route("requests", options.id, "evidence", *options.path.split("/"))
    content = Context(options).client.download(path)
    if sys.stdout.isatty():
        print_text(content.decode(errors="replace"))
    else:
        sys.stdout.buffer.write(content)
    return exits.OK


def _row(file: EvidenceReport) -> dict[str, Span]:
    return {"File": file["path"], "Bytes": f"{file['size']:,}"}
