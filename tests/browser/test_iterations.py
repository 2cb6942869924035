import pytest
from playwright.sync_api import expect

from tests.support.iterations import CLEAN, UNSAFE, VARIANTS, matrix

pytestmark = pytest.mark.browser


def test_an_upload_is_played_read_and_shared(page, new_page, checkout):
    page.goto(f"{checkout.server.url}/projects/{checkout.project}/iterations")
    files = matrix(CLEAN, UNSAFE, variants=VARIANTS)
    page.get_by_label("Manifest and its files").set_input_files(
        [{"name": name, "mimeType": "", "buffer": text.encode()} for name, text in files.items()]
    )
    page.get_by_role("button", name="Run the Iteration").click()
    expect(page.get_by_role("heading", name="FAILED")).to_be_visible()
    expect(page.get_by_role("img", name="Drift against latency")).to_be_visible()

    page.get_by_role("link", name="Share").click()
    page.get_by_role("button", name="Make a link").click()
    stranger = new_page(java_script_enabled=False, viewport={"width": 360, "height": 700})
    stranger.goto(page.get_by_text("/shared/").inner_text())
    assert stranger.locator("html").evaluate("page => page.scrollWidth") == 360
    stranger.get_by_role("link", name="broke a rule").first.click()
    stranger.get_by_role("link", name="Go to event 1").first.click()
    expect(stranger.locator(":target")).to_contain_text("merge_pull_request")
