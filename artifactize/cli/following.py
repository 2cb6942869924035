"""Following a Run to its end."""

from __future__ import annotations

from collections.abc import Callable, Iterator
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

Unfinished = Callable[["Progress"], bool]


def is_open(run: Progress) -> bool:
    return run["status"] in OPEN_RUN


def is_busy(run: Progress) -> bool:
    return run["busy"]


def follow(client: Client, run: RunReport, options: Options) -> int:
    """Print the Run as it goes and as it ends, and return the exit code."""
    run = follow_while(is_open, client, Wait(client, options.timeout), run, options)
    return exits.TIMED_OUT if is_open(run) else exits.of_status(run["status"])


def follow_while(
    unfinished: Unfinished, client: Client, wait: Wait, run: RunReport, options: Options
) -> RunReport:
    """The Run that it returns is still unfinished if the time ran out."""
    while unfinished(run) and not wait.is_over:
        with leaving_it_running(run["run"]):
            run = (_await if options.json else _watch)(unfinished, wait, run)
    if options.json:
        print_json(run)
    else:
        show_outcome(client, run)
    if unfinished(run):
        warn(f"Stopped waiting after {options.timeout:g} s. {how_to_go_on(run['run'])}")
    return run


def _await(unfinished: Unfinished, wait: Wait, run: RunReport) -> RunReport:
    path = route("runs", run["run"])
    if unfinished is not is_open:  # A Run's own long poll tells only of its end.
        for _ in _news(unfinished, wait, run):
            pass
        run = _whole(wait, run)
    while unfinished(run) and not wait.is_over:
        run = wait.poll(path) or run
    return run


def _news(unfinished: Unfinished, wait: Wait, latest: Progress) -> Iterator[Progress]:
    path = route("runs", latest["run"], "progress")
    while unfinished(latest) and not wait.is_over:
        if news := wait.poll(path, after=latest["revision"]):
            yield (latest := news)


def _watch(unfinished: Unfinished, wait: Wait, run: RunReport) -> RunReport:
    latest: Progress = run
    requests = {each["id"]: each for each in run["requests"]}
    with closing(_display(run)) as display:
        display.update(run)
        for latest in _news(unfinished, wait, run):
            requests.update((each["id"], each) for each in latest["requests"])
            display.update(latest)
    by_machines = all(each["kind"] != Kind.HUMAN for each in requests.values())
    if by_machines and all(
        each["status"] == RunStatus.GREEN for each in (latest, *requests.values())
    ):
        # Nothing is left that only the whole Run could tell, and fetching a large one is slow.
        return {**run, **latest, "requests": list(requests.values())}
    return _whole(wait, run)


def _whole(wait: Wait, run: RunReport) -> RunReport:
    """As it is now, or as it was if the time ran out while the server was away."""
    whole: RunReport | None = wait.poll(route("runs", run["run"]), longest=0)
    return whole or run


def _display(run: RunReport) -> PlainProgress:
    if not is_terminal():
        return PlainProgress(run)
    from artifactize.cli.views.live import LiveProgress

    return LiveProgress(run)
