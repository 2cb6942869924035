"""A webhook's receiver on loopback, which checks messages with the Standard Webhooks library."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from standardwebhooks import Webhook

from tests.support.servers import eventually


class Received(NamedTuple):
    headers: dict
    body: bytes

    def verified(self, secret):
        return Webhook(secret).verify(self.body, self.headers)


class Receiver:
    """It answers with each of `replies` in turn, as (status, headers, body), and then with 200.

    Set `secret` to have every message that is read verified.
    """

    def __init__(self, *replies):
        self.replies, self.received, self.secret = list(replies), [], None
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                receiver.received.append(Received(dict(self.headers), body))
                status, headers, reply = (receiver.replies or [(200, {}, b"ok")]).pop(0)
                self.send_response(status)
                for name, value in {"Content-Length": len(reply), **headers}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(reply)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/hook"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def messages(self, event=None):
        read = [
            each.verified(self.secret) if self.secret else json.loads(each.body)
            for each in list(self.received)
        ]
        return [each for each in read if event in (None, each["type"])]

    def wait_for(self, event, fits=lambda data: True):
        """The `data` of the first such message."""
        return eventually(
            lambda: next((m["data"] for m in self.messages(event) if fits(m["data"])), None)
        )
