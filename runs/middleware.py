"""What every answer shares: its security policy, and how a refusal is told."""

from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin

from runs.api.common import error_answer
from runs.errors import Refusal
from runs.lookups import pruned_meanwhile
from runs.outages import outage_of

API_PREFIX = "/api/"
CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    "media-src 'self'; frame-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)


class WrongMethod(Refusal):
    status = 405
    code = "method_not_allowed"


class ContentSecurityPolicyMiddleware(MiddlewareMixin):
    def process_response(
        self, request: HttpRequest, response: HttpResponseBase
    ) -> HttpResponseBase:
        response.setdefault("Content-Security-Policy", CONTENT_SECURITY_POLICY)
        return response


class RefusalMiddleware(MiddlewareMixin):
    """As JSON for programs, and as a page for people."""

    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        # PostgreSQL answers a NUL in any lookup with an error, not with "no such row".
        if "\0" in request.path or "%00" in request.META.get("QUERY_STRING", ""):
            return self.process_exception(request, Refusal("An address cannot contain NUL."))
        return None

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        error = pruned_meanwhile(request.path, error) or error
        refusal = error if isinstance(error, Refusal) else outage_of(error)
        if refusal is None:
            return None
        if request.path.startswith(API_PREFIX):
            return error_answer(refusal)
        # The header's name and queue come from the database, which may be what has failed.
        visitor = request if refusal is error else None
        page = render_to_string("refusal.html", {"refusal": refusal}, visitor)
        return HttpResponse(page, status=refusal.status, headers=refusal.headers)

    def process_response(
        self, request: HttpRequest, response: HttpResponseBase
    ) -> HttpResponseBase:
        if response.status_code == WrongMethod.status and request.path.startswith(API_PREFIX):
            allowed = response["Allow"]
            response = error_answer(WrongMethod(f"This route takes {allowed}."))
            response["Allow"] = allowed
        return response
