"""Telling open pages that something changed. A message has no data: the page asks again."""

import asyncio
import logging
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncWebsocketConsumer
from django.conf import settings
from django.http import parse_cookie

from runs.listeners import Listener, audible_topics
from runs.relay import Watch, relay

logger = logging.getLogger(__name__)
POLL_SECONDS = 0.05
PAUSE_SECONDS = 0.25
"""A first change is told at once. Those that follow within this time are told as one."""


class Feed:
    """Tells all the pages that hear one Topic. Use it on the event loop."""

    def __init__(self, topic: str) -> None:
        self.topic = topic
        self.pages: set[LiveConsumer] = set()
        self._changed = asyncio.Event()
        self._loop = asyncio.get_running_loop()
        self._watch = Watch(topic, self._notify, POLL_SECONDS)
        self._telling = self._loop.create_task(self._keep_telling())
        relay.add(self._watch)

    def end(self) -> None:
        """The task is woken, not cancelled: it may be the one that is calling this."""
        relay.remove(self._watch)
        self._changed.set()

    def _notify(self) -> None:
        # The relay may tell a Watch just after its removal, when the loop may have closed.
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(self._changed.set)

    async def _keep_telling(self) -> None:
        # A Watch speaks at its start. The Feed of a short command's log ends before that is told.
        await asyncio.sleep(PAUSE_SECONDS)
        while await self._changed.wait() and self.pages:
            self._changed.clear()
            try:
                await _tell(list(self.pages))
            except Exception:
                logger.exception("The pages that hear %s could not be told.", self.topic)
                self._changed.set()
            await asyncio.sleep(PAUSE_SECONDS)


_feeds: dict[str, Feed] = {}


async def _tell(pages: Collection["LiveConsumer"]) -> None:
    audible = await database_sync_to_async(audible_topics)([page.listener for page in pages])
    for page in pages:
        if page.topics is None:  # It has gone meanwhile.
            continue
        if (topics := audible.get(page.listener)) is None:
            page.leave()
            await page.close()
        else:
            page.listen_to(topics)
            await page.send("changed")


class LiveConsumer(AsyncWebsocketConsumer):
    listener: Listener
    topics: set[str] | None = None

    async def __call__(self, *arguments: Any) -> None:
        try:
            await super().__call__(*arguments)
        finally:  # Unlike `disconnect`, this also follows a failure.
            self.leave()

    async def connect(self) -> None:
        session = parse_cookie(self._header(b"cookie")).get(settings.SESSION_COOKIE_NAME, "")
        self.listener = Listener(session, **self.scope["url_route"]["kwargs"])
        check = database_sync_to_async(audible_topics)
        if self._is_from_our_page() and (audible := await check([self.listener])):
            await self.accept()
            self.listen_to(audible[self.listener])
            await self.send("changed")  # Perhaps, since the page was drawn.
        else:
            await self.close()

    def listen_to(self, topics: set[str]) -> None:
        before, self.topics = self.topics or set(), topics
        for topic in topics - before:
            if topic not in _feeds:
                _feeds[topic] = Feed(topic)
            _feeds[topic].pages.add(self)
        for topic in before - topics:
            _feeds[topic].pages.remove(self)
            if not _feeds[topic].pages:
                _feeds.pop(topic).end()

    def leave(self) -> None:
        self.listen_to(set())
        self.topics = None

    def _header(self, name: bytes) -> str:
        return dict(self.scope["headers"]).get(name, b"").decode("latin-1")

    def _is_from_our_page(self) -> bool:
        # Cookies ignore ports, so Channels' check of the host alone would let a neighbour in.
        origin = self._header(b"origin")
        own = (f"{scheme}://{self._header(b'host')}" for scheme in ("http", "https"))
        return origin == settings.PUBLIC_URL or origin in own


class NoSuchRoute(AsyncWebsocketConsumer):
    async def connect(self) -> None:
        await self.close()
