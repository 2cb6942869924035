"""What the commands' parsers share."""

import argparse
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NoReturn

from artifactize.cli.output import say
from runs.errors import Refusal

Options = argparse.Namespace
Handler = Callable[[Options], int]

# With a width given, argparse does not import shutil to ask the terminal for one.
_FORMATTER = partial(argparse.RawDescriptionHelpFormatter, width=96, max_help_position=32)


class Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        # An abbreviation in a script would break as soon as an option is added.
        super().__init__(**settings, allow_abbrev=False, formatter_class=_FORMATTER)
        self._subcommands: argparse._SubParsersAction[Parser] | None = None
        self._passes_on = False
        self.on_misuse: Callable[[Sequence[str], Refusal], None] = lambda *_: None

    def handle_with(self, handler: Handler) -> None:
        self.set_defaults(handler=handler)

    def add_subcommand(self, name: str, handler: Handler, summary: str) -> "Parser":
        if self._subcommands is None:
            self._subcommands = self.add_subparsers(title="commands", required=True)
        parser = self._subcommands.add_parser(name, help=summary, description=summary)
        add_global_options(parser)
        parser.handle_with(handler)
        return parser

    def pass_on_the_rest(self) -> None:
        """Leave `--help`, and every word that is not a global option, in `words`."""
        self._passes_on = True

    def read(self, words: Sequence[str], options: Options) -> Options:
        if self._passes_on:
            globals_only = Parser(prog=self.prog, add_help=False)
            add_global_options(globals_only)
            options, options.words = globals_only.parse_known_args(words, options)
            options.handler = self.get_default("handler")
            return options
        if self._subcommands:
            return self.parse_args(words, options)
        try:
            return self.parse_intermixed_args(words, options)
        except Refusal as refusal:
            self.on_misuse(words, refusal)
            raise

    def error(self, message: str) -> NoReturn:
        raise Refusal(f"{self.prog}: {message}\nSee `{self.prog} --help`.", code="usage")


class ShowVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> NoReturn:
        from importlib.metadata import version

        say(f"artifactize {version('artifactize')}")
        parser.exit()


def add_global_options(parser: Parser) -> None:
    group = parser.add_argument_group("global options")
    # Without a default, one that is absent here does not undo one given before the command.
    add = partial(group.add_argument, default=argparse.SUPPRESS)
    add(
        "--repo",
        metavar="DIR",
        type=text,
        help="the project's folder (default: the one you are in)",
    )
    add("--state-dir", metavar="DIR", type=text, help="the server's state folder")
    add("--project", metavar="NAME", type=text, help="the Project on the server")
    add("--json", action="store_true", help="print the API's objects")


def add_waiting(parser: Parser, summary: str) -> None:
    parser.add_argument("--wait", action="store_true", help=summary)
    parser.add_argument(
        "--timeout", metavar="SECONDS", type=seconds, help="wait at most this long, then exit 3"
    )


def is_waiting(options: Options) -> bool:
    return bool(options.wait or options.timeout is not None)


def text(word: str) -> str:
    """An unset shell variable must not quietly stand for the default."""
    if not word:
        raise argparse.ArgumentTypeError("must not be empty")
    return word


def whole_number(least: int) -> Callable[[str], int]:
    def read(word: str) -> int:
        if not word.isdecimal() or int(word) < least:
            raise argparse.ArgumentTypeError(f"expected a whole number from {least}, not {word!r}")
        return int(word)

    return read


def amount(word: str) -> float:
    if not word.replace(".", "", 1).isdecimal():
        raise argparse.ArgumentTypeError(f"expected US dollars, such as 2.50, not {word!r}")
    return float(word)


def seconds(word: str) -> float:
    if not word.replace(".", "", 1).isdecimal():
        raise argparse.ArgumentTypeError(f"expected a number of seconds, not {word!r}")
    return float(word)
