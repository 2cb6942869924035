"""What a provider's error means: its code, and whether to ask again."""

import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC
from email.utils import parsedate_to_datetime

from runs.agents import strict_json
from runs.agents.conversation import Failure, Model
from runs.agents.wire.dialogue import dig
from runs.states import ErrorCode

MAX_QUOTE_LENGTH = 500
LONGEST_WAIT = 365 * 86_400.0
HIDDEN = "[key]"

_QUOTA_CODES = {
    "insufficient_quota",
    "credit_balance_exhausted",
    "organization_spend_limit_exceeded",
    "project_spend_limit_exceeded",
    "organization_usage_limit_exceeded",
    "billing_error",
    "enforced_spend_limit_reached",
    "contract_spend_limit_reached",
}
_THROTTLING_CODES = {"rate_limit_exceeded", "rate_limit_error", "slow_down"}
_TRANSIENT_CODES = {"server_error", "api_error", "overloaded_error"}
# These arrive as a plain 400, from Anthropic and from Gemini.
_QUOTA_WORDS = re.compile(r"credit balance is too low|reached your specified .{0,20}usage limit")
_BAD_KEY_WORDS = re.compile(r"API key not valid|pass a valid API key")
_PARTLY_MASKED_KEY = re.compile(r"[\w-]{0,40}\*{4,}[\w-]*")
_GATEWAY_GAVE_UP = {502, 504, 524}
_WHAT_HAPPENED = {
    ErrorCode.AUTHENTICATION: "refused the key",
    ErrorCode.QUOTA: "has no quota left",
    ErrorCode.RATE_LIMIT: "is limiting the rate of requests",
    ErrorCode.TRANSIENT: "failed",
    ErrorCode.PROVIDER_ERROR: "rejected the request",
}


class Fault(Failure):
    """One request went wrong."""

    def __init__(
        self,
        code: ErrorCode,
        message: str,
        *,
        retry: bool = False,
        wait: float | None = None,
        billable: bool = False,
    ) -> None:
        super().__init__(code, message)
        self.retry, self.wait, self.billable = retry, wait, billable


def classify(model: Model, status: int, headers: Mapping[str, str], content: bytes) -> Fault:
    """For any status but 200, and for a 200 that carries an error."""
    error = _error_in(content)
    said = str(dig(error, "message") or error)
    inner_status = dig(error, "code")
    code = _code(inner_status if status == 200 and type(inner_status) is int else status, error)
    retry = code in (ErrorCode.RATE_LIMIT, ErrorCode.TRANSIENT)
    if code not in (ErrorCode.AUTHENTICATION, ErrorCode.QUOTA):
        retry = {"true": True, "false": False}.get(headers.get("x-should-retry", ""), retry)
    if 300 <= status < 400:
        said = "Redirects are not followed. Correct the provider's base URL."
    source = f"HTTP {status}"
    if identifier := request_id(headers):
        source += f", request {quote(identifier, model)}"
    return Fault(
        code,
        f"{model.provider} {_WHAT_HAPPENED[code]} ({source}): {quote(said, model) or 'no reason'}",
        retry=retry,
        wait=retry_after(headers, now=time.time()),
        billable=status == 200 or status in _GATEWAY_GAVE_UP,
    )


def retry_after(headers: Mapping[str, str], *, now: float) -> float | None:
    """The seconds that a provider asks for, given as milliseconds, as seconds or as a date."""
    for header, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(ValueError):
            seconds = float(headers.get(header, "")) / per_second
            if math.isfinite(seconds) and seconds >= 0:
                return min(seconds, LONGEST_WAIT)
    with suppress(ValueError, OverflowError):
        date = parsedate_to_datetime(headers.get("retry-after", ""))
        seconds = date.replace(tzinfo=date.tzinfo or UTC).timestamp() - now
        if seconds > 0:
            return min(seconds, LONGEST_WAIT)
    return None


def request_id(headers: Mapping[str, str]) -> str:
    return headers.get("x-request-id") or headers.get("request-id", "")


def quote(text: str, model: Model) -> str:
    """A provider's words on one short line, without the key that they may echo."""
    if model.key:
        text = text.replace(model.key, HIDDEN)
    line = " ".join(text.split())[:MAX_QUOTE_LENGTH]
    return strict_json.storable(_PARTLY_MASKED_KEY.sub(HIDDEN, line))


def _error_in(content: bytes) -> object:
    try:
        body = strict_json.loads(content)
    except ValueError:
        return content.decode(errors="replace")
    if isinstance(body, list) and body:  # Gemini wraps its errors in a list.
        body = body[0]
    return dig(body, "error") or body


def _code(status: int, error: object) -> ErrorCode:
    paths = (["type"], ["code"], ["details", "error_code"])
    names = {str(dig(error, *path)) for path in paths}
    complaint = str(dig(error, "message")) if status == 400 else ""
    if status == 402 or names & _QUOTA_CODES or _QUOTA_WORDS.search(complaint):
        return ErrorCode.QUOTA
    if (status in (401, 403) and "model_not_found" not in names) or _BAD_KEY_WORDS.search(
        complaint
    ):
        return ErrorCode.AUTHENTICATION
    if status == 429 or names & _THROTTLING_CODES:
        return ErrorCode.RATE_LIMIT
    if status in (408, 409) or status >= 500 or (status == 200 and names & _TRANSIENT_CODES):
        return ErrorCode.TRANSIENT
    return ErrorCode.PROVIDER_ERROR
