"""The options that ask for report files. Only this module is loaded when none does."""

from argparse import ArgumentParser
from collections.abc import Sequence
from contextlib import suppress

from artifactize.cli.arguments import Options, Parser, text
from runs.errors import Refusal

_FORMATS = {"junit": "JUnit XML", "sarif": "SARIF", "markdown": "a Markdown summary"}


def add_reports(parser: Parser) -> None:
    for name, title in _FORMATS.items():
        parser.add_argument(f"--{name}", metavar="FILE", type=text, help=f"write {title}")
    parser.on_misuse = _report_misuse


def report_paths(options: Options) -> dict[str, str]:
    return {name: path for name in _FORMATS if (path := getattr(options, name))}


def _report_misuse(words: Sequence[str], refusal: Refusal) -> None:
    lenient = ArgumentParser(add_help=False, allow_abbrev=False)
    for name in _FORMATS:
        lenient.add_argument(f"--{name}", nargs="?")
    if paths := report_paths(lenient.parse_known_args(words)[0]):
        from artifactize.cli.reports import cases, files

        with suppress(Refusal):
            files.discard(paths)
            files.write(paths, cases.failure(refusal.detail, None))
