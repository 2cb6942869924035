"""One request: to an allowed address, with no redirect followed, bounded in time and size."""

import asyncio
import socket
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import aiohttp
from aiohttp.http import HttpProcessingError
from django.conf import settings
from yarl import URL

from runs.errors import Refusal
from runs.outbound.certificates import ssl_context
from runs.outbound.targets import Targets, host_of

SECONDS = 15
LARGEST_REPLY = 64 * 1024
# A compressed reply could grow without bound before its size was known.
_HEADERS = {"accept-encoding": "identity", "user-agent": "artifactize"}


class Reply(NamedTuple):
    status: int
    headers: Mapping[str, str]
    """Their names are in any case."""
    body: bytes
    """Its first `LARGEST_REPLY` bytes."""

    @property
    def is_success(self) -> bool:
        return 200 <= self.status < 300


class Unreached(Exception):
    """There was no reply. Its message is fit to show to a maintainer."""


def allowed_targets() -> Targets:
    return Targets.parse(settings.ALLOWED_TARGETS)


def check_url(url: str) -> None:
    """For an action that stores one. Raises TargetRefused."""
    allowed_targets().check_url(url)


def send(method: str, url: str, headers: Mapping[str, str], body: bytes | None = None) -> Reply:
    """Raises Unreached."""
    try:
        targets = allowed_targets()
        return asyncio.run(_exchange(method, targets.check_url(url), headers, body, targets))
    except Refusal as refusal:
        raise Unreached(refusal.detail) from None
    except TimeoutError:
        raise Unreached(f"No reply came within {SECONDS} seconds.") from None
    except (aiohttp.ClientError, HttpProcessingError) as error:
        raise Unreached(_in_words(error)) from None


async def _exchange(
    method: str, url: URL, headers: Mapping[str, str], body: bytes | None, targets: Targets
) -> Reply:
    # An admin's proxy does the connecting, so it has to apply the rule to names itself.
    proxy = settings.OUTBOUND_PROXY or None
    guard = None if proxy else partial(checked_socket, targets, host_of(url))
    connector = aiohttp.TCPConnector(ssl=ssl_context(), socket_factory=guard)
    async with (
        asyncio.timeout(SECONDS),
        aiohttp.ClientSession(connector=connector, headers=_HEADERS, auto_decompress=False) as http,
        http.request(
            method, url, headers=headers, data=body, allow_redirects=False, proxy=proxy
        ) as response,
    ):
        content = b""
        while chunk := await response.content.read(LARGEST_REPLY - len(content)):
            content += chunk
        return Reply(response.status, response.headers, content)


def checked_socket(targets: Targets, host: str, found: aiohttp.AddrInfoType) -> socket.socket:
    """It sees the very address that is connected to, so a name cannot change after its check."""
    family, kind, protocol, _, address = found
    targets.check_address(host, str(address[0]))
    return socket.socket(family, kind, protocol)


def _in_words(error: Exception) -> str:
    """The library's own messages may hold a proxy's password, or a private address."""
    match error:
        case aiohttp.ClientConnectorDNSError():
            return "The host's name was not found."
        case aiohttp.ClientConnectorCertificateError():
            reason = getattr(error.certificate_error, "verify_message", "")
            return f"The host's certificate was refused: {reason}."
        case aiohttp.ClientSSLError():
            return "The host does not speak TLS on that port."
        case aiohttp.ClientProxyConnectionError() | aiohttp.ClientHttpProxyError():
            return "The server's proxy did not connect to the host."
        case aiohttp.ClientConnectorError():
            return "The host took no connection."
    return "The host dropped the connection, or did not reply in HTTP."
