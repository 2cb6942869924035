"""A webhook's receiver on loopback, which checks messages with the Standard Webhooks library."""

import json
from typing import NamedTuple

from standardwebhooks import Webhook

from tests.support.loopback import PostedTo
from tests.support.servers import eventually


class Received(NamedTuple):
    headers: dict
    body: bytes

    def verified(self, secret):
        return Webhook(secret).verify(self.body, self.headers)


class Receiver(PostedTo):
    """It answers with each of `replies` in turn, as (status, headers, body), and then with 200.

    Set `secret` to have every message that is read verified.
    """

    def __init__(self, *replies):
        self.replies, self.received, self.secret = list(replies), [], None
        super().__init__("/hook")

    def answer(self, path, headers, body):
        self.received.append(Received(dict(headers), body))
        return (self.replies or [(200, {}, b"ok")]).pop(0)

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
