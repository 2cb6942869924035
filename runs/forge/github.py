"""GitHub's "Create a commit status"."""

import json
import time
from contextlib import suppress

from django.conf import settings
from django.urls import reverse

from runs.forge.models import Forge
from runs.forge.rules import Status
from runs.outbound.sending import Reply, Unreached, send
from runs.projects.secrets import decrypt

REFUSED_SECONDS = 60
"""GitHub asks for a minute's rest after a rate limit that names no time."""
LONGEST_REST_SECONDS = 3600
_UNSEEN = 'Check the repository, and that the token has "Commit statuses: write" for it.'
_ADVICE = {
    301: "If the repository was renamed, set its new name.",
    307: "If the repository was renamed, set its new name.",
    401: "Set a new token.",
    403: _UNSEEN,
    404: _UNSEEN,
}


class NotPosted(Exception):
    """Its message is fit to show to the Project's members."""


class InDoubt(NotPosted):
    """It may have been posted all the same, or may yet be."""


class RateLimited(NotPosted):
    def __init__(self, seconds: float) -> None:
        super().__init__("The token is past GitHub's rate limit.")
        self.seconds = min(max(seconds, 1), LONGEST_REST_SECONDS)


def post(forge: Forge, commit: str, status: Status) -> None:
    token = decrypt(forge.encrypted)
    if token is None:
        raise NotPosted("This worker's secret_key cannot read the token. Set the token again.")
    headers = {
        "Accept": "application/vnd.github+json",
        "Authorization": f"Bearer {token}",
        "Content-Type": "application/json",
        "X-GitHub-Api-Version": "2022-11-28",
    }
    body = {
        "state": status.state,
        "description": status.description,
        "context": forge.context,
        "target_url": settings.PUBLIC_URL + reverse("run", args=[status.run]),
    }
    url = f"{forge.api_url}/repos/{forge.repository}/statuses/{commit}"
    try:
        reply = send("POST", url, headers, json.dumps(body).encode())
    except Unreached as error:
        raise InDoubt(str(error)) from None
    # Not any 2xx: a login page in front of the API would answer 200.
    if reply.status != 201:
        raise _failure(reply, token)


def _failure(reply: Reply, token: str) -> NotPosted:
    said = _message(reply).replace(token, "***")[:200]
    if reply.status in (403, 429):
        after, reset = (
            reply.headers.get(name, "") for name in ("retry-after", "x-ratelimit-reset")
        )
        if after.isdecimal():
            return RateLimited(float(after))
        if reply.headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
            return RateLimited(float(reset) - time.time())
        if reply.status == 429 or "rate limit" in said:
            return RateLimited(REFUSED_SECONDS)
    words = f"GitHub answered {reply.status}{f': {said}' if said else ''}."
    kind = InDoubt if reply.status >= 500 else NotPosted
    return kind(f"{words} {_ADVICE.get(reply.status, '')}".rstrip())


def _message(reply: Reply) -> str:
    with suppress(ValueError, TypeError, KeyError, RecursionError):
        return "".join(filter(str.isprintable, json.loads(reply.body)["message"])).rstrip(".")
    return ""
