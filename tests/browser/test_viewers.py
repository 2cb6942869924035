import struct
import zlib

import pytest
from playwright.sync_api import expect

from tests.runs.views.pages import guide

pytestmark = pytest.mark.browser

PAGE = """<link rel="stylesheet" href="look.css"><h1 onclick="this.remove()">Still</h1>
<script>document.querySelector("h1").textContent = "Ran"</script>"""


def grey_png(rows):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    head = b"IHDR" + struct.pack(">IIBBBBB", len(rows[0]), len(rows), 8, 0, 0, 0, 0)
    data = b"IDAT" + zlib.compress(b"".join(b"\0" + bytes(row) for row in rows))
    return b"\x89PNG\r\n\x1a\n" + chunk(head) + chunk(data) + chunk(b"IEND")


def test_changes_unfold_pixels_are_counted_and_a_page_runs_nothing(page, checkout):
    def run(files):
        checkout.write(files)
        return checkout.json("verify", "--all", "--wait")

    lines, plain = "".join(f"line {at}\n" for at in range(1, 30)), [[9] * 10] * 10
    old = run(guide() | {"a.txt": lines, "b.png": grey_png(plain)})
    faint = grey_png([[10] + [9] * 9, *plain[1:]])
    new = run({"a.txt": f"{lines}end\n", "b.png": faint, "c.html": PAGE, "look.css": "h1{order:7}"})
    page.goto(address := f"{new['url']}/files?since={old['run']}")

    page.get_by_role("link", name="Show 26 unchanged lines").click()
    expect(page.locator('[data-path="a.txt"] .line')).to_have_count(30)
    assert page.url == address

    page.get_by_label("Slider", exact=True).check()
    page.get_by_role("slider").press("End")
    expect(page.locator(".curtain")).to_have_css("clip-path", "inset(0px 0% 0px 0px)")
    page.get_by_role("slider").press("Home")
    expect(page.locator(".curtain")).to_have_css("clip-path", "inset(0px 100% 0px 0px)")

    page.get_by_label("Difference").check()
    expect(page.locator("output")).to_have_text("1 pixel differs (1.0%)")
    expect(page.locator("canvas")).to_be_visible()

    page.locator("iframe").scroll_into_view_if_needed()
    heading = page.frame_locator("iframe").locator("h1")
    expect(heading).to_have_css("order", "7")
    heading.click()
    expect(heading).to_have_text("Still")
    page.goto(f"{new['url']}/raw/c.html")
    expect(page.locator("h1")).to_have_text("Still")
