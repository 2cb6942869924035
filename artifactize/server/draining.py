"""Letting the requests that have begun end, before the web server does."""

import logging
import time
from typing import Any
from weakref import WeakSet

from twisted.internet.defer import Deferred

logger = logging.getLogger(__name__)
DRAIN_SECONDS = 25
"""Within the 30 that Kubernetes allows."""
LOOK_SECONDS = 0.05

channels: WeakSet[Any] = WeakSet()
"""Each connection that has begun a request, and has not become a WebSocket."""


def drain(port: Any) -> Deferred[None]:
    """It fires once every answer has been sent. WebSockets are not waited for: pages reconnect."""
    drained: Deferred[None] = Deferred()
    deadline = time.monotonic() + DRAIN_SECONDS

    def look() -> None:
        connected = [each for each in channels if each.transport and each.transport.connected]
        if connected and time.monotonic() < deadline:
            for channel in connected:
                channel.persistent = False
                if not channel.requests:
                    channel.loseConnection()  # After what it has yet to write.
            port.reactor.callLater(LOOK_SECONDS, look)
            return
        if connected:
            logger.warning("The server stops with %s requests unanswered.", len(connected))
        drained.callback(None)

    port.doRead()  # Or those that the kernel has accepted would be reset.
    port.stopListening()
    port.reactor.callLater(LOOK_SECONDS, look)
    return drained
