"""An id for each HTTP request, in its answer and in every line that is logged on its way."""

import logging
import re
import time
from collections.abc import Awaitable, Callable
from secrets import token_hex
from typing import Any

from artifactize.logs.lines import subject

Message = dict[str, Any]
Send = Callable[[Message], Awaitable[None]]
Application = Callable[[Message, Any, Any], Awaitable[None]]

logger = logging.getLogger(__name__)
_HEADER = b"x-request-id"
_PLAIN_ID = re.compile(rb"[\w=-]{8,64}")
_NAMED = re.compile(r"/(run|request)s/([\w-]{1,40})(?![^/])")
_PROBES = ("/healthz", "/readyz")


def logged(application: Application) -> Application:
    async def answer(scope: Message, receive: Any, send: Send) -> None:
        started, given = time.monotonic(), dict(scope["headers"]).get(_HEADER, b"")
        http_id = given.decode() if _PLAIN_ID.fullmatch(given) else token_hex(8)
        subject.set({"http_id": http_id, **dict(_NAMED.findall(scope["path"])[:1])})

        async def send_with_id(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], (_HEADER, http_id.encode())]
                if scope["path"] not in _PROBES:
                    _log(scope["method"], scope["path"], message["status"], started)
            await send(message)

        await application(scope, receive, send_with_id)

    return answer


def _log(method: str, path: str, status: int, started: float) -> None:
    milliseconds = round((time.monotonic() - started) * 1000, 1)
    extra = {"method": method, "path": path, "status": status, "milliseconds": milliseconds}
    logger.info("%s %s %s in %s ms", method, path, status, milliseconds, extra=extra)
