"""Following a Convergence as it runs: long polls, and a stream of server-sent events."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress

from asgiref.sync import sync_to_async
from django.db import connection
from pydantic_core import to_json

from runs.convergence.lookups import RELATIONS
from runs.convergence.models import Convergence, Status
from runs.convergence.reports import report_of
from runs.models import Topic
from runs.relay import Watch, relay, wait_until
from runs.waiting import PROMPT_SECONDS

NEWS_SECONDS = 0.1
KEEP_ALIVE_SECONDS = 15
"""Proxies close a connection that stays silent."""


def await_change(convergence: Convergence, after: int | None, seconds: float) -> None:
    """Until it ends or, with `after`, until its revision is past that."""
    same = Convergence.objects.open().filter(pk=convergence.pk)
    same = same if after is None else same.filter(revision__lte=after)
    topic = Topic.of_convergence(convergence.pk)
    wait_until(topic, lambda: not same.exists(), seconds, PROMPT_SECONDS)


def events_of(convergence: Convergence) -> Iterator[tuple[int, bytes]]:
    """Those so far, each with its id. They follow from its state, so none can be missed."""
    if convergence.status == Status.QUEUED:
        return
    max_rounds = convergence.settings["max_rounds"]
    started = {"items": convergence.item_count, "max_rounds": max_rounds}
    yield _event(1, "started", {"convergence": convergence.pk, **started})
    for stats in convergence.state.get("round_stats", ()):
        yield _event(1 + stats["round"], "round", stats)
    if not convergence.is_open:
        yield _event(2 + max_rounds, "done", {**report_of(convergence)})


async def stream_of(convergence_id: str, sent: int) -> AsyncIterator[bytes]:
    """The events after the one with the id `sent`, until the last."""
    loop, changed = asyncio.get_running_loop(), asyncio.Event()
    topic = Topic.of_convergence(convergence_id)
    relay.add(watch := Watch(topic, lambda: loop.call_soon_threadsafe(changed.set), NEWS_SECONDS))
    try:
        is_open = True
        while is_open and not relay.closing:
            with suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), KEEP_ALIVE_SECONDS)
            if not changed.is_set():
                yield b":\n\n"
                continue
            changed.clear()
            is_open, events = await sync_to_async(_look)(convergence_id)
            for number, event in events:
                if number > sent:
                    sent = number
                    yield event
    finally:
        relay.remove(watch)


def _look(convergence_id: str) -> tuple[bool, list[tuple[int, bytes]]]:
    try:
        found = Convergence.objects.select_related(*RELATIONS).defer("items").get(pk=convergence_id)
        return found.is_open, list(events_of(found))
    finally:
        connection.close()  # A long wait should not hold one of PostgreSQL's few connections.


def _event(number: int, name: str, members: dict[str, object]) -> tuple[int, bytes]:
    data = to_json({"type": name, **members})
    return number, b"id: %d\nevent: %s\ndata: %s\n\n" % (number, name.encode(), data)
