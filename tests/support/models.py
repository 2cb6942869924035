"""A scripted provider on loopback that speaks all three protocols, and the faults it can have.

with FakeProvider([calls("read", {"path": "a.md"}), verdict("GREEN")]) as provider:
    ...  # talk to provider.base_url(Wire.CHAT) with the key KEY
    assert provider.requests[1].tool_results == ["the text of a.md"]
"""

import json
import select
import socket
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple, Self

from runs.agents.conversation import Json, Model, Wire
from runs.states import ErrorCode
from tests.support.model_replies import body_for, error_for
from tests.support.model_requests import PATHS, Request, complaint_about
from tests.support.model_steps import (
    Step,
    calls,
    cut_off,
    drops,
    http_error,
    out_of_quota,
    raw,
    refuses,
    says,
    stalls,
    throttled,
    together,
    verdict,
)

__all__ = [
    "FAULTS",
    "KEY",
    "FakeProvider",
    "Fault",
    "Request",
    "Step",
    "calls",
    "cut_off",
    "drops",
    "http_error",
    "out_of_quota",
    "raw",
    "refuses",
    "says",
    "stalls",
    "throttled",
    "together",
    "verdict",
]

KEY = "sk-fake-0123456789abcdef"
PATIENCE = 30
"""Seconds after which a stall or a wait gives up, so that a broken test still ends."""
Script = Callable[[Request], Step] | Sequence[Step]


class FakeProvider:
    """Answers by `respond`: a function, which may block, or a list whose last Step repeats.

    A request that a real provider would refuse gets its 400 or 401, uses up no Step, and is
    kept in `rejected`. With `key=None` any key will do.
    """

    def __init__(self, respond: Script = (), *, key: str | None = KEY) -> None:
        self.respond, self.key = respond, key
        self.requests: list[Request] = []
        self.rejected: list[str] = []
        self.closed = threading.Event()
        self._arrival = threading.Condition()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.provider = self
        threading.Thread(target=self._server.serve_forever, args=[0.005], daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self.closed.set()
        self._server.shutdown()
        self._server.server_close()

    def base_url(self, protocol: Wire | str = Wire.RESPONSES) -> str:
        origin = f"http://127.0.0.1:{self._server.server_port}"
        return origin if protocol == Wire.ANTHROPIC else f"{origin}/v1"

    def model(self, protocol: Wire = Wire.RESPONSES, **settings: Any) -> Model:
        usual = {"base_url": self.base_url(protocol), "name": "fake-1", "key": self.key or ""}
        return Model("fake", protocol, **(usual | settings))

    def wait_for_requests(self, count: int = 1) -> list[Request]:
        with self._arrival:
            arrived = self._arrival.wait_for(lambda: len(self.requests) >= count, PATIENCE)
            assert arrived, f"{len(self.requests)} of {count} requests came; {self.rejected=}"
            return self.requests[:count]

    def step_for(self, request: Request) -> Step:
        if self.key is not None and request.key != self.key:
            self.rejected.append("a wrong key")
            return http_error(401, f"Incorrect API key provided: {request.key}.")
        if complaint := complaint_about(request):
            self.rejected.append(complaint)
            return http_error(400, complaint)
        with self._arrival:
            position = len(self.requests)
            self.requests.append(request)
            self._arrival.notify_all()
        if callable(self.respond):
            return self.respond(request)
        return self.respond[min(position, len(self.respond) - 1)]


class _Server(ThreadingHTTPServer):
    request_queue_size = 256
    provider: FakeProvider


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    timeout = PATIENCE
    server: _Server

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self) -> None:
        content = self.rfile.read(length := int(self.headers["content-length"]))
        if len(content) < length:
            return
        if self.path not in PATHS:
            self._send(404, {}, {"error": {"message": f"There is no {self.path}."}})
            return
        headers = {name.lower(): value for name, value in self.headers.items()}
        body, port = json.loads(content), self.client_address[1]
        request = Request(PATHS[self.path], headers, body, port, self._client_left)
        step = self.server.provider.step_for(request)
        request.finish(hung_up=request.wait_for_hang_up(PATIENCE if step.stalls else 0))
        if step.stalls or step.drops:
            self.close_connection = True
        elif step.body is not None:
            self._send(step.status, step.headers, step.body)
        elif step.status != 200:
            self._send(step.status, step.headers, error_for(step, request.protocol))
        else:
            self._send(200, step.headers, body_for(step, request))

    def _send(self, status: int, headers: dict[str, str], body: Json | bytes) -> None:
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        usual = {"content-type": "application/json", "content-length": str(len(content))}
        for name, value in (usual | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def _client_left(self) -> bool:
        if self.server.provider.closed.is_set():
            return True
        try:
            poller = select.poll()
            poller.register(self.connection, select.POLLIN)
            return bool(poller.poll(0)) and not self.connection.recv(1, socket.MSG_PEEK)
        except (OSError, ValueError):
            return True

    def log_message(self, format: str, *args: object) -> None:
        pass


class Fault(NamedTuple):
    steps: Sequence[Step]
    """The last one repeats."""
    outcome: ErrorCode | str
    """The code of the Failure, or the verdict that is accepted."""
    requests: int

    @property
    def accepted(self) -> bool:
        return not isinstance(self.outcome, ErrorCode)


_GREEN = '{"verdict": "GREEN"}'
_BROKEN = calls("submit_verdict", '{"verdict": "GREEN"')
_INVALID = ErrorCode.INVALID_RESULT

FAULTS = {
    "no verdict field": Fault([calls("submit_verdict", {})], _INVALID, 2),
    "no verdict field in a message": Fault([says('{"pass": true}')], _INVALID, 2),
    "no verdict field, repaired": Fault(
        [calls("submit_verdict", {}), verdict("GREEN")], "GREEN", 2
    ),
    "a fenced answer": Fault([says(f"```json\n{_GREEN}\n```")], "GREEN", 1),
    "a fenced answer within prose": Fault([says(f"Fine.\n```json\n{_GREEN}\n```")], _INVALID, 2),
    "prose only": Fault([says("All is well. Verdict: GREEN")], _INVALID, 2),
    "an empty reply": Fault([says("")], _INVALID, 2),
    "a repeated key": Fault([says('{"verdict": "RED", "verdict": "GREEN"}')], _INVALID, 2),
    "two verdicts": Fault([together(verdict("GREEN"), verdict("RED"))], _INVALID, 2),
    "a refusal": Fault([refuses(_GREEN)], ErrorCode.PROVIDER_ERROR, 1),
    "a cut-off message": Fault([cut_off(_GREEN)], ErrorCode.PROVIDER_ERROR, 1),
    "a cut-off call": Fault([cut_off(verdict("GREEN"))], ErrorCode.PROVIDER_ERROR, 1),
    "an unknown stop reason": Fault(
        [verdict("GREEN").but(stop="unheard_of")], ErrorCode.PROVIDER_ERROR, 1
    ),
    "broken tool arguments": Fault([_BROKEN], _INVALID, 2),
    "broken tool arguments, repaired": Fault([_BROKEN, verdict("GREEN")], "GREEN", 2),
    "429 that passes": Fault([throttled(), verdict("GREEN")], "GREEN", 2),
    "429 that lasts": Fault([throttled()], ErrorCode.RATE_LIMIT, 6),
    "429 without quota": Fault([out_of_quota(), verdict("GREEN")], ErrorCode.QUOTA, 1),
    "a revoked key": Fault([http_error(401), verdict("GREEN")], ErrorCode.AUTHENTICATION, 1),
    "5xx that passes": Fault([http_error(503), verdict("GREEN")], "GREEN", 2),
    "5xx that lasts": Fault([http_error(500)], ErrorCode.TRANSIENT, 3),
    "a page that is not JSON": Fault([raw(b"<html>GREEN</html>")], ErrorCode.PROVIDER_ERROR, 1),
    "a dropped connection": Fault([drops(), verdict("GREEN")], "GREEN", 2),
    "every connection dropped": Fault([drops()], ErrorCode.TRANSIENT, 3),
    "a stall": Fault([stalls()], ErrorCode.TIMEOUT, 1),
}
"""For a task that accepts a bare `{"verdict": "GREEN"}`. A stall needs a short timeout."""
