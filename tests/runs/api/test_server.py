"""What only the real server shows."""

import json
import re
from contextlib import closing
from http.client import HTTPConnection

import psutil
import pytest

from runs.errors import TooLargeBody
from runs.trees.limits import MIB
from runs.trees.packs import pack
from tests.support.declarations import artf, command
from tests.support.engine import tar_of
from tests.support.servers import eventually


@pytest.fixture
def connection(server):
    """Without a token: the limit applies before anything could check one."""
    connection = HTTPConnection("127.0.0.1", server.port, timeout=60)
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
            served = api.get(server.url + asset).raise_for_status()
            assert served.headers["X-Content-Type-Options"] == "nosniff"


def test_a_long_poll_ends_when_its_client_or_the_server_goes(own_server):
    server = own_server.start("--no-worker")
    archive = tar_of({"index.artf": artf("guide", {"links": command("true")})})
    with server.api() as api:
        api.post("projects", json={"name": "shop"})
        snapshot = api.post("projects/shop/snapshots", content=archive).json()["snapshot"]
        run = api.post("projects/shop/runs", json={"snapshot": snapshot}).json()["run"]
        threads = psutil.Process(server.process.pid).num_threads
        before = threads()
        clients = [HTTPConnection("127.0.0.1", server.port) for _ in range(20)]
        for each in clients:
            each.request("GET", f"/api/v1/runs/{run}?wait=600", headers=dict(api.headers))
        eventually(lambda: threads() >= before + 20)
        for each in clients[1:]:
            each.close()
        eventually(lambda: threads() < before + 10)
    with closing(clients[0]):
        assert server.stop() == 0
    assert "Traceback" not in server.output.read_text()
