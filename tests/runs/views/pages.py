"""Reading pages as a person would, and small projects to look at."""

import html
import re

from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from tests.support.declarations import artf, command, signoff

PNG = b"\x89PNG\r\n\x1a\n" + bytes(16)
MARKUP = "<script>alert(1)</script>"


def client_of(user):
    client = Client()
    client.force_login(user)
    return client


def words(response):
    """A page's text, with its white space collapsed."""
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", response.text)).split())


def read(user, address):
    response = client_of(user).get(getattr(address, "get_absolute_url", lambda: address)())
    assert response.status_code == 200
    return words(response)


def cost_of(client, address):
    """In queries."""
    with CaptureQueriesContext(connection) as queries:
        assert client.get(address).status_code == 200
    return len(queries)


def guide(text="Pour slowly.", **evals):
    evals = evals or {"spelling": command("true")}
    return {"guide/index.artf": artf("guide", evals), "guide/page.md": text}


def reviewed_guide(text="Pour slowly.", **schemas):
    return guide(text, spelling=command("true"), review=signoff(**schemas))


def many(size, each):
    return guide(**{f"check{number:03}": each for number in range(size)})
