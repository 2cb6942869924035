from __future__ import annotations

import sys
from argparse import SUPPRESS
from getpass import getpass
from typing import TYPE_CHECKING, NoReturn

from artifactize.cli import exits
from artifactize.cli.arguments import Options, Parser, text
from artifactize.cli.context import Context
from artifactize.cli.output import Span, say
from artifactize.cli.views.listing import show_list, show_one
from artifactize.cli.views.words import local_time
from runs.errors import Refusal

if TYPE_CHECKING:
    from runs.api.secrets import SecretReport

_MOST_BYTES = 1024 * 1024
"""Well past what the server takes, so that it is the one to name its limit."""


def declare(parser: Parser) -> None:
    summary = "Set a secret to what stdin holds, or to what you type."
    setting = parser.add_subcommand("set", _set, summary)
    parser.add_subcommand("list", _list, "List the secrets' names.")
    deleting = parser.add_subcommand("delete", _delete, "Delete a secret.")
    for subcommand in (setting, deleting):
        subcommand.add_argument("name", metavar="NAME", type=_name, help="its variable's name")
    setting.add_argument("value", nargs="*", type=_misplaced, help=SUPPRESS)


def _set(options: Options) -> int:
    context = Context(options)
    client, path = context.client, context.route("secrets", options.name)
    body = {"value": read_value(options.name)}
    secret = context.creating_project(lambda: client.put(path, body))
    done = f'Set {options.name}. Use it with secrets = ["{options.name}"].'
    return show_one(options, secret, lambda _: say(done))


def _list(options: Options) -> int:
    context = Context(options)
    secrets = context.client.items(context.route("secrets"))
    return show_list(options, secrets, _row, empty="The Project has no secrets.")


def _delete(options: Options) -> int:
    context = Context(options)
    context.client.delete(context.route("secrets", options.name))
    if not options.json:
        say(f"Deleted {options.name}.")
    return exits.OK


def _name(word: str) -> str:
    return word if text(word).isidentifier() else _misplaced(word)


def _misplaced(word: str) -> NoReturn:
    """The word is not repeated, as argparse would: it is most likely the value."""
    raise Refusal(
        "Give only a secret's name, of letters, digits and _. Its value comes from stdin.",
        code="usage",
    )


def read_value(name: str) -> str:
    """Never from an argument, which shell history and `ps` would show."""
    try:
        if sys.stdin.isatty():
            return getpass(f"Value of {name}: ")
        value = sys.stdin.buffer.read(_MOST_BYTES).decode("utf-8-sig")
    except EOFError:
        raise Refusal("No value was given.") from None
    except UnicodeDecodeError:
        raise Refusal("The value is not UTF-8 text. Encode it as base64.") from None
    # `echo` and editors end a line. A key of several lines needs its last line break.
    line = value.removesuffix("\n").removesuffix("\r")
    return value if "\n" in line else line


def _row(secret: SecretReport) -> dict[str, Span]:
    return {
        "Secret": secret["name"],
        "Set by": secret["set_by"],
        "Set": local_time(secret["set_at"]),
    }
