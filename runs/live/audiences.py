"""Telling open pages of changes, at a pace that leaves the server free. Use it on the event loop.

A page with a painter is sent what has changed in it. Any other is told to fetch itself.
"""

import asyncio
import json
import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache, lru_cache, partial
from typing import Protocol

from channels.db import database_sync_to_async
from django.core.exceptions import ObjectDoesNotExist

from runs.live.listeners import Listener, Onlooker, hearings
from runs.live.painters import Scene
from runs.live.patches import patch
from runs.outages import outage_of
from runs.relay import Watch, relay

logger = logging.getLogger(__name__)
PAUSE_SECONDS = 0.25
"""A first change is told at once. Those that follow within this time are told as one."""
FETCHING_AT_ONCE = 3
FETCH_SECONDS = 1
"""A page that takes longer to fetch itself no longer holds up the next."""


class Socket(Protocol):
    async def send(self, text_data: str) -> None: ...

    async def close(self) -> None: ...


class OpenPage:
    def __init__(self, socket: Socket, listener: Listener, scene: Scene | None) -> None:
        self.socket, self.listener = socket, listener
        self.topics: set[str] = set()
        self.parts: Sequence[str] = ()
        """What it has been sent so far."""
        self.fetched = asyncio.Event()
        self.audience = _audiences.get(scene) or Audience(scene)
        self.audience.pages.add(self)
        self.audience.outdate(self, is_urgent=True)  # Perhaps, since the page was drawn.

    def listen_to(self, revisions: Mapping[str, int]) -> None:
        for topic in revisions.keys() - self.topics:
            if topic not in _feeds:
                _feeds[topic] = Feed(topic, revisions[topic])
            _feeds[topic].pages.add(self)
        for topic in self.topics - revisions.keys():
            _feeds[topic].remove(self)
        self.topics = set(revisions)

    def leave(self) -> None:
        self.listen_to({})
        self.audience.remove(self)
        self.fetched.set()

    def dismiss(self) -> None:
        """It then says that it is not live, and tries to come back."""
        self.leave()
        self._closing = asyncio.create_task(self.socket.close())


class Feed:
    """The pages that hear one Topic."""

    def __init__(self, topic: str, revision: int) -> None:
        self.topic = topic
        self.pages: set[OpenPage] = set()
        self._loop = asyncio.get_running_loop()
        notify, cut_off = (partial(self._soon, each) for each in (self._outdate, self._cut_off))
        self._watch = Watch(topic, notify, interval=0, revision=revision, cut_off=cut_off)
        relay.add(self._watch)

    def remove(self, page: OpenPage) -> None:
        self.pages.remove(page)
        if not self.pages:
            relay.remove(self._watch)
            del _feeds[self.topic]

    def _soon(self, step: Callable[[], None]) -> None:
        # The relay may tell a Watch just after its removal, when the loop may have closed.
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(step)

    def _outdate(self) -> None:
        for page in self.pages:
            page.audience.outdate(page, is_urgent=page.listener.is_about(self.topic))

    def _cut_off(self) -> None:
        """Other hosts may still reach the database, and revoke what these pages show."""
        for page in list(self.pages):
            page.dismiss()


class Audience:
    """The pages that show one Scene, or a single page that has none."""

    def __init__(self, scene: Scene | None) -> None:
        self.scene = scene
        self.pages: set[OpenPage] = set()
        self._outdated: set[OpenPage] = set()
        self._is_urgent = False
        self._woken = asyncio.Event()
        self._telling = asyncio.create_task(self._keep_telling())
        if scene:
            _audiences[scene] = self

    def outdate(self, page: OpenPage, *, is_urgent: bool) -> None:
        self._outdated.add(page)
        self._is_urgent |= is_urgent
        self._woken.set()

    def remove(self, page: OpenPage) -> None:
        """The task is woken, not cancelled: it may be the one that is calling this."""
        self._outdated.discard(page)
        if self.pages == {page}:
            _audiences.pop(self.scene, None)
            self._woken.set()
        self.pages.discard(page)

    async def _keep_telling(self) -> None:
        loop = asyncio.get_running_loop()
        while await self._woken.wait() and self.pages:
            async with _turns(loop)[bool(self.scene), self._is_urgent]:
                pages, started = list(self._outdated), loop.time()
                self._outdated, self._is_urgent = set(), False
                self._woken.clear()
                try:
                    await self._tell(pages)
                except Exception as error:
                    # What they show may have been pruned or renamed.
                    if not (outage_of(error) or isinstance(error, ObjectDoesNotExist)):
                        logger.exception("Some open pages could not be brought up to date.")
                    for page in self.pages.intersection(pages):
                        page.dismiss()
            if not self.pages:
                return
            await asyncio.sleep(max(PAUSE_SECONDS, loop.time() - started if self.scene else 0))

    async def _tell(self, pages: list[OpenPage]) -> None:
        heard = await database_sync_to_async(hearings)([page.listener for page in pages])
        admitted = {}
        for page in pages:
            if page not in self.pages:  # It has gone meanwhile.
                continue
            if hearing := heard.get(page.listener):
                page.listen_to(hearing.revisions)  # Before it is drawn, so that it misses nothing.
                admitted[page] = hearing.onlooker
            else:
                page.dismiss()
        if self.scene and admitted:
            await self._send_patches(self.scene, admitted)
        else:
            await asyncio.gather(*map(_have_fetched, admitted))

    async def _send_patches(self, scene: Scene, pages: Mapping[OpenPage, Onlooker]) -> None:
        drawn = await database_sync_to_async(scene.paint)(list(pages.values()))

        @cache
        def encoded(old: str, new: str) -> str:
            return json.dumps(None if old == new else patch(old, new), separators=(",", ":"))

        for page, parts in zip(pages, drawn, strict=True):
            if page in self.pages and parts != page.parts:
                patches = map(encoded, page.parts or [""] * len(parts), parts)
                page.parts = parts
                await page.socket.send(f"[{','.join(patches)}]")


async def _have_fetched(page: OpenPage) -> None:
    page.fetched.clear()
    await page.socket.send("changed")
    with suppress(TimeoutError):
        await asyncio.wait_for(page.fetched.wait(), FETCH_SECONDS)


@lru_cache(maxsize=1)
def _turns(_: asyncio.AbstractEventLoop) -> dict[tuple[bool, bool], asyncio.Semaphore]:
    """By whether pages are painted, and are urgent. Neither waits in line behind the others."""
    return {
        (is_painted, is_urgent): asyncio.Semaphore(1 if is_painted else FETCHING_AT_ONCE)
        for is_painted in (False, True)
        for is_urgent in (False, True)
    }


_feeds: dict[str, Feed] = {}
_audiences: dict[Scene | None, Audience] = {}
