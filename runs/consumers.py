"""Telling open pages that something changed. A message has no data: the page asks again."""

import asyncio
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from importlib import import_module
from typing import Any

from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncWebsocketConsumer
from channels.layers import BaseChannelLayer
from django.conf import settings
from django.contrib.auth import get_user
from django.http import HttpRequest, parse_cookie

from runs.errors import NotFound
from runs.lookups import request_for
from runs.models import Topic
from runs.projects.access import Actor, project_for
from runs.projects.models import User
from runs.relay import Watch, relay

INTERVAL_SECONDS = 0.3


class Feeds:
    """One Watch for each Topic that a page hears, feeding its group. Use it on the event loop."""

    def __init__(self) -> None:
        self._watches: dict[str, Watch] = {}
        self._listeners: Counter[str] = Counter()
        self._sending: set[asyncio.Task[None]] = set()

    def acquire(self, topic: str, layer: BaseChannelLayer) -> None:
        self._listeners[topic] += 1
        if topic in self._watches:
            return
        loop, message = asyncio.get_running_loop(), {"type": "changed", "topic": topic}

        def send() -> None:
            self._sending.add(task := loop.create_task(layer.group_send(topic, message)))
            task.add_done_callback(self._sending.discard)

        def notify() -> None:
            # The relay may tell a Watch just after its removal, when the loop may have closed.
            with suppress(RuntimeError):
                loop.call_soon_threadsafe(send)

        self._watches[topic] = Watch(topic, notify, INTERVAL_SECONDS)
        relay.add(self._watches[topic])

    def release(self, topic: str) -> None:
        self._listeners[topic] -= 1
        if not self._listeners[topic]:
            del self._listeners[topic]
            relay.remove(self._watches.pop(topic))


feeds = Feeds()


class LiveConsumer(AsyncWebsocketConsumer):
    """Hears one Request with its log, one Project, or all of a person's Projects."""

    def __init__(self) -> None:
        super().__init__()
        self.topics: set[str] = set()

    async def __call__(self, *arguments: Any) -> None:
        try:
            await super().__call__(*arguments)
        finally:  # Unlike `disconnect`, this also follows a failure.
            await self._listen_to(set())

    async def connect(self) -> None:
        if self._is_from_our_page() and await self._authorise():
            await self.accept()
            await self.send("changed")  # Perhaps, since the page was drawn.
        else:
            await self.close()

    async def changed(self, message: Mapping[str, str]) -> None:
        if not await self._authorise():
            await self.close()
        elif message["topic"] in self.topics:
            await self.send("changed")

    def _header(self, name: bytes) -> str:
        return dict(self.scope["headers"]).get(name, b"").decode("latin-1")

    def _is_from_our_page(self) -> bool:
        # Cookies ignore ports, so Channels' check of the host alone would let a neighbour in.
        origin = self._header(b"origin")
        own = (f"{scheme}://{self._header(b'host')}" for scheme in ("http", "https"))
        return origin == settings.PUBLIC_URL or origin in own

    async def _authorise(self) -> bool:
        topics = await database_sync_to_async(self._audible_topics)()
        await self._listen_to(topics or set())
        return topics is not None

    def _audible_topics(self) -> set[str] | None:
        """Read afresh each time: a login or a membership may have ended, or a command begun."""
        user = _logged_in(parse_cookie(self._header(b"cookie")))
        try:
            return _topics(Actor(user), **self.scope["url_route"]["kwargs"]) if user else None
        except NotFound:
            return None

    async def _listen_to(self, topics: set[str]) -> None:
        for topic in topics - self.topics:
            await self.channel_layer.group_add(topic, self.channel_name)
            feeds.acquire(topic, self.channel_layer)
            self.topics.add(topic)
        for topic in self.topics - topics:
            self.topics.remove(topic)
            feeds.release(topic)
            await self.channel_layer.group_discard(topic, self.channel_name)


def _logged_in(cookies: Mapping[str, str]) -> User | None:
    request = HttpRequest()
    store = import_module(settings.SESSION_ENGINE).SessionStore
    request.session = store(cookies.get(settings.SESSION_COOKIE_NAME))
    user = get_user(request)
    return user if isinstance(user, User) else None


def _topics(actor: Actor, name: str = "", request_id: str = "") -> set[str]:
    if request_id:
        run, _, row = request_for(actor, request_id)
        log = {Topic.of_log(row.execution_id)} if row and row.execution_id else set()
        return {Topic.of_project(run.project_id), *log}
    projects = [project_for(actor, name)] if name else actor.projects()
    return {Topic.of_project(project.pk) for project in projects}


class NoSuchRoute(AsyncWebsocketConsumer):
    async def connect(self) -> None:
        await self.close()
