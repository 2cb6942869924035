"""Following a Run to its end."""

from __future__ import annotations

from contextlib import closing
from typing import TYPE_CHECKING

from artifactize.cli import exits
from artifactize.cli.arguments import Options
from artifactize.cli.client import Client, route
from artifactize.cli.output import is_terminal, print_json, warn
from artifactize.cli.views.outcome import show_outcome
from artifactize.cli.views.progress import PlainProgress
from artifactize.cli.waiting import Wait, how_to_go_on, leaving_it_running
from runs.states import OPEN_RUN, Kind, RunStatus

if TYPE_CHECKING:
    from runs.reports.types import Progress, RunReport


def follow(client: Client, run: RunReport, options: Options) -> int:
    """Print the Run as it goes and as it ends, and return the exit code."""
    wait = Wait(client, options.timeout)
    if run["status"] in OPEN_RUN:
        with leaving_it_running(run["run"]):
            run = _await_end(wait, run) if options.json else _watch(client, wait, run)
    if options.json:
        print_json(run)
    else:
        show_outcome(client, run)
    if run["status"] in OPEN_RUN:
        warn(f"Stopped waiting after {options.timeout:g} s. {how_to_go_on(run['run'])}")
        return exits.TIMED_OUT
    return exits.of_status(run["status"])


def _await_end(wait: Wait, run: RunReport) -> RunReport:
    while run["status"] in OPEN_RUN and not wait.is_over:
        run = wait.poll(route("runs", run["run"])) or run
    return run


def _watch(client: Client, wait: Wait, run: RunReport) -> RunReport:
    latest: Progress = run
    requests = {each["id"]: each for each in run["requests"]}
    with closing(_display(run)) as display:
        display.update(run)
        while latest["status"] in OPEN_RUN and not wait.is_over:
            news = wait.poll(route("runs", run["run"], "progress"), after=latest["revision"])
            if news is None:
                return run
            latest = news
            requests.update((each["id"], each) for each in latest["requests"])
            display.update(latest)
    by_machines = all(each["kind"] != Kind.HUMAN for each in requests.values())
    if by_machines and all(
        each["status"] == RunStatus.GREEN for each in (latest, *requests.values())
    ):
        # Nothing is left that only the whole Run could tell, and fetching a large one is slow.
        return {**run, **latest, "requests": list(requests.values())}
    whole: RunReport = client.get(route("runs", run["run"]))
    return whole


def _display(run: RunReport) -> PlainProgress:
    if not is_terminal():
        return PlainProgress(run)
    from artifactize.cli.views.live import LiveProgress

    return LiveProgress(run)
