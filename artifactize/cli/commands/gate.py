from __future__ import annotations

from operator import itemgetter
from typing import TYPE_CHECKING

from artifactize.cli import exits
from artifactize.cli.arguments import Options, Parser, add_waiting, is_waiting, text
from artifactize.cli.client import route
from artifactize.cli.context import Context
from artifactize.cli.output import YELLOW, Styled, dim, say, warn
from artifactize.cli.views.families import folded
from artifactize.cli.views.lines import INDENT, labelled, people
from artifactize.cli.views.listing import show_one
from artifactize.cli.waiting import Wait
from runs.states import RunStatus

if TYPE_CHECKING:
    from runs.reports.types import Gate


def declare(parser: Parser) -> None:
    parser.add_argument("run", metavar="RUN", type=text)
    add_waiting(
        parser, "wait while the Run or a repeat is open, or only sign-offs in the queue remain"
    )
    parser.handle_with(_gate)


def _gate(options: Options) -> int:
    client, path = Context(options).client, route("runs", options.run, "gate")
    wait = Wait(client, options.timeout)
    gate = client.get(path)
    while is_waiting(options) and gate["pending"] and not wait.is_over:
        gate = wait.poll(path) or gate
    show_one(options, gate, _show)
    if is_waiting(options) and gate["pending"]:
        warn(f"Stopped waiting after {options.timeout:g} s.")
        return exits.TIMED_OUT
    return exits.of_status(gate["status"])


def _show(gate: Gate) -> None:
    alike = itemgetter("status", "reason")
    for name, blocker in folded(gate["blocking"], lambda each: each["eval"] or gate["run"], alike):
        say(*labelled(blocker["status"], name, blocker["reason"]))
        if blocker["status"] == RunStatus.YELLOW:  # All else is for the submitter to mend.
            say(INDENT, blocker["url"], "  ", dim(f"It is up to {people(blocker['who'])}."))
    for waiver in gate["waived"]:
        own = " (self-approved)" if waiver["self_approved"] else ""
        remark = f"By {waiver['author']}{own}: {waiver['reason']}"
        say(*labelled(Styled("Waived", YELLOW), waiver["eval"], remark))
    remarks = [
        gate["selectors"] and f"Only for {', '.join(gate['selectors'])}.",
        gate["profile"] and f"With the profile {gate['profile']}.",
        gate["open"] and "The Run is still open.",
    ]
    remark = " ".join(each for each in remarks if isinstance(each, str))
    say(*labelled(gate["status"], f"Gate of {gate['run']}", remark))
