"""Daphne, with a limit on bodies: it would hold any amount before Django could refuse it."""

import json
from collections.abc import Callable
from typing import Any

from daphne.server import Server  # isort: skip  # It has to install its reactor first.
from daphne.endpoints import build_endpoint_description_strings
from daphne.http_protocol import HTTPFactory, WebRequest

from runs.errors import TooLargeBody
from runs.relay import relay
from runs.trees.limits import MIB

LINGER_SECONDS = 5
"""Closing at once would reset the connection before a client that is still sending had read."""


class LimitedRequest(WebRequest):  # type: ignore[misc]
    received = 0
    refused = False

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        # curl labels an archive as a form, and Django parses real forms itself.
        super().__init__(*args, **kwargs, parsePOSTFormSubmission=False)

    def gotLength(self, length: int | None) -> None:  # noqa: N802
        self.channel.transport.setTcpNoDelay(True)
        super().gotLength(length)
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
            super().process()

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
    def __init__(self, application: object, host: str, port: int, ready: Callable[[], None]):
        endpoints = build_endpoint_description_strings(host=host, port=port)
        super().__init__(application, endpoints, request_buffer_size=MIB)
        self._ready = ready

    def listen_success(self, port: Any) -> None:
        port.factory = LimitedFactory(self)
        port.factory.doStart()
        port.reactor.addSystemEventTrigger("before", "shutdown", relay.end_waits)
        port.reactor.callWhenRunning(self._ready)
