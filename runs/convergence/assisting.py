"""Making calls for a Convergence that another worker holds."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import aclosing, suppress

from runs.agents.conversation import Failure
from runs.agents.switchboard import Switchboard
from runs.convergence.asking import Asker
from runs.convergence.models import Convergence
from runs.convergence.questions import POLL_SECONDS, Volunteer
from runs.convergence.sitting import Sitting
from runs.states import OPEN_EXECUTION, ExecutionState

logger = logging.getLogger(__name__)
IDLE_SECONDS = 2
"""So long it stays for the next step's calls, rather than read all the items again."""
UNABLE_SECONDS = 10
"""So long a worker stays out that could not help, as for want of a key."""


async def assist(prepare: Callable[[Switchboard], Sitting], board: Switchboard) -> None:
    try:
        await _assist(await asyncio.to_thread(prepare, board))
    except Exception as error:
        trace = not isinstance(error, Failure)
        logger.warning("This worker cannot help with a Convergence: %s", error, exc_info=trace)
        await board.rest(UNABLE_SECONDS)


async def _assist(sitting: Sitting) -> None:
    board, account, ended = sitting.board, sitting.terms.account, asyncio.Event()
    asker = Asker(board, sitting.convergence, sitting.terms)
    unended = Convergence.objects.open().filter(pk=sitting.convergence.pk)
    standing = unended.values_list("execution__state", "execution__attempt")
    # Another attempt may be another Run's, with its own cap. What was begun is still of use to it.
    own = (ExecutionState.RUNNING, account.attempt) if account.execution else (None, None)
    busy_at = time.monotonic()
    volunteer = Volunteer(asker, sitting.settings, sitting.places.items, ended.set)
    async with aclosing(volunteer):
        while (now := await board.scribe.then(standing.first)) and _is_wanted(now[0]):
            ended.clear()
            await volunteer.carry_on(taking=now == own)
            if volunteer.is_busy:
                busy_at = time.monotonic()
            elif board.draining or now != own or time.monotonic() > busy_at + IDLE_SECONDS:
                return
            with suppress(TimeoutError):
                async with asyncio.timeout(POLL_SECONDS):
                    await ended.wait()


def _is_wanted(state: str | None) -> bool:
    return state is None or (state in OPEN_EXECUTION and state != ExecutionState.STOPPING)
