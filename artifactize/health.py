"""Probes. They are answered first, since a load balancer sends an address as Host, over HTTP."""

from django.db import DatabaseError, connection
from django.http import HttpRequest, HttpResponse
from django.utils.deprecation import MiddlewareMixin

from artifactize.hosts.agreement import Disagreement, check_key
from artifactize.hosts.schema import read_schema
from runs.relay import relay


class ProbeMiddleware(MiddlewareMixin):
    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        if request.path not in _PROBES:
            return None
        try:
            trouble = _PROBES[request.path]()
        except DatabaseError:
            trouble = "the database cannot be reached"
        return HttpResponse(
            f"{trouble or 'ok'}\n",
            "text/plain",
            503 if trouble else 200,
            headers={"Cache-Control": "no-store"},
        )


def _ill() -> str:
    connection.ensure_connection()
    return ""


def _unready() -> str:
    """Only what sets this host apart, or leaves it useless. Without storage, most still works."""
    if relay.closing:
        return "it is stopping"
    schema = read_schema()
    if schema.pending or schema.unknown:
        return "the database is that of another version"
    try:
        check_key()
    except Disagreement:
        return "its secret key is not the installation's"
    return ""


_PROBES = {"/healthz": _ill, "/readyz": _unready}
