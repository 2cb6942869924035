import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.servers import PATIENCE

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
]


@pytest.fixture(scope="module")
def chromium():
    """Playwright's event loop trips Django's async guard, so it must not outlive the module."""
    if not (program := shutil.which("chromium")):
        pytest.skip("There is no chromium on PATH.")
    expect.set_options(timeout=PATIENCE * 1000 / 2)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=QUIET)
        yield browser
        browser.close()


@pytest.fixture
def new_page(chromium):
    """A script that fails, or anything that the security policy blocks, fails the test."""
    pages, faults = [], []

    def heed(message):
        if "Content Security Policy" in message.text:
            faults.append(message.text)

    def new_page(**options):
        pages.append(page := chromium.new_page(**options))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", heed)
        return page

    yield new_page
    for page in pages:
        page.close()
    assert not faults


@pytest.fixture(scope="module")
def owner_login(chromium, server):
    page = chromium.new_page()
    page.goto(re.search(r"http\S+", server.run("login-link").stdout)[0])
    cookies = page.context.storage_state()
    page.close()
    return cookies


@pytest.fixture
def page(new_page, owner_login):
    return new_page(storage_state=owner_login)
