from __future__ import annotations

from typing import TYPE_CHECKING

from artifactize.cli import exits
from artifactize.cli.arguments import Options, Parser, add_waiting, is_waiting, text
from artifactize.cli.client import route
from artifactize.cli.context import Context
from artifactize.cli.output import say, warn
from artifactize.cli.views.lines import INDENT, labelled
from artifactize.cli.views.listing import show_one
from artifactize.cli.waiting import Wait
from runs.states import RunStatus

if TYPE_CHECKING:
    from runs.reports.types import Gate


def declare(parser: Parser) -> None:
    parser.add_argument("run", metavar="RUN", type=text)
    add_waiting(parser, "wait while the Run is open or only sign-offs in the queue remain")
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
    for blocker in gate["blocking"]:
        say(*labelled(blocker["status"], blocker["eval"] or gate["run"], blocker["reason"]))
        if blocker["status"] == RunStatus.YELLOW:
            say(INDENT, blocker["url"])
    remarks = [
        gate["selectors"] and f"Only for {', '.join(gate['selectors'])}.",
        gate["profile"] and f"With the profile {gate['profile']}.",
        gate["open"] and "The Run is still open.",
    ]
    remark = " ".join(each for each in remarks if isinstance(each, str))
    say(*labelled(gate["status"], f"Gate of {gate['run']}", remark))
