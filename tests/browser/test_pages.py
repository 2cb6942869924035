from queue import Queue

import pytest
from playwright.sync_api import expect

from tests.support.declarations import artf, command, review, signoff
from tests.support.models import FakeProvider, calls, says, together, verdict
from tests.support.servers import PATIENCE

pytestmark = pytest.mark.browser


@pytest.fixture
def waiting(checkout):
    evals = {"review": signoff()}
    checkout.write({"index.artf": artf("guide", evals), "page.md": "Pour slowly."})
    return checkout.json("verify", "--all", "--wait", exits=5)["requests"][0]


def test_a_run_and_a_log_follow_the_worker(page, new_page, owner_login, checkout, holds):
    evals = {"first": holds.command("first"), "second": holds.command("second")}
    checkout.write({"index.artf": artf("guide", evals)})
    run = checkout.json("verify", "--all", "--jobs", "1")
    log = new_page(storage_state=owner_login)
    log.goto(run["requests"][1]["url"])
    expect(log.get_by_text("No command has run")).to_be_visible()
    page.goto(run["url"])
    expect(page.get_by_label("Running now")).to_contain_text("first is held")
    page.get_by_text("Cancel…").click()
    page.get_by_label("Find an Eval").fill("half a word")

    holds.release("first")
    expect(log.get_by_label("Log", exact=True)).to_contain_text("second is held")
    expect(page.get_by_role("listitem").filter(has_text="guide/first")).to_contain_text("GREEN")
    expect(page.get_by_label("Running now")).to_contain_text("second is held")
    expect(page.get_by_role("button", name="Cancel the Run")).to_be_visible()

    holds.release("second", code=1)
    expect(page.get_by_role("heading", name="Ended RED")).to_be_visible()
    expect(log.get_by_role("heading", name="Receipt")).to_be_visible()
    expect(page.get_by_text("Cancel…")).to_have_count(0)
    expect(page.get_by_label("Find an Eval")).to_be_focused()
    expect(page.get_by_label("Find an Eval")).to_have_value("half a word")


def test_a_page_says_when_it_is_not_live_and_redraws_on_reconnecting(page, server, signer, waiting):
    reachable = []
    page.route_web_socket("**/live/**", lambda s: s.connect_to_server() if reachable else s.close())
    page.goto(f"{server.url}/runs/{waiting['run']}")
    expect(page.get_by_text("Not live")).to_be_visible()

    with server.api(signer) as api:
        for step, body in [("claim", None), ("submit", {"verdict": "GREEN"})]:
            api.post(f"requests/{waiting['id']}/{step}", json=body).raise_for_status()
    reachable.append(True)
    expect(page.get_by_role("heading", name="its Gate is GREEN now")).to_be_visible()
    expect(page.get_by_text("Not live")).to_be_hidden()


@pytest.mark.parametrize("address", ["/", "/projects/{}", "/projects/{}/runs"])
def test_a_list_gains_a_new_run_without_fetching_itself(page, server, checkout, waiting, address):
    with page.expect_websocket():
        page.goto(server.url + address.format(checkout.project))
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    run = checkout.json("verify", "--all", "--wait", exits=5)["run"]
    expect(page.locator(f'a[href="/runs/{run}"]').first).to_be_visible()
    expect(page.get_by_role("heading", level=1)).to_have_count(1)
    assert page.url not in fetched


def test_a_transcript_follows_the_model_and_keeps_its_open_folds(page, checkout):
    answers = Queue()
    answers.put(together(says("Let me look."), calls("read_guide", {"path": "page.md"})))
    with FakeProvider(lambda _: answers.get(timeout=PATIENCE), key=None) as provider:
        where = "--protocol", "openai-responses", "--base-url", provider.base_url()
        checkout.server.run("provider", "add", checkout.project, *where).check_returncode()
        evals = {"clarity": review(backend=checkout.project)}
        checkout.write({"index.artf": artf("guide", evals), "page.md": "Pour slowly."})
        page.goto(checkout.json("verify", "--all")["requests"][0]["url"])
        transcript = page.get_by_label("Transcript")
        transcript.get_by_text("read_guide", exact=True).click()

        # No Request changes, so only the transcript's own topic can tell of this.
        answers.put(together(says("And the folder."), calls("list_guide", {})))
        expect(transcript).to_contain_text("And the folder.")

        answers.put(verdict("RED", rationale="It never says how slowly."))
        expect(page.get_by_label("Verdict")).to_contain_text("It never says how slowly.")
        expect(transcript.get_by_label("Result").first).to_be_visible()


def test_a_waiver_turns_an_open_page_of_the_run_green(page, new_page, owner_login, checkout):
    checkout.write({"index.artf": artf("guide", {"links": command("false")})})
    checkout.write({"logo/index.artf": artf("logo", {"size": command("true")})})
    run = checkout.json("verify", "--all", "--wait", exits=1)
    watching = new_page(storage_state=owner_login)
    watching.goto(run["url"])
    expect(watching.get_by_role("link", name="guide: RED")).to_be_visible()

    page.goto(run["url"])
    page.keyboard.press("j")
    page.keyboard.press("Enter")
    page.get_by_text("Waive…").click()
    page.get_by_label("Why may it pass?").press_sequentially("gq? u <b>down</b>")
    page.get_by_role("button", name="Waive it").click()
    expect(page.get_by_text("guide/links is waived")).to_be_visible()

    expect(watching.get_by_role("heading", name="its Gate is GREEN now")).to_be_visible()
    expect(watching.locator("#status")).to_contain_text("by owner: gq? u <b>down</b>")
    expect(watching.get_by_role("link", name="guide: GREEN")).to_be_visible()
    assert checkout.json("gate", run["run"])["waived"][0]["reason"] == "gq? u <b>down</b>"

    page.keyboard.press("?")
    expect(page.get_by_role("dialog")).to_contain_text("Up to the Run")
    page.keyboard.press("Escape")
    page.keyboard.type("gq")
    page.wait_for_url("**/queue")


def test_a_live_update_leaves_the_row_that_is_pointed_at_in_place(page, checkout, holds):
    evals = {name: holds.command(name) for name in ("first", "second")}
    checkout.write({"index.artf": artf("guide", evals)})
    page.goto(checkout.json("verify", "--all")["url"])
    rows = page.get_by_label("Requests").get_by_role("listitem")
    expect(rows).to_contain_text(["RUNNING", "RUNNING"])
    aim = rows.get_by_role("link", name="guide/first")
    aim.hover()
    place = aim.bounding_box()

    holds.release("second", code=1)  # Its row belongs on top now, and the banner grows.
    expect(rows).to_contain_text(["RUNNING", "RED"])
    assert aim.bounding_box() == pytest.approx(place, abs=1)
    holds.release("first")  # The logs above it go.
    expect(rows).to_contain_text(["GREEN", "RED"])
    assert aim.bounding_box() == pytest.approx(place, abs=1)
    expect(page.get_by_role("button", name="The list has changed")).to_be_visible()

    page.mouse.move(0, 0)
    expect(rows).to_contain_text(["RED", "GREEN"])
    expect(page.get_by_role("button", name="The list has changed")).to_be_hidden()


def test_the_queue_and_a_run_are_redrawn_without_being_fetched(
    page, new_page, owner_login, checkout, server, signer
):
    evals = {name: signoff() for name in ("first", "second")}
    checkout.write({"index.artf": artf("guide", evals)})
    with server.api() as api:
        api.post("projects", json={"name": checkout.project}).raise_for_status()
        limits = {"signoff_idle_grace_seconds": 3600}
        api.patch(f"projects/{checkout.project}/limits", json=limits).raise_for_status()
    run, watching, fetches = (
        checkout.json("verify", "--all"),
        new_page(storage_state=owner_login),
        [],
    )
    first, second = (each["id"] for each in run["requests"])
    watching.goto(run["url"])
    page.goto(f"{server.url}/queue?project={checkout.project}")
    for each in (page, watching):
        each.on("request", lambda made: made.resource_type == "xhr" and fetches.append(made.url))
    expect(page).to_have_title("(2) Queue · artifactize")
    aim = page.locator(f"#{second} .name")
    aim.hover()
    place = aim.bounding_box()

    with server.api(signer) as api:
        api.post(f"requests/{first}/claim").raise_for_status()
        expect(page.locator("#taken")).to_contain_text("claimed by reviewer0")
        expect(page).to_have_title("(1) Queue · artifactize")
        assert aim.bounding_box() == pytest.approx(place, abs=1)
        page.mouse.move(0, 0)
        expect(page.locator("#todo li")).to_have_count(1)
        expect(watching.locator(f"#{first}")).to_contain_text("Claimed by reviewer0")

        api.post(f"requests/{second}/claim").raise_for_status()
        for each in (first, second):
            api.post(f"requests/{each}/submit", json={"verdict": "GREEN"}).raise_for_status()
    expect(watching).to_have_title(f"GREEN · {run['run']} · artifactize")
    receipt = checkout.json("cache", "list")[0]["id"]
    checkout.json("cache", "revoke", str(receipt), "--reason", "Too hasty.")
    expect(watching.get_by_role("heading", name="its Gate is INCOMPLETE now")).to_be_visible()
    assert not fetches

    watching.get_by_role("button", name="Run again").click()  # A form that came down the socket.
    expect(watching.get_by_text("Repeats")).to_be_visible()
