"""Long polls."""

import time

from runs.models import Run, Topic
from runs.relay import wait_until
from runs.reports.gate import gate_of
from runs.reports.runs import revision_of

PROMPT_SECONDS = 0.015
NEWS_SECONDS = 0.2
"""Progress is told no more often than this. The end of a Run is told at once."""
GATE_SECONDS = 0.25


def await_end(run: Run, seconds: float) -> None:
    still_open = Run.objects.open().filter(pk=run.pk)
    wait_until(Topic.of_run(run.pk), lambda: not still_open.exists(), seconds, PROMPT_SECONDS)


def await_progress(run: Run, after: int, seconds: float) -> None:
    """Until the Run ends, or has changed since it was read or since the revision `after`."""
    deadline = time.monotonic() + seconds
    unchanged = Run.objects.open().filter(pk=run.pk, status=run.status, idle_since=run.idle_since)
    await_end(run, min(seconds, NEWS_SECONDS))
    wait_until(
        Topic.of_run(run.pk),
        lambda: not unchanged.exists() or revision_of(run) > after,
        max(deadline - time.monotonic(), 0),
        PROMPT_SECONDS,
    )


def await_gate(run: Run, seconds: float) -> None:
    """Until nothing under way can turn the Gate GREEN: no open Run, and no sign-off."""

    def settled() -> bool:
        run.refresh_from_db()
        return not gate_of(run)["pending"]

    wait_until(Topic.of_project(run.project_id), settled, seconds, GATE_SECONDS)
