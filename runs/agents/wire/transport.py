"""One request over HTTP."""

import functools
import json
import ssl
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import NamedTuple

import httpx

from runs.agents import strict_json
from runs.agents.conversation import Json, Model
from runs.agents.wire.dialogue import Dialogue
from runs.agents.wire.faults import Fault, classify, quote, request_id
from runs.states import ErrorCode

MAX_RESPONSE_BYTES = 8 * 2**20
_LOOPBACK = {"localhost", "127.0.0.1", "::1"}
# The conversation's deadline bounds everything else.
_TIMEOUT = httpx.Timeout(None, connect=10)
# Many servers close an idle connection after five seconds, which a request must not race.
_LIMITS = httpx.Limits(keepalive_expiry=4)
# A compressed body could grow without bound before its size was known.
_HEADERS = {
    "content-type": "application/json",
    "accept-encoding": "identity",
    "user-agent": "artifactize",
}


class Response(NamedTuple):
    body: Json
    request_id: str
    fault: Fault | None
    """An error that came with HTTP 200, and so perhaps with usage."""


class Clients:
    """Keeps connections open from one conversation to the next, on one event loop."""

    def __init__(self) -> None:
        self._idle: defaultdict[tuple[str, str], list[httpx.AsyncClient]] = defaultdict(list)

    @asynccontextmanager
    async def lend(self, model: Model) -> AsyncIterator[httpx.AsyncClient]:
        idle = self._idle[model.provider, model.base_url]
        client = idle.pop() if idle else client_for(model)
        try:
            yield client
        finally:
            idle.append(client)

    async def aclose(self) -> None:
        for idle in self._idle.values():
            while idle:
                await idle.pop().aclose()


def client_for(model: Model) -> httpx.AsyncClient:
    """A client for one conversation: a pool that many share is slower than one each."""
    try:
        url = httpx.URL(model.base_url)
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host:
        message = f"The base URL of {model.provider} is not an http or https address."
        raise Fault(ErrorCode.PROVIDER_ERROR, message)
    return httpx.AsyncClient(
        headers=_HEADERS,
        timeout=_TIMEOUT,
        limits=_LIMITS,
        verify=_ssl_context(),
        trust_env=url.host not in _LOOPBACK,
    )


async def post(client: httpx.AsyncClient, dialogue: Dialogue, request: Json) -> Response:
    """Raises Fault unless the provider answers 200 with a JSON object."""
    model = dialogue.model
    _check_key(model)
    # A lone surrogate, as in a file name that is not UTF-8, would draw a 400.
    payload = json.dumps(request, ensure_ascii=False).encode(errors="replace")
    try:
        async with client.stream(
            "POST", dialogue.url, headers=dialogue.headers, content=payload
        ) as response:
            content = await _bounded(response, model)
    except httpx.RequestError as error:
        sent = not isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError)
        what = "dropped the connection" if sent else "could not be reached"
        message = f"{model.provider} {what}: {quote(str(error) or type(error).__name__, model)}"
        raise Fault(ErrorCode.TRANSIENT, message, retry=True, billable=sent) from None
    if response.status_code != 200:
        raise classify(model, response.status_code, response.headers, content)
    body = _body(content, model)
    fault = classify(model, 200, response.headers, content) if body.get("error") else None
    return Response(body, quote(request_id(response.headers), model), fault)


def unreadable(model: Model, reason: object) -> Fault:
    message = f"The reply of {model.provider} is not valid {model.protocol}: {reason}."
    return Fault(ErrorCode.PROVIDER_ERROR, message, billable=True)


def _check_key(model: Model) -> None:
    """Left to httpx, this would be an error that spells out the header."""
    if not (model.key.isascii() and model.key.isprintable() and model.key == model.key.strip()):
        message = f"The key of {model.provider} has a character that no HTTP header can carry."
        raise Fault(ErrorCode.AUTHENTICATION, message)


async def _bounded(response: httpx.Response, model: Model) -> bytes:
    content = bytearray()
    async for chunk in response.aiter_raw():
        content += chunk
        if len(content) > MAX_RESPONSE_BYTES:
            raise unreadable(model, f"it is larger than {MAX_RESPONSE_BYTES // 2**20} MiB")
    return bytes(content)


def _body(content: bytes, model: Model) -> Json:
    try:
        body = strict_json.loads(content)
    except ValueError as error:
        raise unreadable(model, f"it cannot be read as JSON ({error})") from None
    if not isinstance(body, dict):
        raise unreadable(model, "it is not a JSON object")
    return body


@functools.cache
def _ssl_context() -> ssl.SSLContext:
    """Loading the certificates costs more than a whole call to a local server."""
    return httpx.create_ssl_context()
