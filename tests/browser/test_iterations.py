import io
import re

import pytest
from openpyxl import Workbook
from playwright.sync_api import expect

from tests.support.iterations import CLEAN, UNSAFE, VARIANTS, matrix
from tests.support.models import FakeProvider, calls, says
from tests.support.servers import PATIENCE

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


def workbook(rows):
    book, content = Workbook(), io.BytesIO()
    for row in (["Sums for March"], [], ["Question", "Right answer"]):
        book.active.append(row)
    for n in range(rows):
        book.active.append([f"What is twice {n}?", 2 * n])
    book.save(content)
    return {"name": "sums.xlsx", "mimeType": "", "buffer": content.getvalue()}


def reckon(request):
    """Only the large model, told to be careful, is always right. The judge compares numbers."""
    n = int(re.search(r"twice (\d+)", request.text)[1])
    if request.tool_names:
        right = re.search(r"It says (\d+)", request.text)[1]
        judgement = {"pass": f"Result: {right}." in request.text, "reason": f"It is {right}."}
        return calls(request.tool_names[0], judgement)
    slips = (request.model == "small") + ("careful" not in request.text)
    return says(f"Result: {2 * n + (n % 4 < slips)}.")


def test_a_workbook_becomes_a_shared_report_of_three_prompts_on_two_models(
    page, new_page, checkout
):
    with FakeProvider(reckon, key=None) as provider:
        where = "--base-url", provider.base_url(), "--protocol", "openai-responses"
        assert checkout.server.run("provider", "add", "sums", *where).returncode == 0
        page.goto(f"{checkout.server.url}/projects/{checkout.project}/iterations")
        page.get_by_role("link", name="New comparison").click()
        page.get_by_label("Spreadsheet").set_input_files(workbook(300))
        page.get_by_role("button", name="Upload").click()
        for n, opening in enumerate(["Answer", "Be careful", "Be quick"], 1):
            page.get_by_label(f"Name of prompt {n}").fill(opening)
            page.get_by_label(f"Text of prompt {n}").fill(f"{opening}: {{input}}")
        page.get_by_label("Other models").fill("sums/small, sums/large")
        page.get_by_label("Rubric").fill("It says {right_answer}")
        page.get_by_label("Judge", exact=True).fill("sums/judge")
        page.get_by_label("Judge", exact=True).press("Enter")
        expect(page.get_by_text("1,800 cells: 0 reused")).to_be_in_viewport()

        page.get_by_role("button", name="Try 10 rows").click()
        page.get_by_role("link", name="Go on to all 300 rows").click()
        expect(page.get_by_text("1,800 cells: 60 reused")).to_be_visible()
        page.get_by_role("button", name="Run all 300 rows").click()
        page.get_by_role("link", name="Share").click(timeout=4 * PATIENCE * 1000)
        assert sum(not each.tool_names for each in provider.requests) == 1800

    page.get_by_role("button", name="Make a link").click()
    stranger = new_page(java_script_enabled=False, viewport={"width": 360, "height": 700})
    stranger.goto(page.get_by_text("/shared/").inner_text())
    assert stranger.locator("html").evaluate("page => page.scrollWidth") == 360
    expect(stranger.locator("#status")).to_contain_text("Be careful on large wins")
    winners = stranger.locator("#groups th", has_text="winner")
    expect(winners).to_have_text(["Be careful winner", "sums/large winner"])
    stranger.get_by_label("Find in inputs and answers").fill("twice 296?")
    stranger.get_by_role("button", name="Show").click()
    expect(stranger.locator(".reply .prose")).to_have_text(["Result: 592.", *["Result: 593."] * 5])
    stranger.get_by_role("link", name="failed").first.click()
    expect(stranger.get_by_text("The judge: It is 592.")).to_be_visible()
