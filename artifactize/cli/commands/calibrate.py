from argparse import ArgumentTypeError
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from artifactize.cli import exits
from artifactize.cli.arguments import Options, Parser, amount, text, whole_number
from artifactize.cli.context import Context
from artifactize.cli.iterations.destination import save
from artifactize.cli.iterations.playing import declare_outputs, see_through, show_forecast
from artifactize.cli.output import print_json, say
from runs.errors import LimitExceeded, Refusal
from runs.iterations.audit.documents import read_text
from runs.iterations.manifests.manifest_file import MAX_BYTES

_SETTINGS = "selector", "models", "reasoning", "limit", "repeats", "min_pass_rate", "max_cost_usd"


def declare(parser: Parser) -> None:
    add = partial(parser.add_argument, type=text)
    add("selector", metavar="ARTIFACT", nargs="?", help="or an Eval (default: the whole Project)")
    many = partial(add, action="append")
    many("--model", dest="models", metavar="PROVIDER/MODEL", required=True, help="one for each")
    many("--prompt", metavar="FILE", help="also try this in place of the sign-offs' {instruction}")
    add("--reasoning", metavar="EFFORT", help="for every model")
    add("--limit", metavar="N", type=whole_number(1), help="use the newest N (default: 100)")
    add("--repeats", metavar="N", type=whole_number(1), help="ask each this many times")
    add("--min-pass-rate", metavar="RATE", type=_rate, help="exit 0 from this agreement, as 0.9")
    add("--max-cost-usd", metavar="USD", type=amount, help="begin no call once this is spent")
    flag = partial(parser.add_argument, action="store_true")
    flag("--force", help="sample every cell afresh")
    flag("--dry-run", help="stop after the forecast")
    add("--manifest-out", metavar="FILE", help="save the manifest, to edit and give to iterate")
    declare_outputs(parser)
    parser.handle_with(_calibrate)


def _calibrate(options: Options) -> int:
    context = Context(options)
    body = {name: value for name in _SETTINGS if (value := getattr(options, name)) is not None}
    body |= {"prompts": _prompts(options.prompt or ()), "force": options.force}
    planned = context.client.post(context.route("calibrations", "forecast"), body)
    if options.manifest_out:
        save(options.manifest_out, planned["manifest"].encode())
    if not options.json:
        say(planned["summary"])
        say()
        show_forecast(planned["forecast"])
    elif options.dry_run:
        print_json(planned)
    if options.dry_run:
        return exits.OK
    return see_through(context, context.client.post(context.route("calibrations"), body), options)


def _rate(word: str) -> float:
    if not word.replace(".", "", 1).isdecimal() or float(word) > 1:
        raise ArgumentTypeError(f"expected a number from 0 to 1, such as 0.9, not {word!r}")
    return float(word)


def _prompts(paths: Sequence[str]) -> dict[str, str]:
    """By their files' names, or by their paths if those are not distinct."""
    names = [Path(path).stem for path in paths]
    return dict(
        zip(names if len({*names}) == len(names) else paths, map(_read, paths), strict=True)
    )


def _read(path: str) -> str:
    try:
        with open(path, "rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise Refusal(f"{path}: {error.strerror}.") from None
    if len(content) > MAX_BYTES:
        raise LimitExceeded(f"{path} is past the limit manifest_bytes, 1 MiB.")
    if not (prompt := read_text(path, content).replace("\r\n", "\n").strip()):
        raise Refusal(f"{path} is empty.")
    return prompt
