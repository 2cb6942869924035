import json
import struct
import zlib

import pytest
from playwright.sync_api import expect

from tests.support.declarations import artf, signoff
from tests.support.engine import tar_of
from tests.support.servers import PATIENCE
from tests.support.signers import gallery, guide

pytestmark = pytest.mark.browser

MARKUP = '<img src=x onerror="alert(1)">'
LOG_IN = """
import json
from django.test import Client
from runs.projects.models import User
for name in ("first", "second"):
    client = Client()
    client.force_login(User.objects.get_or_create(username=name, is_superuser=True)[0])
    print(json.dumps([{"name": each.key, "value": each.value} for each in client.cookies.values()]))
"""


@pytest.fixture(scope="module")
def logins(server):
    printed = server.run("manage", "shell", "--no-imports", "-c", LOG_IN).stdout
    return dict(zip(("first", "second"), map(json.loads, printed.splitlines()), strict=True))


@pytest.fixture
def visit(new_page, logins, server):
    def visit(address, name="first", **options):
        page = new_page(**options)
        page.context.add_cookies([each | {"url": server.url} for each in logins[name]])
        page.goto(address)
        return page

    return visit


class Author:
    def __init__(self, api, project):
        self.api, self.project = api, project

    def verify(self, files, **options):
        at = f"projects/{self.project}"
        snapshot = self.api.post(f"{at}/snapshots", content=tar_of(files)).json()["snapshot"]
        run = self.api.post(f"{at}/runs", json={"snapshot": snapshot, **options}).json()["run"]
        return self.api.get(f"runs/{run}", params={"wait": PATIENCE}).json()

    def ask(self, files, **options):
        """The address of the first sign-off that waits."""
        requests = self.verify(files, **options)["requests"]
        return next(each["url"] for each in requests if each["status"] == "DEFERRED")

    def receipt(self, address):
        return self.api.get(f"requests/{address.rpartition('/')[2]}").json()["result"]


@pytest.fixture
def author(server, checkout):
    with server.api() as api:
        yield Author(api, checkout.project)


def png(shade):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = b"IHDR" + struct.pack(">IIBBBBB", 100, 100, 8, 0, 0, 0, 0)
    pixels = b"IDAT" + zlib.compress((b"\0" + bytes([shade]) * 100) * 100)
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, (header, pixels, b"IEND")))


def summary(page):
    return page.get_by_label("Comment", exact=True)


def submit(page, verdict=None):
    if verdict:
        page.locator("#answer").get_by_role("radio", name=verdict).check()
    page.get_by_role("button", name="Submit verdict").click()
    expect(page.get_by_text("You signed")).to_be_visible()


def files_on(page):
    return page.locator(".review-file h2 .path")


def test_of_two_who_race_for_a_claim_one_wins_and_neither_loses_a_word(author, visit):
    address = author.ask(guide())
    pages = {name: visit(address, name) for name in ("first", "second")}
    for name, page in pages.items():
        summary(page).fill(f"From {name}.")
    for page in pages.values():
        expect(page.get_by_role("heading", name="Claimed by")).to_be_visible()
    winner, loser = sorted(
        pages, key=lambda name: -pages[name].get_by_text("Claimed by you").count()
    )
    expect(pages[loser].get_by_role("heading", name=f"Claimed by {winner}")).to_be_visible()
    expect(pages[loser].get_by_role("button", name="Submit verdict")).to_be_hidden()

    submit(pages[winner], "RED")
    expect(pages[loser].get_by_text(f"It is RED, signed by {winner}.")).to_be_visible()
    expect(summary(pages[loser])).to_be_focused()
    expect(summary(pages[loser])).to_have_value(f"From {loser}.")
    assert author.receipt(address)["comment"] == f"From {winner}."


def test_a_quorum_of_two_answers_blind_with_and_without_javascript(author, visit, server):
    rows = {
        "type": "array",
        "items": {"type": "object", "properties": {"page": {"type": "integer"}}},
    }
    tone = signoff(
        profile={"kind": "human", "approvals": 2}, pass_schema={"properties": {"read": rows}}
    )
    address = author.ask({"index.artf": artf("guide", {"tone": tone}), "page.txt": "One.\nTwo.\n"})
    first = visit(f"{server.url}/queue?project={author.project}", java_script_enabled=False)
    first.get_by_role("button", name="Review next").click()
    expect(first.get_by_text("Claimed by you")).to_be_visible()
    first.locator("a.number[data-line='2']").click()
    first.get_by_label("Your comment on line 2").fill("Nicely put.")
    first.get_by_role("button", name="Done").click()
    summary(first).fill("Reads well.")
    first.get_by_role("radio", name="GREEN").check()
    first.get_by_label("Page", exact=True).fill("3")
    with first.expect_navigation():
        first.get_by_label("Page", exact=True).press("Enter")
    first.get_by_role("button", name="Add a row").click()
    first.get_by_label("Read, row 2").get_by_label("Page").fill("4")
    submit(first)
    expect(first.get_by_text("You have answered")).to_be_visible()
    assert author.receipt(address) is None

    second = visit(address, "second")
    expect(second.get_by_text("1 of 2 approvals")).to_be_visible()
    assert not any(said in second.content() for said in ("Reads well.", "Nicely put."))
    submit(second, "GREEN")
    expect(second.get_by_role("note")).to_contain_text("Nicely put.")
    one, two = author.receipt(address)["signers"]
    assert (one["author"], two["author"], one["comments"][0]["line"]) == ("first", "second", 2)
    assert one["fields"] == {"read": [{"page": 3}, {"page": 4}]}


def test_a_second_review_shows_only_the_change_and_markup_stays_text(author, visit):
    name = f"guide/{MARKUP}.txt"
    tool = {"description": MARKUP, "kind": "output", "command": "cat", "args": [f"{MARKUP}.txt"]}
    declared = artf("guide", {"tone": signoff(title=MARKUP)}, views={"human_tools": {"show": tool}})
    files = guide() | {"guide/index.artf": declared, name: "Same.\nOld.\n"}
    submit(page := visit(author.ask(files)), "GREEN")
    page.goto(address := author.ask(files | {name: f"Same.\n{MARKUP}\n"}))
    expect(files_on(page)).to_have_text([name])
    page.get_by_role("button", name="Run show").click()
    expect(page.locator(".tool-output")).to_contain_text(MARKUP)

    # By keyboard. Typing fires no shortcut, and Tab then Enter submits nothing.
    page.keyboard.type(f".cvf {MARKUP}")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.keyboard.type("vfv, j and n")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Draft saved")).to_be_visible()
    assert author.receipt(address) is None
    page.get_by_role("link", name="All files").click()
    expect(files_on(page)).to_have_text([name, "guide/page.md"])
    expect(page.get_by_text("1 of 2 viewed")).to_be_visible()
    submit(page, "RED")
    expect(page.get_by_role("note")).to_contain_text(f"vf {MARKUP}")
    expect(page.locator("main img")).to_have_count(0)
    receipt = author.receipt(address)
    assert receipt["comment"] == "v, j and n"
    assert [(each["path"], each["line"]) for each in receipt["comments"]] == [(name, 2)]


def test_merging_two_approved_changes_to_different_images_asks_nobody(author, visit):
    submit(page := visit(author.ask(gallery(a=png(0), b=png(1)))), "GREEN")

    page.goto(address := author.ask(gallery(a=png(200), b=png(1)), lane="one"))
    expect(files_on(page)).to_have_text(["art/a.png"])
    page.locator(".canvas[data-side=new] img").click(position={"x": 25, "y": 50})
    page.keyboard.type("Brighter.")
    page.get_by_label("Verdict for art/a.png").get_by_label("GREEN").check()
    submit(page)
    (comment,) = author.receipt(address)["comments"]
    assert (comment["x"], comment["y"]) == pytest.approx((0.25, 0.5), abs=0.02)

    page.goto(address := author.ask(gallery(a=png(0), b=png(100)), lane="two"))
    expect(files_on(page)).to_have_text(["art/b.png"])
    for key in ("p", "ArrowRight", "Shift+ArrowUp", "Enter", "!", "Escape", "a"):
        page.keyboard.press(key)
    expect(page.get_by_text("1 file GREEN.")).to_be_visible()
    submit(page)
    (comment,) = author.receipt(address)["comments"]
    assert (comment["text"], comment["side"], comment["x"], comment["y"]) == (
        "!",
        "new",
        0.55,
        0.49,
    )

    merged = author.verify(gallery(a=png(200), b=png(100)), lane="main")
    assert merged["status"] == "GREEN"
    assert all(each["reused"] for each in merged["requests"])


def test_a_draft_survives_a_lost_connection_a_reload_and_a_newer_run(author, visit):
    def text(lines):
        return guide() | {"guide/steps.txt": lines}

    page = visit(author.ask(text("Boil.\nPour.\n"), lane="main"))
    page.route("**/draft", lambda route: route.abort())
    page.locator(".review-file", has_text="steps.txt").locator("a.number[data-line='2']").click()
    page.keyboard.type("How much?")
    summary(page).fill("Nearly.")
    page.get_by_role("radio", name="GREEN").check()
    page.get_by_role("button", name="Submit verdict").click()
    expect(page.get_by_text("Not saved: the server cannot be reached")).to_be_visible()
    page.goto(page.url.partition("/requests")[0])
    page.unroute("**/draft")
    page.go_back()
    expect(page.get_by_label("Your comment on line 2")).to_have_value("How much?")
    expect(page.get_by_role("radio", name="GREEN")).to_be_checked()

    newer = author.ask(text("Grind.\nBoil.\nPour.\n"), lane="main")
    page.get_by_role("link", name="Open the new one").click()
    expect(page).to_have_url(newer)
    expect(summary(page)).to_have_value("Nearly.")
    expect(page.get_by_label("Your comment on line 3")).to_have_value("How much?")
    expect(page.get_by_role("radio", name="GREEN")).not_to_be_checked()
    submit(page, "RED")
    assert [each["line"] for each in author.receipt(newer)["comments"]] == [3]
