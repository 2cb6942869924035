"""Where a request comes from: a network address, or a browser that has logged in before."""

from collections.abc import Callable
from functools import wraps
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from secrets import token_hex

from django.conf import settings
from django.http import HttpRequest
from django.http.response import HttpResponseBase

from runs.errors import Refusal

View = Callable[..., HttpResponseBase]
BROWSER_COOKIE = "artifactize_browser"
BROWSER_SECONDS = 365 * 24 * 3600


def address_of(request: HttpRequest) -> str:
    """Each proxy appends its peer to X-Forwarded-For. What comes before, anyone can have sent."""
    proxies = trusted_proxies()
    hops = request.headers.get("X-Forwarded-For", "").split(",")
    address = _address(request.META.get("REMOTE_ADDR", ""))
    while address and hops and any(address in each for each in proxies):
        if not (earlier := _address(hops.pop().strip())):
            break
        address = earlier
    if isinstance(address, IPv6Address):  # One subscriber has a whole /64.
        return str(IPv6Network((int(address), 64), strict=False))
    return str(address)


def trusted_proxies() -> list[IPv4Network | IPv6Network]:
    try:
        return [ip_network(each) for each in settings.TRUSTED_PROXIES.replace(",", " ").split()]
    except ValueError as error:
        raise Refusal(f"ARTIFACTIZE_TRUSTED_PROXIES takes networks: {error}.") from None


def browser_of(request: HttpRequest, username: str) -> str | None:
    """None unless it has logged in as that user."""
    return request.get_signed_cookie(BROWSER_COOKIE, None, username, BROWSER_SECONDS)


def remembering_browser(view: View) -> View:
    """For each view that logs someone in."""

    @wraps(view)
    def remembering(request: HttpRequest, **parameters: str) -> HttpResponseBase:
        response = view(request, **parameters)
        if request.user.is_authenticated:
            name = request.user.get_username()
            response.set_signed_cookie(
                BROWSER_COOKIE,
                browser_of(request, name) or token_hex(16),
                name,
                max_age=BROWSER_SECONDS,
                secure=settings.SESSION_COOKIE_SECURE,
                httponly=True,
                samesite="Lax",
            )
        return response

    return remembering


def _address(text: str) -> IPv4Address | IPv6Address | None:
    """Some proxies add the port."""
    if text.startswith("[") or text.count(":") == 1:
        text = text.removeprefix("[").partition("]" if "]" in text else ":")[0]
    try:
        address = ip_address(text)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address
