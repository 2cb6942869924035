from queue import Queue

import pytest
from playwright.sync_api import expect

from tests.support.declarations import artf, review, signoff
from tests.support.models import FakeProvider, calls, says, together, verdict
from tests.support.servers import PATIENCE

pytestmark = pytest.mark.browser

FINDING = {"line": {"type": "integer"}, "fault": {"type": "string", "maxLength": 80}}
FAIL_SCHEMA = {
    "properties": {
        "findings": {"type": "array", "items": {"type": "object", "properties": FINDING}},
    }
}


@pytest.fixture
def waiting(checkout):
    evals = {"review": signoff(fail_schema=FAIL_SCHEMA)}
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
    page.get_by_text("Cancel…").click()
    page.get_by_label("Find an Eval").fill("half a word")

    holds.release("first")
    expect(log.get_by_label("Log", exact=True)).to_contain_text("second is held")
    expect(page.get_by_role("listitem").filter(has_text="guide/first")).to_contain_text("GREEN")
    expect(page.get_by_role("button", name="Cancel the Run")).to_be_visible()

    holds.release("second", code=1)
    expect(page.get_by_role("heading", name="Ended RED")).to_be_visible()
    expect(log.get_by_role("heading", name="Receipt")).to_be_visible()
    expect(page.get_by_text("Cancel…")).to_have_count(0)
    expect(page.get_by_label("Find an Eval")).to_be_focused()
    expect(page.get_by_label("Find an Eval")).to_have_value("half a word")


def test_a_signoff_works_without_javascript(new_page, owner_login, checkout, waiting):
    page = new_page(storage_state=owner_login, java_script_enabled=False)
    page.goto(waiting["url"])
    page.get_by_label("Comment").fill("Two faults.")
    page.get_by_role("radio", name="RED").check()
    with page.expect_navigation():
        page.get_by_role("radio", name="RED").press("Enter")
    page.get_by_label("Line").fill("3")
    with page.expect_navigation():
        page.get_by_label("Line").press("Enter")
    page.get_by_role("button", name="Add a row").click()
    page.get_by_label("Findings, row 2").get_by_label("Fault").fill("Too slow.")
    page.get_by_role("button", name="Submit verdict").click()
    expect(page.get_by_text("You signed guide/review RED.")).to_be_visible()

    with checkout.server.api() as api:
        receipt = api.get(f"requests/{waiting['id']}").json()["result"]
    assert receipt["comment"] == "Two faults."
    assert receipt["fields"] == {"findings": [{"line": 3}, {"fault": "Too slow."}]}


def test_typing_claims_and_outlives_someone_elses_verdict(page, server, signer, waiting):
    page.goto(waiting["url"])
    page.get_by_label("Comment").fill("Half a thought")
    expect(page.get_by_text("Claimed by you")).to_be_visible()

    with server.api(signer) as api:
        for step, body in [("unclaim", None), ("claim", None), ("submit", {"verdict": "RED"})]:
            api.post(f"requests/{waiting['id']}/{step}", json=body).raise_for_status()
    expect(page.get_by_text("It is RED, signed by reviewer0.")).to_be_visible()
    expect(page.get_by_label("Comment")).to_be_focused()
    expect(page.get_by_label("Comment")).to_have_value("Half a thought")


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
