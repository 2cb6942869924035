"""Django's ASGI handler, with one trip to a thread for each request."""

from threading import Event
from typing import Any

from asgiref.sync import sync_to_async
from django.core.handlers.asgi import ASGIHandler
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from servestatic.middleware import ServeStaticMiddleware

from runs.relay import hung_up


class Handler(ASGIHandler):
    """Django's own makes two trips for each middleware, which take longer than a simple view."""

    def __init__(self) -> None:
        self.load_middleware(is_async=False)
        # It is asynchronous, so among the middleware it would cost a trip back.
        self._answer = ServeStaticMiddleware(sync_to_async(self.get_response))

    async def handle(self, scope: Any, receive: Any, send: Any) -> None:
        hung_up.set(Event())
        await super().handle(scope, receive, send)

    async def listen_for_disconnect(self, receive: Any) -> None:
        """Django cancels the view, but cannot stop its thread."""
        try:
            await super().listen_for_disconnect(receive)
        finally:
            hung_up.get().set()

    async def get_response_async(self, request: HttpRequest) -> HttpResponseBase:
        response: HttpResponseBase = await self._answer(request)
        response.setdefault("X-Content-Type-Options", "nosniff")  # Static files lack it.
        return response
