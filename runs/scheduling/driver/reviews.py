"""Reviews by models, which all wait on one event loop in a thread of its own."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any

from runs.agents.conversation import Failure
from runs.agents.readers import Readers
from runs.agents.reviewing import Assignment, review
from runs.agents.strict_json import storable
from runs.agents.switchboard import Switchboard
from runs.agents.tools.commands import ToolJob
from runs.convergence.evals import judge
from runs.errors import Refusal
from runs.projects.access import Rights
from runs.scheduling.driver.jobs import tool_pool_name
from runs.scheduling.driver.toolchains import Toolchains
from runs.scheduling.machine.events import Result
from runs.snapshots.folders import store_folders
from runs.snapshots.store import Store
from runs.states import ErrorCode, Kind
from runs.workspaces.jobs import Control, Ending

logger = logging.getLogger(__name__)
_JUDGES = {Kind.AGENT: review, Kind.CONVERGE: judge}


class Reviews:
    def __init__(self, toolchains: Toolchains, slots: int, worker_id: str) -> None:
        self._toolchains = toolchains
        # Apart from the slots: a review that waited for one would hold its provider meanwhile.
        self._tool_threads = ThreadPoolExecutor(slots, "tool")
        self._board = Switchboard(self._run_tool, worker_id)
        self._jobs: set[asyncio.Task[None]] = set()
        self._pending: set[Future[Result]] = set()
        self._loop = asyncio.new_event_loop()
        self._loop.set_default_executor(Readers(thread_name_prefix="reader"))
        self._thread = threading.Thread(target=self._loop.run_forever, name="reviews", daemon=True)
        self._thread.start()

    @property
    def busy(self) -> bool:
        """With work that is no Eval's."""
        return bool(self._jobs)

    def drain(self) -> None:
        """Such work then finishes its calls in flight, hands back the rest, and ends."""
        self._board.draining = True

    def start(
        self, kind: Kind, work: Assignment, control: Control, ended: Callable[[Result], None]
    ) -> None:
        pending = asyncio.run_coroutine_threadsafe(self._attempt(kind, work, control), self._loop)
        self._pending.add(pending)
        pending.add_done_callback(self._pending.discard)
        pending.add_done_callback(lambda done: ended(done.result()))

    def take_on(self, job: Callable[[Switchboard], Coroutine[Any, Any, None]]) -> None:
        """Start work that is no Eval's, from any thread. `close` cancels it."""

        def begin() -> None:
            task = self._loop.create_task(job(self._board))
            self._jobs.add(task)
            task.add_done_callback(self._jobs.discard)

        self._loop.call_soon_threadsafe(begin)

    def close(self) -> None:
        """Call it once every review has been told to stop."""
        wait(self._pending.copy())
        endings = self._end_jobs(), self._board.aclose()
        for ending in (*endings, self._loop.shutdown_default_executor()):
            asyncio.run_coroutine_threadsafe(ending, self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        self._tool_threads.shutdown()
        self._board.scribe.close()

    async def _end_jobs(self) -> None:
        for job in self._jobs:
            job.cancel()
        await asyncio.gather(*self._jobs, return_exceptions=True)

    async def _attempt(self, kind: Kind, assignment: Assignment, control: Control) -> Result:
        began = time.monotonic()
        judging = asyncio.create_task(_JUDGES[kind](self._board, assignment))

        def interrupt() -> None:
            self._loop.call_soon_threadsafe(judging.cancel)

        with control.interrupting(interrupt):
            await asyncio.wait([judging])
        duration_ms = round((time.monotonic() - began) * 1000)
        if judging.cancelled():
            return Result()
        if error := judging.exception():
            code, message = _explain(error)
            return Result(None, code, storable(message), duration_ms=duration_ms)
        verdict, fields, comment = judging.result()
        return Result(verdict, duration_ms=duration_ms, fields=fields, comment=storable(comment))

    async def _run_tool(self, rights: Rights, tool: ToolJob) -> Ending:
        control = Control()

        def run() -> Ending:
            store_folders(Store(rights.project), tool.trees)
            job = tool.job(tool_pool_name(rights.project))
            return self._toolchains.confirm_and_run(rights, job, control)

        running = self._tool_threads.submit(run)
        try:
            return await asyncio.wrap_future(running)
        finally:
            # A review has ended only when its commands have.
            control.stop()
            if running.running():
                await asyncio.wait([asyncio.wrap_future(running)])


def _explain(error: BaseException) -> tuple[ErrorCode, str]:
    if isinstance(error, Failure):
        return error.code, error.message
    if isinstance(error, Refusal):
        return ErrorCode.PREPARATION_FAILED, error.detail
    logger.error("A review failed.", exc_info=error)
    return ErrorCode.AGENT_ERROR, "The review failed in the worker, whose log says why."
