from functools import partial

from artifactize.cli.arguments import Options, Parser, text
from artifactize.cli.iterations.comparing import compare
from artifactize.cli.iterations.playing import declare_outputs, forecast, play, resume
from runs.errors import Refusal

_ONLY_WITH_A_MANIFEST = "out", "force", "dry_run"


def declare(parser: Parser) -> None:
    add = partial(parser.add_argument, type=text)
    add("manifest", metavar="MANIFEST", nargs="?", help="a .toml or .json file")
    add("--out", metavar="DIR", help="save every cell here (default: the manifest's artifact_root)")
    flag = partial(parser.add_argument, action="store_true", default=None)
    flag("--force", help="sample every live cell afresh")
    flag("--dry-run", help="say what would be reused and played, and what it would cost")
    add("--resume", metavar="ITERATION", help="finish a live Iteration that was stopped")
    add(
        "--diff",
        nargs=2,
        metavar=("BASELINE", "CANDIDATE"),
        help="compare two ids, folders or summary files; BASELINE may be `pinned`",
    )
    add("--variants", nargs=2, metavar=("A", "B"), help="with --diff, compare variant A with B")
    declare_outputs(parser)
    parser.handle_with(_iterate)


def _iterate(options: Options) -> int:
    if sum(map(bool, (options.manifest, options.diff, options.resume))) != 1:
        raise Refusal(
            "Give either a MANIFEST or --diff BASELINE CANDIDATE or --resume ITERATION.",
            code="usage",
        )
    if options.diff:
        _refuse(options, "--diff", *_ONLY_WITH_A_MANIFEST, "html_out", "timeout")
        return compare(options)
    if options.variants:
        raise Refusal("--variants goes with --diff.", code="usage")
    if options.resume:
        _refuse(options, "--resume", *_ONLY_WITH_A_MANIFEST)
        return resume(options)
    return forecast(options) if options.dry_run else play(options)


def _refuse(options: Options, mode: str, *names: str) -> None:
    for name in names:
        if getattr(options, name) is not None:
            raise Refusal(f"--{name.replace('_', '-')} does not go with {mode}.", code="usage")
