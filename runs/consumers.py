"""The socket of an open page: who may have one. runs/live says what goes down it."""

from typing import Any
from urllib.parse import parse_qs

from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncWebsocketConsumer
from django.conf import settings
from django.http import parse_cookie

from runs.live.audiences import OpenPage
from runs.live.listeners import Listener, hearings
from runs.live.painters import scene_at
from runs.outages import outage_of


class LiveConsumer(AsyncWebsocketConsumer):
    page: OpenPage | None = None

    async def __call__(self, *arguments: Any) -> None:
        try:
            await super().__call__(*arguments)
        finally:  # Unlike `disconnect`, this also follows a failure.
            if self.page:
                self.page.leave()

    async def connect(self) -> None:
        session = parse_cookie(self._header(b"cookie")).get(settings.SESSION_COOKIE_NAME, "")
        listener = Listener(session, **self.scope["url_route"]["kwargs"])
        if self._is_from_our_page() and await _is_admitted(listener):
            address = parse_qs(self.scope["query_string"].decode("latin-1")).get("page", [""])[0]
            scene = scene_at(address, listener)
            await self.accept()
            self.page = OpenPage(self, listener, scene)
        else:
            await self.close()

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        """All that a page ever says is that it has fetched itself."""
        if self.page:
            self.page.fetched.set()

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


async def _is_admitted(listener: Listener) -> bool:
    try:
        return bool(await database_sync_to_async(hearings)([listener]))
    except Exception as error:
        if not outage_of(error):
            raise
        return False
