from __future__ import annotations

from argparse import SUPPRESS, ArgumentTypeError
from collections.abc import Mapping
from typing import TYPE_CHECKING

from artifactize.cli import exits
from artifactize.cli.arguments import (
    Options,
    Parser,
    add_waiting,
    amount,
    is_waiting,
    text,
    whole_number,
)
from artifactize.cli.client import route
from artifactize.cli.context import Context
from artifactize.cli.following import follow
from artifactize.cli.output import say, warn
from artifactize.cli.selection import add_selection, selection_of
from artifactize.cli.upload import post_snapshot
from artifactize.cli.views.listing import show_one
from artifactize.cli.views.outcome import closing_line
from runs.errors import Refusal
from runs.states import Kind, RunStatus

if TYPE_CHECKING:
    from runs.reports.types import RunReport

_RUN_OPTIONS = (
    "jobs",
    "max_executions",
    "max_cost_usd",
    "speculate",
    "reuse_only",
    "request_review",
    "request_key",
)
_SUBJECT = "selectors", "eval", "profile"


def declare(parser: Parser) -> None:
    add_selection(parser)
    add = parser.add_argument
    add("--jobs", metavar="N", type=whole_number(1), help="run at most this many at once")
    add("--max-executions", metavar="N", type=whole_number(0), help="start at most this many")
    add("--max-cost-usd", metavar="AMOUNT", type=amount, help="call no model once this is spent")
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
    snapshot, run = post_snapshot(context, "runs", question)
    other = options.request_key and _judged_instead(run, snapshot, question)
    if other:
        warn(f"This --request-key was first used for {other}, so {run['run']} is not about these.")
    if options.detach or (options.json and not is_waiting(options)):
        return show_one(options, run, lambda accepted: say(*closing_line(accepted)))
    code = follow(context.client, run, options)
    if not options.request_key or code != 0:
        return code
    # The Run may be an old one, and 0 would say that what was asked for now has passed.
    gate = context.client.get(route("runs", run["run"], "gate"))
    if other or gate["status"] != RunStatus.GREEN:
        warn("That GREEN does not hold for what was asked. Use another --request-key.")
    return exits.of_status(RunStatus.ERROR if other else gate["status"])


def _judged_instead(run: RunReport, snapshot: str, question: Mapping[str, object]) -> str | None:
    if run["snapshot"] != snapshot:
        return "other files"
    if any((run["options"][name] or None) != (question.get(name) or None) for name in _SUBJECT):
        return "other Evals"
    return None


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
