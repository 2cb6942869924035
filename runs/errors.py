"""Refusals that a user can act on. Pages, the API and the CLI all show them as they are."""


class Refusal(Exception):
    """Bad input. `code` is stable for programs; the message is for people."""

    status = 422
    code = "invalid"
    headers: dict[str, str] = {}

    def __init__(self, detail: str, *, code: str | None = None) -> None:
        super().__init__(detail)
        self.detail = detail
        self.code = code or self.code

    def extra(self) -> dict[str, object]:
        """Further members of the API's error object."""
        return {}

    def report(self) -> dict[str, object]:
        return {"code": self.code, "detail": self.detail, **self.extra()}


class Forbidden(Refusal):
    status = 403
    code = "forbidden"


class NotFound(Refusal):
    status = 404
    code = "not_found"


class Conflict(Refusal):
    status = 409
    code = "conflict"


class LimitExceeded(Refusal):
    status = 413
    code = "limit_exceeded"


class Unavailable(Refusal):
    status = 503
    code = "unavailable"


class TooLargeBody(LimitExceeded):
    LIMIT = 64 * 1024**2

    def __init__(self) -> None:
        super().__init__(
            "The request is past the limit body_bytes, 64 MiB. "
            "`artifactize verify` sends a larger Snapshot in pieces."
        )
