from functools import partial

from artifactize.cli.arguments import Options, Parser, seconds, text
from artifactize.cli.iterations.comparing import compare
from artifactize.cli.iterations.playing import play
from runs.errors import Refusal

_ONLY_WITH_A_MANIFEST = "out", "html_out", "timeout"


def declare(parser: Parser) -> None:
    add = partial(parser.add_argument, type=text)
    add("manifest", metavar="MANIFEST", nargs="?", help="a .toml or .json file")
    add("--out", metavar="DIR", help="save every cell here (default: the manifest's artifact_root)")
    add("--timeout", metavar="SECONDS", type=seconds, help="wait at most this long, then exit 3")
    add(
        "--diff",
        nargs=2,
        metavar=("BASELINE", "CANDIDATE"),
        help="compare two ids, folders or summary files; BASELINE may be `pinned`",
    )
    add("--variants", nargs=2, metavar=("A", "B"), help="with --diff, compare variant A with B")
    add("--report-out", metavar="FILE", help="save the report or diff as JSON")
    add("--markdown-out", metavar="FILE", help="save it as Markdown")
    add("--csv-out", metavar="FILE", help="save it as CSV")
    add("--html-out", metavar="FILE", help="save the report as one self-contained page")
    parser.handle_with(_iterate)


def _iterate(options: Options) -> int:
    if bool(options.manifest) == bool(options.diff):
        raise Refusal("Give either a MANIFEST or --diff BASELINE CANDIDATE.", code="usage")
    if options.manifest:
        if options.variants:
            raise Refusal("--variants goes with --diff.", code="usage")
        return play(options)
    for name in _ONLY_WITH_A_MANIFEST:
        if getattr(options, name) is not None:
            raise Refusal(f"--{name.replace('_', '-')} does not go with --diff.", code="usage")
    return compare(options)
