"""Daphne, made to hold little: it would take any body, and any answer for a slow reader."""

import asyncio
import json
from collections.abc import Callable
from typing import Any

from daphne.server import Server  # isort: skip  # It has to install its reactor first.
from daphne.endpoints import build_endpoint_description_strings
from daphne.http_protocol import HTTPFactory, WebRequest
from django.conf import settings

from artifactize.server import draining
from runs.errors import TooLargeBody
from runs.relay import relay
from runs.trees.limits import MIB

LINGER_SECONDS = 5
"""Closing at once would reset the connection before a client that is still sending had read."""


class Valve(asyncio.Event):
    """A Twisted producer, which is set while the connection can take more."""

    pauseProducing = asyncio.Event.clear  # noqa: N815
    resumeProducing = stopProducing = asyncio.Event.set  # noqa: N815


class LimitedRequest(WebRequest):  # type: ignore[misc]
    received = 0
    refused = False

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        # curl labels an archive as a form, and Django parses real forms itself.
        super().__init__(*args, **kwargs, parsePOSTFormSubmission=False)
        draining.channels.add(self.channel)

    def __repr__(self) -> str:
        """Daphne logs it, and Twisted's has the query string."""
        return f"<{self.method!r} {self.path!r}>"

    def gotLength(self, length: int | None) -> None:  # noqa: N802
        self.channel.transport.setTcpNoDelay(True)
        # Told of a larger body, Twisted would write it to a file for Daphne to read back at once.
        fits = length and length <= settings.FILE_UPLOAD_MAX_MEMORY_SIZE
        super().gotLength(0 if fits else length)
        if length and length > TooLargeBody.LIMIT:
            self.requestHeaders.removeHeader(b"expect")
            self._refuse()

    def handleContentChunk(self, data: bytes) -> None:  # noqa: N802
        self.received += len(data)
        if self.received > TooLargeBody.LIMIT and not self.refused:
            self._refuse()
        if not self.refused:
            super().handleContentChunk(data)

    def process(self) -> None:
        if self.refused:
            self.channel.transport.loseConnection()
        else:
            channel = self.channel
            super().process()
            if self.transport is None:  # It has become a WebSocket.
                draining.channels.discard(channel)
            if self.content:  # Daphne has handed on a copy.
                self.content.truncate(0)

    async def send_part(self, message: dict[str, Any]) -> None:
        """Return once the reader has taken enough to make room for the next."""
        self.registerProducer(valve := Valve(), streaming=True)
        valve.set()
        try:
            self.handle_reply(message)
            await valve.wait()
        finally:
            if self.channel:
                self.unregisterProducer()

    def handle_exception(self, exception: BaseException) -> None:
        """Daphne would begin a second answer, fail, and never tidy up after any request again."""
        if self._response_started:
            self.channel.transport.abortConnection()
        else:
            super().handle_exception(exception)

    def _refuse(self) -> None:
        self.refused = True
        body = json.dumps(TooLargeBody().report()).encode()
        transport = self.channel.transport
        transport.write(
            b"HTTP/1.1 413 Content Too Large\r\nContent-Type: application/json\r\n"
            b"Content-Length: %d\r\nConnection: close\r\n\r\n%b" % (len(body), body)
        )
        transport.reactor.callLater(LINGER_SECONDS, transport.loseConnection)


class LimitedFactory(HTTPFactory):  # type: ignore[misc]
    def buildProtocol(self, address: object) -> Any:  # noqa: N802
        protocol = super().buildProtocol(address)
        protocol.requestFactory = LimitedRequest
        return protocol


class WebServer(Server):  # type: ignore[misc]
    connections: dict[Any, dict[str, Any]]

    def __init__(self, application: object, host: str, port: int, ready: Callable[[], None]):
        [endpoint] = build_endpoint_description_strings(host=host, port=port)
        # Past Twisted's 50 connections not yet accepted, a client has to try again a second later.
        super().__init__(application, [f"{endpoint}:backlog=1024"], request_buffer_size=MIB)
        self._ready = ready

    async def handle_reply(self, protocol: Any, message: dict[str, Any]) -> None:
        if message.get("more_body") and protocol.channel:
            await protocol.send_part(message)
        else:
            await super().handle_reply(protocol, message)

    def listen_success(self, port: Any) -> None:
        port.factory = LimitedFactory(self)
        port.factory.doStart()
        port.reactor.callWhenRunning(self._ready)
        self._port = port

    def kill_all_applications(self) -> Any:
        """Daphne's last step, on SIGINT or SIGTERM."""
        relay.end_waits()
        return draining.drain(self._port).addCallback(lambda _: self._cancel_the_rest())

    def _cancel_the_rest(self) -> Any:
        # Daphne would trip over a connection whose application has been reaped.
        self.connections = {
            protocol: details
            for protocol, details in self.connections.items()
            if "application_instance" in details
        }
        return super().kill_all_applications()
