"""The tools. Their docstrings are what a model reads. None claims, signs, waives or forces."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from artifactize.cli.arguments import Options
from artifactize.cli.client import route
from artifactize.cli.context import Context
from artifactize.cli.mcp import answers
from artifactize.cli.mcp.excerpts import excerpt
from artifactize.cli.output import as_text
from artifactize.cli.upload import post_snapshot, scan_project
from artifactize.cli.views import lines
from artifactize.cli.views.forecast import forecast_lines
from artifactize.cli.waiting import Wait
from runs.errors import NotFound

if TYPE_CHECKING:
    from runs.reports.types import RequestReport, RunReport

Selectors = Annotated[
    tuple[str, ...], Field(description="Each is ARTIFACT or ARTIFACT/EVAL. None means all.")
]
RunId = Annotated[str, Field(description="A Run's id. By default, this checkout's newest.")]
EvalId = Annotated[str, Field(description="ARTIFACT/EVAL, or ARTIFACT for all of its Evals.")]
Seconds = Annotated[float, Field(ge=0, le=3600, description="The longest time to wait.")]
Part = Annotated[int, Field(ge=1, description="A long answer comes in parts, and says so.")]

WAIT_SECONDS = 45
"""Clients commonly give up on a call after a minute."""


class Tools:
    """Each call has a Context, and so a connection, of its own: calls may overlap."""

    def __init__(self, options: Options) -> None:
        self._options = options

    def status(self, selectors: Selectors = (), part: Part = 1) -> str:
        """Say which Evals the files on disk still need, and which changes caused that.

        It runs no Eval and costs nothing.
        """
        context = Context(self._options)
        _, forecast = post_snapshot(context, "status", _question(context, selectors))
        is_satisfied = forecast["satisfied"] is True
        first = "SATISFIED: nothing selected needs judging." if is_satisfied else "NOT SATISFIED."
        return _answer(first, forecast_lines(forecast), part)

    def verify(self, selectors: Selectors = (), wait_seconds: Seconds = WAIT_SECONDS) -> str:
        """Judge the files on disk, reusing every verdict whose content is unchanged.

        Only an answer that begins with PASSED is a pass, and that takes a call with no selectors.
        It does not wait for people.
        """
        context = Context(self._options)
        question = _question(context, selectors) | {"recursive": True}
        _, run = post_snapshot(context, "runs", question)
        return _awaited(context, run, wait_seconds, for_people=False, part=1)

    def wait(
        self,
        run: RunId = "",
        wait_seconds: Seconds = WAIT_SECONDS,
        for_people: Annotated[bool, Field(description="Also wait for its sign-offs.")] = False,
        part: Part = 1,
    ) -> str:
        """Wait for a Run, and give its result as it stands now, as verify does."""
        context = Context(self._options)
        return _awaited(context, _find(context, run), wait_seconds, for_people, part)

    def waiting(self, part: Part = 1) -> str:
        """List the Project's sign-offs that wait for people, with links to pass on to them."""
        context = Context(self._options)
        signoffs = list(context.client.items(context.route("signoffs")))
        return _answer(f"Sign-offs waiting: {len(signoffs)}.", lines.signoff_lines(signoffs), part)

    def findings(self, run: RunId = "", eval: EvalId = "", part: Part = 1) -> str:
        """Give in full what models found in a Run, with files and lines where they named them."""
        context = Context(self._options)
        found = _find(context, run)
        said = list(answers.finding_lines(context.client, _chosen(found, eval)))
        return _answer(f"What models said in {found['run']}:", said or [["None is asked."]], part)

    def comments(self, run: RunId = "", eval: EvalId = "", part: Part = 1) -> str:
        """Give people's verdicts on a Run, their reasons, and their comments on lines."""
        context = Context(self._options)
        found = _find(context, run)
        said = list(answers.comment_lines(context.client, found, _chosen(found, eval)))
        return _answer(f"What people said of {found['run']}:", said or [["None is asked."]], part)

    def logs(
        self,
        eval: Annotated[str, Field(min_length=1, description="ARTIFACT/EVAL")],
        run: RunId = "",
        containing: Annotated[str, Field(description="Keep only the lines with this text.")] = "",
        part: Part = 1,
    ) -> str:
        """Give a command's output or a model's conversation, the end first."""
        context = Context(self._options)
        request, *others = _chosen(_find(context, run), eval)
        if others:
            raise NotFound(f"{eval} has several Evals. Name one, such as {request['eval']}.")
        log = as_text(answers.log_lines(context.client, request)).splitlines(keepends=True)
        kept = "".join(line for line in log if containing.casefold() in line.casefold())
        first = as_text([lines.request_line(request)])
        return first + excerpt(kept or "No such output.", part, from_end=True)


def _question(context: Context, selectors: Iterable[str]) -> dict[str, object]:
    return {"selectors": list(selectors), "lane": context.default_lane}


def _find(context: Context, run: str) -> RunReport:
    if not run:
        newest = list(context.client.items(context.route("runs"), 1, lane=context.default_lane))
        if not newest:
            raise NotFound("This checkout has no Run yet. Call verify.")
        run = newest[0]["run"]
    report: RunReport = context.client.get(route("runs", run))
    return report


def _chosen(run: RunReport, name: str) -> list[RequestReport]:
    def is_named(eval_id: str) -> bool:
        return name in ("", eval_id) or eval_id.startswith((f"{name}/", f"{name}:"))

    chosen = [each for each in run["requests"] if is_named(each["eval"])]
    if name and not chosen:
        raise NotFound(f"{run['run']} has no Eval {name}.")
    return chosen


def _awaited(context: Context, run: RunReport, seconds: float, for_people: bool, part: int) -> str:
    client, name = context.client, run["run"]
    wait, progress = Wait(client, seconds), run
    while progress["busy"] and not wait.is_over:
        progress = wait.poll(route("runs", name, "progress"), after=progress["revision"]) or run
    while for_people and not wait.is_over:
        if (gate := wait.poll(route("runs", name, "gate"))) and not gate["pending"]:
            break
    run, gate = client.get(route("runs", name)), client.get(route("runs", name, "gate"))
    headline = answers.headline(run, gate, lambda: scan_project(context).root)
    return _answer(headline, answers.result_lines(client, run, gate), part)


def _answer(first: str, rest: Iterable[lines.Line], part: int) -> str:
    return as_text([[first]]) + excerpt(as_text(rest), part)
