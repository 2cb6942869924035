"""One request over HTTP."""

import functools
import json
import os
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import NamedTuple
from urllib.request import getproxies, proxy_bypass

import aiohttp
import certifi
from aiohttp.http import HttpProcessingError
from yarl import URL

from runs.agents import strict_json
from runs.agents.conversation import Json, Model
from runs.agents.wire.dialogue import Dialogue
from runs.agents.wire.faults import Fault, classify, quote, request_id
from runs.states import ErrorCode

Client = aiohttp.ClientSession
MAX_RESPONSE_BYTES = 8 * 2**20
_LOOPBACK = {"localhost", "127.0.0.1", "::1"}
# The conversation's deadline bounds everything else.
_TIMEOUT = aiohttp.ClientTimeout(total=None, connect=10)
# Many servers close an idle connection after five seconds, which a request must not race.
_IDLE_SECONDS = 4
# A compressed body could grow without bound before its size was known.
_HEADERS = {
    "content-type": "application/json",
    "accept-encoding": "identity",
    "user-agent": "artifactize",
}
_UNSENT = aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.ClientHttpProxyError


class Response(NamedTuple):
    body: Json
    request_id: str
    fault: Fault | None
    """An error that came with HTTP 200, and so perhaps with usage."""


class Clients:
    """Keeps connections open from one conversation to the next, on one event loop."""

    def __init__(self) -> None:
        self._open: dict[tuple[str, str], Client] = {}

    @asynccontextmanager
    async def lend(self, model: Model) -> AsyncIterator[Client]:
        if (whose := (model.provider, model.base_url)) not in self._open:
            self._open[whose] = client_for(model)
        yield self._open[whose]

    async def aclose(self) -> None:
        while self._open:
            await self._open.popitem()[1].close()


def client_for(model: Model) -> Client:
    try:
        url = URL(model.base_url)
    except ValueError:
        url = URL()
    if url.scheme not in ("http", "https") or not url.host:
        message = f"The base URL of {model.provider} is not an http or https address."
        raise Fault(ErrorCode.PROVIDER_ERROR, message)
    return Client(
        connector=aiohttp.TCPConnector(
            ssl=_ssl_context(), limit=0, keepalive_timeout=_IDLE_SECONDS
        ),
        headers=_HEADERS,
        timeout=_TIMEOUT,
        cookie_jar=aiohttp.DummyCookieJar(),
        auto_decompress=False,
        # Not `trust_env`, which would also send whatever password ~/.netrc has.
        proxy=_proxy_for(url.scheme, url.host),
    )


async def post(client: Client, dialogue: Dialogue, request: Json) -> Response:
    """Raises Fault unless the provider answers 200 with a JSON object."""
    model = dialogue.model
    _check_key(model)
    # A lone surrogate, as in a file name that is not UTF-8, would draw a 400.
    payload = json.dumps(request, ensure_ascii=False).encode(errors="replace")
    try:
        async with client.post(
            dialogue.url, headers=dialogue.headers, data=payload, allow_redirects=False
        ) as response:
            content = await _bounded(response, model)
    except (aiohttp.ClientError, HttpProcessingError) as error:
        sent = not isinstance(error, _UNSENT)
        what = "dropped the connection" if sent else "could not be reached"
        message = f"{model.provider} {what}: {quote(_cause_of(error), model)}"
        raise Fault(ErrorCode.TRANSIENT, message, retry=True, billable=sent) from None
    if response.status != 200:
        raise classify(model, response.status, response.headers, content)
    body = _body(content, model)
    fault = classify(model, 200, response.headers, content) if body.get("error") else None
    return Response(body, quote(request_id(response.headers), model), fault)


def unreadable(model: Model, reason: object) -> Fault:
    message = f"The reply of {model.provider} is not valid {model.protocol}: {reason}."
    return Fault(ErrorCode.PROVIDER_ERROR, message, billable=True)


def _check_key(model: Model) -> None:
    """Left to the client, this could be an error that spells out the header."""
    if not (model.key.isascii() and model.key.isprintable() and model.key == model.key.strip()):
        message = f"The key of {model.provider} has a character that no HTTP header can carry."
        raise Fault(ErrorCode.AUTHENTICATION, message)


async def _bounded(response: aiohttp.ClientResponse, model: Model) -> bytes:
    content = bytearray()
    async for chunk in response.content.iter_any():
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


def _cause_of(error: Exception) -> str:
    """Without the address of a proxy, which may hold its password."""
    if isinstance(error, aiohttp.ClientResponseError):
        return error.message
    return (
        type(error).__name__ if isinstance(error, aiohttp.InvalidURL) else str(error) or "no reason"
    )


def _proxy_for(scheme: str, host: str) -> str | None:
    proxies = {} if host in _LOOPBACK or proxy_bypass(host) else getproxies()
    proxy = proxies.get(scheme) or proxies.get("all")
    return proxy if not proxy or "://" in proxy else f"http://{proxy}"


@functools.cache
def _ssl_context() -> ssl.SSLContext:
    """Loading the certificates costs more than a whole call to a local server."""
    file, folder = os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR")
    return ssl.create_default_context(
        cafile=file or (None if folder else certifi.where()), capath=folder or None
    )
