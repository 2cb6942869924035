"""What the tools say about a Run. Others' words stay behind a bar, so none poses as a verdict."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from artifactize.cli.client import Client, route
from artifactize.cli.views import lines
from artifactize.cli.views.convergence import survivor_words
from artifactize.cli.views.lines import Line
from artifactize.cli.views.outcome import grounds_of, outcome_lines
from artifactize.cli.views.transcript import transcript_lines
from runs.states import BY_MODELS, Kind, RequestStatus, RunStatus

if TYPE_CHECKING:
    from runs.reports.types import Gate, RequestReport, RunReport

_MEANINGS = {
    RunStatus.RED: "An Eval failed. Mend what it found, and verify again.",
    RunStatus.ERROR: "Something could not be judged. That is neither a pass nor a failure.",
    RunStatus.INCOMPLETE: "Something was not judged.",
    RunStatus.YELLOW: "Only people's sign-offs remain. You cannot give them: tell your user.",
}
_ENDED = ("GREEN", "PROVISIONAL", "RED")


def headline(run: RunReport, gate: Gate, on_disk: Callable[[], str]) -> str:
    """From the Gate, which follows the sign-offs and revocations that came after the Run.

    An agent stops at PASSED, so that takes all Evals, and the Snapshot that is `on_disk` now.
    """
    name, status = run["run"], gate["status"]
    if run["busy"]:
        return f"NOT PASSED YET: {name} is still running. Call wait."
    if status != RunStatus.GREEN:
        return f"NOT PASSED: the Gate of {name} is {status}. {_MEANINGS[status]}"
    green = f"the Gate of {name} is GREEN"
    if on_disk() != gate["snapshot"]:
        return f"NOT PASSED YET: {green}, but the files on disk are not its files. Call verify."
    if gate["selectors"]:
        scope = ", ".join(gate["selectors"])
        return f"NOT PASSED YET: {green}, but only for {scope}. Call verify with no selectors."
    if gate["profile"]:
        return f"NOT PASSED YET: {green}, but under the profile {gate['profile']}. Call verify."
    waived = f" Waived by a maintainer: {len(gate['waived'])}." if gate["waived"] else ""
    return f"PASSED: {green}, for every Eval, on the files on disk.{waived}"


def result_lines(client: Client, run: RunReport, gate: Gate) -> list[Line]:
    *outcome, _ = outcome_lines(client, run)  # Its last line is a status that may be out of date.
    passed = {each["id"] for each in run["requests"] if each["status"] == RequestStatus.GREEN}
    overturned = [
        lines.labelled(each["status"], each["eval"] or "", each["reason"])
        for each in gate["blocking"]
        if each["request"] in passed
    ]
    return [*overturned, *outcome, [run["url"]]]


def finding_lines(client: Client, requests: list[RequestReport]) -> Iterator[Line]:
    for request in requests:
        if request["kind"] not in BY_MODELS:
            continue
        receipt = request["receipt"]
        if request["status"] not in _ENDED or not receipt:
            yield [*lines.request_line(request), "  Not judged, so it has no findings."]
        elif request["kind"] == Kind.CONVERGE and not receipt["waiver"]:
            survivors = client.get(route("receipts", receipt["id"]))["fields"]["findings"]
            yield [*lines.request_line(request), f"  Findings: {len(survivors)}"]
            for each in survivors:
                yield from _quoted(f"{survivor_words(each)}\n{each['detail']}")
        else:
            yield lines.request_line(request)
            yield from _quoted(grounds_of(client, request))


def comment_lines(client: Client, run: RunReport, requests: list[RequestReport]) -> Iterator[Line]:
    for request in requests:
        if request["kind"] == Kind.HUMAN:
            yield lines.request_line(request)
            yield from _quoted(grounds_of(client, request))
            yield from lines.comment_lines(
                c for c in run["comments"] if c["eval"] == request["eval"]
            )


def log_lines(client: Client, request: RequestReport) -> list[Line]:
    if request["kind"] in BY_MODELS:
        return transcript_lines(client.get(route("requests", request["id"], "transcript")))
    return _quoted(client.get(route("requests", request["id"], "logs"))["log"])


def _quoted(text: str) -> list[Line]:
    return [lines.quoted(line) for line in text.splitlines()]
