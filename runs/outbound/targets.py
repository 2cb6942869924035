"""Where a request may go: to public addresses, and to those that an admin has allowed."""

import re
import socket
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from typing import Self

from yarl import URL

from runs.errors import Refusal

Address = IPv4Address | IPv6Address
VARIABLE = "ARTIFACTIZE_ALLOWED_TARGETS"
LONGEST_URL = 2000

_NAME = re.compile(r"([a-z0-9_-]{1,63}\.)*[a-z_][a-z0-9_-]{0,62}")
_NAT64 = IPv6Network("64:ff9b::/96")
_GLOBAL_UNICAST = IPv6Network("2000::/3")
_GLOBAL_ONLY_TO_PYTHON = (
    ip_network("192.0.0.0/24"),  # Before 3.11.10.
    ip_network("2002::/16"),  # 6to4, likewise.
    ip_network("168.63.129.16/32"),  # Each Azure machine's own host.
)


class TargetRefused(Refusal):
    code = "target_refused"


@dataclass(frozen=True)
class Targets:
    networks: tuple[IPv4Network | IPv6Network, ...] = ()
    names: frozenset[str] = frozenset()

    @classmethod
    def parse(cls, text: str) -> Self:
        """Host names, addresses and networks, between commas or spaces."""
        entries = {entry.removesuffix(".") for entry in text.lower().replace(",", " ").split()}
        names = frozenset(filter(_NAME.fullmatch, entries))
        try:
            return cls(tuple(ip_network(each) for each in sorted(entries - names)), names)
        except ValueError as error:
            raise Refusal(f"{VARIABLE} takes host names and networks: {error}.") from None

    def check_url(self, text: str) -> URL:
        """What can be told without a look-up. A name's address is checked at each connection."""
        url = _parse_url(text)
        host = host_of(url)
        if host.rpartition(".")[2] == "localhost":
            self.check_address(host, "127.0.0.1")
        elif address := _literal(host):
            self.check_address(host, str(address))
        elif not _NAME.fullmatch(host):
            raise TargetRefused(f"{host!r} is not a host's name or address.")
        return url

    def check_address(self, host: str, address: str) -> None:
        """The refusal leaves the address out: it would tell what private names stand for."""
        reached = _unwrapped(ip_address(address))
        is_allowed = host in self.names or any(reached in each for each in self.networks)
        if not (is_allowed or _is_public(reached)):
            raise TargetRefused(
                f"{host} is not at a public address. An admin can allow it in {VARIABLE}."
            )


def host_of(url: URL) -> str:
    return (url.raw_host or "").removesuffix(".")


def _parse_url(text: str) -> URL:
    if len(text) > LONGEST_URL:
        raise TargetRefused(f"A URL has at most {LONGEST_URL:,} characters.")
    url = URL()
    if text.isprintable() and " " not in text:
        with suppress(ValueError):
            url = URL(text)
    if url.scheme not in ("http", "https") or not url.raw_host:
        raise TargetRefused("A URL begins with https:// or http:// and a host, and has no spaces.")
    if url.user or url.password:
        raise TargetRefused("A URL cannot hold a user or a password.")
    return url


def _literal(host: str) -> Address | None:
    with suppress(ValueError):
        return ip_address(host)
    with suppress(OSError, ValueError):  # Resolvers also read 2130706433, 0x7f.1 and 127.1.
        return IPv4Address(socket.inet_aton(host))
    return None


def _unwrapped(address: Address) -> Address:
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address


def _is_public(address: Address) -> bool:
    return (
        address.is_global
        and not address.is_multicast
        and (address.version == 4 or address in _GLOBAL_UNICAST)
        and not any(address in each for each in _GLOBAL_ONLY_TO_PYTHON)
    )
