"""The nginx configuration of docs/operations.md, on loopback."""

import json
import re
import shutil
import signal
import socket
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from http.client import HTTPConnection
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

from runs.errors import TooLargeBody
from tests.support.declarations import artf
from tests.support.engine import tar_of
from tests.support.servers import PATIENCE, eventually

pytestmark = pytest.mark.browser
MANUAL = Path(__file__).parents[2] / "docs" / "operations.md"
NGINX = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def is_listening(port):
    with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


@pytest.fixture
def portal(own_server, tmp_path):
    """Its address. Only the manual's ports, host name and paths are changed."""
    if not NGINX:
        pytest.skip("nginx is not installed.")
    port = free_port()
    url = f"https://localhost:{port}"
    own_server.env |= {"ARTIFACTIZE_PUBLIC_URL": url, "ARTIFACTIZE_LOG_LEVEL": "info"}
    own_server.start("--slots", "1")
    site = re.search(r"```nginx\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]
    for documented, here in {
        "listen 443": f"listen 127.0.0.1:{port}",
        "listen 80": f"listen 127.0.0.1:{free_port()}",
        ":8417": f":{own_server.port}",
        "review.example.com": "localhost",
        "/etc/ssl/artifactize": str(tmp_path),
    }.items():
        assert documented in site
        site = site.replace(documented, here)
    kinds = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
    scratch = "".join(f"{kind}_temp_path {tmp_path}/{kind};" for kind in kinds)
    (tmp_path / "nginx.conf").write_text(
        f"daemon off; master_process off; pid nginx.pid; events {{}} http {{ {scratch} {site} }}"
    )
    certify = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    files = "-addext subjectAltName=DNS:localhost -keyout privkey.pem -out fullchain.pem"
    subprocess.run(f"{certify} {files}".split(), cwd=tmp_path, check=True, capture_output=True)
    with subprocess.Popen([NGINX, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]) as nginx:
        try:
            eventually(lambda: nginx.poll() is not None or is_listening(port))
            yield url
        finally:
            nginx.terminate()


def largest_archive(files):
    video = bytes(TooLargeBody.LIMIT - 20_000)
    return tar_of(files | {"video": video}).ljust(TooLargeBody.LIMIT, b"\0")


def test_people_and_programs_work_through_it(portal, own_server, new_page, holds, tmp_path):
    link = own_server.await_output(r"https\S+/login/\S+")
    with own_server.api() as local:
        local.post("projects", json={"name": "site"}).raise_for_status()
    page = new_page(ignore_https_errors=True)
    page.goto(link)
    page.goto(f"{portal}/account/tokens")
    page.get_by_role("button", name="Make a token").click()
    expect(page.get_by_role("list", name="My tokens")).to_contain_text("site")
    assert all(cookie["secure"] for cookie in page.context.cookies())

    trust = ssl.create_default_context(cafile=tmp_path / "fullchain.pem")
    login = {"Authorization": f"Bearer {own_server.token}"}
    options = {"headers": login, "verify": trust, "trust_env": False, "timeout": PATIENCE}
    with httpx.Client(base_url=f"{portal}/api/v1/", **options) as api, ThreadPoolExecutor() as side:
        archive = largest_archive({"index.artf": artf("site", {"tests": holds.command("tests")})})
        snapshot = api.post("projects/site/snapshots", content=archive)
        assert snapshot.status_code == 200, snapshot.text
        run = api.post("projects/site/runs", json={"snapshot": snapshot.json()["snapshot"]}).json()
        assert "run" in run, run
        poll = side.submit(api.get, f"runs/{run['run']}?wait=60")
        with page.expect_websocket() as opening:
            page.goto(run["url"])
        assert opening.value.url.startswith("wss://localhost")
        holds.await_start("tests")
        assert not poll.done()
        holds.release("tests")
        expect(page.get_by_role("heading", name="GREEN").first).to_be_visible()
        assert poll.result().json()["status"] == "GREEN"

    with closing(HTTPConnection("127.0.0.1", own_server.port)) as slow:
        body = b'{"name": "late"}'
        headers = login | {"Content-Length": len(body), "Expect": "100-continue"}
        slow.request("POST", "/api/v1/projects", headers=headers)
        slow.sock.recv(1, socket.MSG_PEEK)  # The request has begun.
        own_server.process.send_signal(signal.SIGTERM)
        eventually(lambda: not is_listening(own_server.port))
        slow.send(body)
        assert json.load(slow.getresponse())["name"] == "late"
    assert own_server.process.wait(PATIENCE) == 0

    output = own_server.output.read_text()
    records = [json.loads(line) for line in output.splitlines() if line.startswith("{")]
    by_id = {record.get("http_id"): record for record in records}
    assert by_id[poll.result().headers["X-Request-ID"]]["run"] == run["run"]
    assert "/login/[hidden]" in [record.get("path") for record in records]
    assert (output.count(link.rpartition("/")[2]), own_server.token in output) == (1, False)
