"""A Huey task takes each Convergence that is no Eval's, and any worker helps with any."""

import asyncio
import logging
from datetime import datetime
from functools import partial

from django.db import InterfaceError, OperationalError
from django.db.models import F
from huey.contrib.djhuey import db_task

from runs.agents.conversation import Budget, Failure
from runs.agents.records import Account
from runs.agents.reviewing import Assignment
from runs.agents.switchboard import Switchboard
from runs.artifacts.evals import AGENT_TIMEOUT_MS
from runs.convergence import evals
from runs.convergence.asking import Terms
from runs.convergence.assisting import assist
from runs.convergence.endings import break_off
from runs.convergence.models import OPEN, Convergence, ConvergenceQuerySet, Question
from runs.convergence.places import Places
from runs.convergence.rules.settings import read_settings
from runs.convergence.sitting import Sitting, find_models
from runs.convergence.sources import items_in
from runs.host import host
from runs.models.holding import DELIVERY
from runs.states import MAX_DEATHS, OPEN_EXECUTION, ErrorCode

logger = logging.getLogger(__name__)


@db_task()  # type: ignore[untyped-decorator]
def run_convergence(convergence_id: str) -> None:
    if host.draining:
        return
    reviews, worker_id = host.reviews, host.worker_id
    wanted = _unfinished().filter(pk=convergence_id)
    if wanted.take(worker_id):
        # On the reviews' loop, not on one of Huey's few threads: it mostly waits.
        reviews.take_on(partial(_see_through, wanted.held_by(worker_id)))


def join() -> None:
    """Have this worker help with each Convergence that has calls to spare."""
    if not Question.objects.exists():
        return
    wanting = Question.objects.free().wanted().values_list("convergence", flat=True)
    for convergence_id in wanting.distinct():
        work = partial(assist, partial(_prepare_to_assist, convergence_id))
        host.reviews.take_on(partial(Switchboard.join, job=convergence_id, work=work))


def recover(at: datetime) -> None:
    if Question.objects.exists():
        Question.objects.free_from_the_dead()
        if (moot := Question.objects.exclude(convergence__status__in=OPEN)).exists():
            moot.delete()
    if not Convergence.objects.open().exists():
        return
    _unfinished().free_from_the_dead()
    if (lethal := _unfinished().lethal()).exists():
        break_off(
            lethal, ErrorCode.OWNER_DIED, f"Its worker died while it ran, {MAX_DEATHS} times."
        )
    undelivered = _unfinished().free().filter(created_at__lte=at - DELIVERY)
    for convergence_id in undelivered.values_list("pk", flat=True):
        run_convergence(convergence_id)
    _end_with_their_executions()


def hand_back(worker_id: str) -> None:
    _unfinished().hand_back(worker_id)
    Question.objects.hand_back(worker_id)


def _unfinished() -> ConvergenceQuerySet:
    return Convergence.objects.open().standalone()


def _end_with_their_executions() -> None:
    left = Convergence.objects.open().exclude(execution=None)
    ended = left.exclude(execution__state__in=OPEN_EXECUTION)
    for pk, code, message in ended.values_list("pk", "execution__error_code", "execution__message"):
        why = message if code else "No Run wants its verdict any more."
        break_off(left.filter(pk=pk), ErrorCode(code or ErrorCode.CANCELLED), why)


async def _see_through(held: ConvergenceQuerySet, board: Switchboard) -> None:
    try:
        if sitting := await asyncio.to_thread(_prepare, held, board):
            await sitting.sit()
        return
    except asyncio.CancelledError:
        if board.draining:
            await board.scribe.then(partial(_hand_on, held))
        raise
    except (OperationalError, InterfaceError):
        await board.scribe.then(partial(_hand_on, held, deaths=1))
        return
    except Failure as failure:
        code, why = failure.code, failure.message
    except Exception:
        logger.exception("A Convergence failed.")
        code, why = ErrorCode.AGENT_ERROR, "It failed in the worker, whose log says why."
    await board.scribe.then(partial(break_off, held, code, why))


def _hand_on(held: ConvergenceQuerySet, deaths: int = 0) -> None:
    if convergence_id := held.values_list("pk", flat=True).first():
        held.update(holder="", deaths=F("deaths") + deaths)
        run_convergence(convergence_id)


def _prepare(held: ConvergenceQuerySet, board: Switchboard) -> Sitting | None:
    return _sitting_of(convergence, held, board) if (convergence := held.first()) else None


def _prepare_to_assist(convergence_id: str, board: Switchboard) -> Sitting:
    found = Convergence.objects.select_related("execution").defer("state").get(pk=convergence_id)
    if execution := found.execution:
        return evals.prepare(
            board, Assignment(execution.origin_id, execution.pk, execution.attempt)
        )
    return _sitting_of(found, Convergence.objects.none(), board)


def _sitting_of(convergence: Convergence, held: ConvergenceQuerySet, board: Switchboard) -> Sitting:
    settings = read_settings(convergence.settings)
    terms = Terms(find_models(settings), Account(convergence.project_id), Budget(AGENT_TIMEOUT_MS))
    places = Places(items_in(convergence), "", {})
    terms = terms.charged_to(convergence, settings)
    return Sitting(board, convergence, held, settings, places, terms)
