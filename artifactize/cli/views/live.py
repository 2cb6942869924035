"""A Run's progress on a terminal, redrawn in place and gone when the Run ends."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterator
from heapq import nsmallest
from typing import TYPE_CHECKING

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from artifactize.cli.output import one_line, say_all
from artifactize.cli.views.progress import PlainProgress
from artifactize.cli.views.words import dotted, duration, moment
from runs.states import RequestStatus as Status

if TYPE_CHECKING:
    from runs.reports.types import Progress, RequestReport, RunReport

_UNFINISHED = (Status.RUNNING, Status.QUEUED, Status.DEFERRED, Status.WAIT_DEPENDENCY)
_FAILED = (Status.RED, Status.ERROR)
_LISTED = (Status.RUNNING, *_FAILED, Status.DEFERRED, Status.QUEUED)
_MOST_ROWS = 8


class LiveProgress(PlainProgress):
    def __init__(self, run: RunReport) -> None:
        super().__init__(run)
        self._latest: Progress = run
        self._requests: dict[str, RequestReport] = {}
        self._shown: list[RequestReport] = []
        self._tally: Counter[Status] = Counter()
        self._spinner = Spinner("dots", style="cyan")
        self._console = Console()
        self._live = self._new_live()

    def update(self, news: Progress) -> None:
        self._requests.update((each["id"], each) for each in news["requests"])
        requests = self._requests.values()
        # The drawing thread reads these, so each is replaced whole.
        self._latest = news
        self._tally = Counter(each["status"] for each in requests)
        listed = (each for each in requests if each["status"] in _LISTED)
        self._shown = nsmallest(_MOST_ROWS, listed, lambda each: _LISTED.index(each["status"]))
        if notices := list(self._notices(news)):
            self._live.stop()  # Printed through rich, a link would be broken at the margin.
            say_all(notices)
            self._live = self._new_live()  # The old one would erase as many lines as it last drew.
        self._live.start(refresh=True)

    def close(self) -> None:
        self._live.stop()

    def _new_live(self) -> Live:
        return Live(
            console=self._console,
            get_renderable=self._draw,
            transient=True,
            refresh_per_second=10,
            redirect_stdout=False,
        )

    def _draw(self) -> RenderableType:
        total, failed = self._latest["eval_count"], sum(self._tally[each] for each in _FAILED)
        done = self._tally.total() - sum(self._tally[each] for each in _UNFINISHED)
        summary = dotted(
            f"{done:,} of {total:,}",
            f"{self._latest['reused_count']:,} reused" if self._latest["reused_count"] else None,
            f"{failed:,} failed" if failed else None,
            self._countdown(),
        )
        bar = ProgressBar(total, done, width=24, complete_style="red" if failed else "green")
        heading = Table.grid(padding=(0, 1))
        heading.add_row(self._spinner, bar, Text(summary))
        return Group(heading, *self._rows())

    def _rows(self) -> Iterator[Text]:
        for request in self._shown:
            status, claimant = request["status"], request["claimed_by"]
            remark = f"claimed by {claimant}" if claimant else request["reason"]
            if status == Status.RUNNING and request["started_at"]:
                elapsed = time.time() - moment(request["started_at"]).timestamp()
                remark = dotted(_whole_seconds(elapsed), remark)
            yield Text.assemble(
                (f"  {one_line(status):<10}", "red" if status in _FAILED else "cyan"),
                one_line(request["eval"]),
                (f"  {one_line(remark)}", "dim"),
                no_wrap=True,
                overflow="ellipsis",
            )

    def _countdown(self) -> str | None:
        if not (until := self._latest["idle_until"]):
            return None
        return f"waiting {_whole_seconds(moment(until).timestamp() - time.time())} more for a claim"


def _whole_seconds(seconds: float) -> str:
    return duration(max(int(seconds), 0))
