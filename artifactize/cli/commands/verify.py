from argparse import SUPPRESS, ArgumentTypeError

from artifactize.cli.arguments import Options, Parser, add_waiting, is_waiting, text, whole_number
from artifactize.cli.context import Context
from artifactize.cli.following import follow
from artifactize.cli.output import say
from artifactize.cli.selection import add_selection, selection_of
from artifactize.cli.upload import post_snapshot
from artifactize.cli.views.listing import show_one
from artifactize.cli.views.outcome import closing_line
from runs.errors import Refusal
from runs.states import Kind

_RUN_OPTIONS = "jobs", "max_executions", "speculate", "reuse_only", "request_review", "request_key"


def declare(parser: Parser) -> None:
    add_selection(parser)
    add = parser.add_argument
    add("--jobs", metavar="N", type=whole_number(1), help="run at most this many at once")
    add("--max-executions", metavar="N", type=whole_number(0), help="start at most this many")
    add("--speculate", action="store_true", help="start machine Evals ahead of their dependencies")
    add(
        "--reuse-only",
        metavar="KINDS",
        type=_kinds,
        action="extend",
        default=[],
        help=f"never execute these kinds: {','.join(Kind)}",
    )
    add("--request-review", action="store_true", help="ask people, where a Project wants this said")
    add("--request-key", metavar="KEY", type=text, help="the same key returns the same Run")
    add("--detach", action="store_true", help="print the accepted Run and exit 0")
    add_waiting(parser, "with --json, wait for the end and exit with the Run's status")
    add("--defer-human", action="store_true", help=SUPPRESS)
    parser.handle_with(_verify)


def _verify(options: Options) -> int:
    _check(options)
    context = Context(options)
    question = selection_of(options, context) | {
        name: getattr(options, name) for name in _RUN_OPTIONS
    }
    run = post_snapshot(context, "runs", question)
    if options.detach or (options.json and not is_waiting(options)):
        return show_one(options, run, lambda accepted: say(*closing_line(accepted)))
    return follow(context.client, run, options)


def _check(options: Options) -> None:
    if options.defer_human:
        raise Refusal(
            "--defer-human was removed in 0.16.0; remove it. A sign-off never holds up other "
            "Evals. To end a Run without waiting for people, use "
            "`artifactize limits --signoff-idle-grace 0`.",
            code="usage",
        )
    if not (options.all or options.selectors or options.eval):
        raise Refusal("Say what to verify: --all, ARTIFACT or ARTIFACT/EVAL.", code="usage")
    if options.detach and is_waiting(options):
        raise Refusal("--detach does not go with --wait or --timeout.", code="usage")


def _kinds(word: str) -> list[Kind]:
    try:
        return [Kind(name.strip()) for name in word.lower().split(",")]
    except ValueError:
        raise ArgumentTypeError(f"expected some of {','.join(Kind)}, not {word!r}") from None
