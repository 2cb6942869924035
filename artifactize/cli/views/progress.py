"""A Run's progress as plain lines, for pipes and logs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from artifactize.cli.output import dim, say, say_all
from artifactize.cli.views.lines import INDENT, Line, labelled, request_line, signoff_lines
from artifactize.cli.views.words import count, duration
from runs.states import OPEN_RUN, RequestStatus

if TYPE_CHECKING:
    from runs.reports.types import Progress, RequestReport, RunReport

RESULTS = (RequestStatus.GREEN, RequestStatus.PROVISIONAL, RequestStatus.RED, RequestStatus.ERROR)


class PlainProgress:
    def __init__(self, run: RunReport) -> None:
        self._told: set[tuple[str, ...]] = set()
        say(*labelled(dim("Following"), count(run["eval_count"], "Eval"), run["url"]))

    def update(self, news: Progress) -> None:
        requests = news["requests"]
        say_all([*self._results(requests), *self._waits(requests), *self._notices(news)])

    def close(self) -> None:
        pass

    def _results(self, requests: Sequence[RequestReport]) -> Iterator[Line]:
        for request in requests:
            is_news = request["status"] in RESULTS and not request["reused"]
            if is_news and self._is_untold(request["id"], "result"):
                yield request_line(request)

    def _waits(self, requests: Sequence[RequestReport]) -> Iterator[Line]:
        """A review that is running has a reason only while it waits for its provider."""
        for request in requests:
            is_waiting = request["status"] == RequestStatus.RUNNING and request["reason"]
            if is_waiting and self._is_untold(request["id"], request["reason"]):
                yield request_line(request)

    def _notices(self, news: Progress) -> Iterator[Line]:
        """What a person can act on. Once the Run has ended, its outcome says so instead."""
        if news["status"] not in OPEN_RUN:
            return
        issued = []
        for request in news["requests"]:
            if request["status"] == RequestStatus.DEFERRED and self._is_untold(request["id"]):
                issued.append(request)
            elif (why := request["reason"]).startswith("Waiting for a worker") and self._is_untold(
                why
            ):
                yield request_line(request)
        if issued:
            yield from signoff_lines(issued)
            yield [INDENT, dim(_patience(news["idle_grace_seconds"]))]

    def _is_untold(self, *subject: str) -> bool:
        untold = subject not in self._told
        self._told.add(subject)
        return untold


def _patience(grace: int) -> str:
    if not grace:
        return "The Run will not wait. A later sign-off still counts."
    return (
        f"After its other work, the Run waits {duration(grace)} for a claim. "
        "A later sign-off still counts."
    )
