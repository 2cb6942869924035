import json
import shlex
import subprocess

import pytest
from playwright.sync_api import expect

from tests.support.servers import PATIENCE

pytestmark = pytest.mark.browser


def test_a_newcomer_goes_from_yellow_to_green(new_page, own_server):
    own_server.start(command="demo")
    printed = shlex.split(own_server.await_output(r".* verify --all.*\n"))

    def verify(*options):
        return subprocess.run(
            [*printed, *options],
            env=own_server.env,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
            check=False,
        )

    page = new_page()
    page.goto(own_server.await_output(r"http\S+/login/\S+"))
    page.get_by_role("link", name="Queue").click()

    first = verify()
    assert first.returncode == 5, first.stdout + first.stderr
    assert "YELLOW" in first.stdout

    page.get_by_role("listitem").filter(has_text="submitted by owner").get_by_role(
        "link"
    ).first.click()
    assert page.url in first.stdout
    page.get_by_role("radio", name="GREEN").check()
    page.get_by_role("button", name="Submit verdict").click()
    expect(page.get_by_text("You signed guide/review GREEN.")).to_be_visible()
    page.get_by_label("Breadcrumbs").get_by_role("link", name="run-").click()
    expect(page.get_by_role("heading", name="Ended YELLOW; its Gate is GREEN now")).to_be_visible()

    second = verify("--json", "--wait")
    run = json.loads(second.stdout)
    assert (second.returncode, run["status"], run["executions_started"]) == (0, "GREEN", 0)

    assert own_server.stop() == 0  # With the page still open.
    assert "unanswered" not in own_server.output.read_text()
