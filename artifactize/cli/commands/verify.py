from __future__ import annotations

import os
from argparse import SUPPRESS, ArgumentTypeError
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property, partial
from typing import TYPE_CHECKING, cast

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
from artifactize.cli.ci.jobs import job_of
from artifactize.cli.client import route
from artifactize.cli.context import Context
from artifactize.cli.following import follow_while, is_busy, is_open
from artifactize.cli.output import say, warn
from artifactize.cli.reports.options import add_reports, report_paths
from artifactize.cli.selection import add_selection, selection_of
from artifactize.cli.upload import post_snapshot
from artifactize.cli.views.listing import show_one
from artifactize.cli.views.outcome import closing_line
from artifactize.cli.waiting import Wait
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
    add("--ci", action="store_true", help="leave sign-offs to the commit status; selects all")
    add_reports(parser)
    add("--defer-human", action="store_true", help=SUPPRESS)
    parser.handle_with(_verify)


class _Verification:
    def __init__(self, options: Options) -> None:
        self._options, self._context = options, Context(options)
        self._origin: dict[str, object] | None = None
        self._run: RunReport | None = None
        self._other: str | None = None
        """What an earlier Run with this --request-key judged instead."""

    @cached_property
    def _wait(self) -> Wait:
        return Wait(self._context.client, self._options.timeout)

    def verify(self) -> int:
        options = self._options
        _check(options)
        run = self._run = self._submit()
        if self._other:
            warn(self._mismatch)
        if options.detach or (options.json and not _must_wait(options)):
            return show_one(options, run, lambda accepted: say(*closing_line(accepted)))
        unfinished = is_busy if options.ci else is_open
        run = follow_while(unfinished, self._context.client, self._wait, run, options)
        return exits.TIMED_OUT if unfinished(run) else self._exit_code(run)

    def verify_and_report(self, paths: Mapping[str, str]) -> int:
        from artifactize.cli.reports import cases, files, gathering

        try:
            files.discard(paths)
            code = self.verify()
            assert self._run
            if self._other:
                report = cases.failure(self._mismatch, self._run)
            else:
                report = gathering.gather(self._context, self._wait, self._run["run"])
            if "sarif" in paths:
                report = gathering.with_places(report, self._context.root)
        except BaseException as error:
            cause = error.detail if isinstance(error, Refusal) else "The command was cut short."
            with suppress(Refusal):  # The first failure is the one to tell.
                files.write(paths, cases.failure(cause, self._run))
            raise
        files.write(paths, report)
        return code

    def _submit(self) -> RunReport:
        options, context = self._options, self._context
        question = selection_of(options, context) | {
            name: getattr(options, name) for name in _RUN_OPTIONS
        }
        # If only the answer was lost, asking again with the same key finds the Run.
        question["request_key"] = options.request_key or f"once:{os.urandom(16).hex()}"
        post = partial(post_snapshot, context, "runs", question, self._find_origin)
        snapshot, run = Wait(context.client, options.timeout).insist(post, if_met=not options.ci)
        if options.request_key:
            self._other = self._judged_instead(run, snapshot, question)
        return cast("RunReport", run)

    def _find_origin(self) -> dict[str, object]:
        if (job := job_of(os.environ)) or self._options.ci:
            from artifactize.cli.ci.origin import origin_of

            self._origin = origin_of(self._context.root, job)
        return {"origin": self._origin} if self._origin else {}

    def _judged_instead(
        self, run: RunReport, snapshot: str, question: Mapping[str, object]
    ) -> str | None:
        if run["snapshot"] != snapshot:
            return "other files"
        if any((run["options"][name] or None) != (question.get(name) or None) for name in _SUBJECT):
            return "other Evals"
        # Its status would be on that commit, and nothing would hold this one.
        if self._options.ci and _commit(run["options"].get("origin")) != _commit(self._origin):
            return "another commit"
        return None

    @property
    def _mismatch(self) -> str:
        assert self._run
        run_id = self._run["run"]
        return (
            f"This --request-key was first used for {self._other}, so {run_id} is not about these."
        )

    def _exit_code(self, run: RunReport) -> int:
        options = self._options
        code = exits.OK if is_open(run) else exits.of_status(run["status"])
        if options.ci and not self._other:
            from artifactize.cli.ci.handover import hand_over

            of_gate = hand_over(self._context.client, run["run"])
            return of_gate if code == exits.OK or run["status"] == RunStatus.YELLOW else code
        if not options.request_key or code != exits.OK:
            return code
        # The Run may be an old one, and 0 would say that what was asked for now has passed.
        gate = self._wait.get(route("runs", run["run"], "gate"))
        if self._other or gate["status"] != RunStatus.GREEN:
            warn("That GREEN does not hold for what was asked. Use another --request-key.")
        return exits.of_status(RunStatus.ERROR if self._other else gate["status"])


def _verify(options: Options) -> int:
    verification, paths = _Verification(options), report_paths(options)
    return verification.verify_and_report(paths) if paths else verification.verify()


def _must_wait(options: Options) -> bool:
    return is_waiting(options) or options.ci or bool(report_paths(options))


def _commit(origin: object) -> object:
    return origin["commit"] if isinstance(origin, dict) else None


def _check(options: Options) -> None:
    if options.defer_human:
        raise Refusal(
            "--defer-human was removed in 0.16.0; remove it. A sign-off never holds up other "
            "Evals. To end a Run without waiting for people, use "
            "`artifactize limits --signoff-idle-grace 0`.",
            code="usage",
        )
    if not (options.all or options.selectors or options.eval or options.ci):
        raise Refusal("Say what to verify: --all, ARTIFACT or ARTIFACT/EVAL.", code="usage")
    if options.detach and _must_wait(options):
        raise Refusal(
            "--detach does not go with --wait, --timeout, --ci or a report.", code="usage"
        )


def _kinds(word: str) -> list[Kind]:
    try:
        return [Kind(name.strip()) for name in word.lower().split(",")]
    except ValueError:
        raise ArgumentTypeError(f"expected some of {','.join(Kind)}, not {word!r}") from None
