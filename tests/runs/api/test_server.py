"""What only the real server shows."""

import http.client
import json
import re

import pytest

from runs.errors import TooLargeBody
from runs.trees.limits import MIB
from runs.trees.packs import pack


@pytest.fixture
def connection(server):
    """Without a token: the limit applies before anything could check one."""
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=60)
    connection.putrequest("POST", "/api/v1/projects/handbook/snapshots")
    yield connection
    connection.close()


def assert_too_large(response):
    error = json.load(response)
    assert (response.status, error["code"]) == (413, "limit_exceeded")
    assert "body_bytes" in error["detail"]


def test_a_declared_length_past_the_limit_is_refused_before_the_body_is_sent(connection):
    connection.putheader("Content-Length", TooLargeBody.LIMIT + 1)
    connection.endheaders()
    assert_too_large(connection.getresponse())


def test_a_chunked_body_is_refused_as_it_passes_the_limit(connection):
    connection.putheader("Transfer-Encoding", "chunked")
    connection.endheaders()
    for _ in range(TooLargeBody.LIMIT // MIB + 1):
        connection.send(b"%x\r\n%b\r\n" % (MIB, bytes(MIB)))
    assert_too_large(connection.getresponse())


def test_a_body_at_the_limit_is_read(server, checkout):
    with server.api() as api:
        body = pack([bytes(MIB - 4)] * (TooLargeBody.LIMIT // MIB))
        assert len(body) == TooLargeBody.LIMIT
        assert api.post(f"projects/{checkout.project}/blobs", content=body).status_code == 204


def test_the_docs_page_loads_nothing_from_another_host(server):
    with server.api() as api:
        page = api.get("docs").text
        assets = re.findall(r'(?:src|href)="([^"]+)"', page)
        assert "://" not in page
        assert any(asset.endswith(".js") for asset in assets)
        for asset in assets:
            assert asset.startswith("/static/")
            assert api.get(server.url + asset).status_code == 200
