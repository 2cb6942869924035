"""The JSON API over one kept-alive connection."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlencode, urlsplit

from artifactize.cli.credentials import Credentials
from runs.errors import Refusal, Unavailable

if TYPE_CHECKING:
    from http.client import HTTPConnection, HTTPResponse

CONNECT_SECONDS = 10
ANSWER_SECONDS = 900
"""`status` waits for fingerprint scripts, and a join reads gigabytes."""
POLL_GRACE_SECONDS = 30
"""A large Run takes a while to report."""
PAGE_SIZE = 1000
_JSON_LINES = "application/x-ndjson"
_PROXY_FAILURES = (502, 503, 504)


class Refused(Refusal):
    """The API's error object."""

    def __init__(self, error: Mapping[str, Any]) -> None:
        super().__init__(str(error["detail"]), code=str(error["code"]))
        self.members = {name: error[name] for name in error.keys() - {"code", "detail"}}

    def extra(self) -> dict[str, object]:
        return self.members


class Unreachable(Unavailable):
    code = "unreachable"


def route(*segments: object) -> str:
    return "/".join(quote(str(each), safe="", errors="surrogateescape") for each in segments)


class Client:
    def __init__(self, credentials: Credentials) -> None:
        self._credentials = credentials
        self._address = urlsplit(credentials.url)
        self._connection: HTTPConnection | None = None
        self._prefix = f"{self._address.path}/api/v1/"
        self.has_met_server = False

    def get_ready(self) -> HTTPConnection:
        """This takes a tenth of a short command, so a scan does it while others read the disk."""
        from http.client import HTTPConnection, HTTPSConnection

        if self._connection is None:
            kind = HTTPSConnection if self._address.scheme == "https" else HTTPConnection
            self._connection = kind(self._address.netloc, timeout=CONNECT_SECONDS)
        return self._connection

    def twin(self) -> Client:
        """With a connection of its own, for another thread."""
        return Client(self._credentials)

    def close(self) -> None:
        self.get_ready().close()

    def get(self, path: str, **query: object) -> Any:
        return self._call("GET", _with_query(path, query))

    def download(self, path: str, **query: object) -> bytes:
        """The answer's bytes, whatever their format."""
        content: bytes = self._call("GET", _with_query(path, query), undecoded=True)
        return content

    def poll(self, path: str, wait: float, **query: object) -> Any:
        """A long poll, which the server answers within `wait` seconds."""
        target = _with_query(path, {**query, "wait": f"{wait:.3f}"})
        return self._call("GET", target, patience=wait + POLL_GRACE_SECONDS)

    def post(self, path: str, body: Mapping[str, object] | bytes = b"") -> Any:
        return self._call("POST", path, body)

    def patch(self, path: str, body: Mapping[str, object]) -> Any:
        return self._call("PATCH", path, body)

    def put(self, path: str, body: Mapping[str, object]) -> Any:
        return self._call("PUT", path, body)

    def delete(self, path: str) -> None:
        self._call("DELETE", path)

    def items(self, path: str, most: int | None = None, **query: object) -> Iterator[Any]:
        """Every item of a paginated list, or the first `most`."""
        offset = 0
        while size := PAGE_SIZE if most is None else min(most - offset, PAGE_SIZE):
            page = self.get(path, **query, limit=size, offset=offset)
            yield from page["items"]
            offset += size
            if offset >= page["count"]:
                return

    def _call(
        self,
        method: str,
        target: str,
        body: Mapping[str, object] | bytes = b"",
        patience: float = ANSWER_SECONDS,
        undecoded: bool = False,
    ) -> Any:
        is_raw = isinstance(body, bytes)
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        headers = {
            "Authorization": f"Bearer {self._credentials.token}",
            "Content-Type": "application/octet-stream" if is_raw else "application/json",
        }
        from http.client import HTTPException

        connection = self.get_ready()
        while True:
            was_idle = connection.sock is not None
            try:
                if not was_idle:
                    connection.connect()
                    self.has_met_server = True
                connection.sock.settimeout(patience)
                connection.request(method, self._prefix + target, content or None, headers)
                response = connection.getresponse()
                is_wanted = undecoded and response.status == 200
                return response.read() if is_wanted else self._read(response)
            except (OSError, HTTPException) as error:
                connection.close()
                # A server or proxy may hang up on a connection that has been idle.
                if not (was_idle and isinstance(error, ConnectionError)):
                    raise self._unreachable(getattr(error, "strerror", None) or error) from None

    def _read(self, response: HTTPResponse) -> Any:
        url, status, content = self._credentials.url, response.status, response.read()
        if status == 204:
            return None
        if status == 200 and response.getheader("Content-Type") == _JSON_LINES:
            return [json.loads(line) for line in content.splitlines()]
        if 300 <= status < 400:
            raise Refusal(
                f"{url} redirects to {response.getheader('Location')}. A token is never sent on: "
                "give the server's own address.",
                code="redirected",
            )
        try:
            answer = json.loads(content)
        except ValueError:
            answer = None
        if isinstance(answer, dict) and status == 200:
            return answer
        if isinstance(answer, dict) and {"code", "detail"} <= answer.keys():
            if status == 503 and response.getheader("Retry-After"):
                raise Unreachable(str(answer["detail"]), code=str(answer["code"]))
            if status == 401:
                answer["detail"] = (
                    f"{url} does not accept the token from {self._credentials.source}."
                )
            raise Refused(answer)
        if status in _PROXY_FAILURES:
            raise self._unreachable(f"HTTP {status}")
        raise Refusal(f"{url} answered HTTP {status}, and not as artifactize.", code="bad_answer")

    def _unreachable(self, cause: object) -> Unreachable:
        url, _, source = self._credentials
        return Unreachable(
            f"Cannot reach the server at {url} (from {source}): {cause}.\n"
            "If it is not running, start it with `artifactize serve`."
        )


def _with_query(path: str, query: Mapping[str, object]) -> str:
    given = {name: value for name, value in query.items() if value is not None}
    return f"{path}?{urlencode(given, errors='surrogateescape')}" if given else path
