"""The review page's form, as a browser without JavaScript uses it."""

import html
import re

import pytest
from django.utils import timezone

from reviews.models import Draft
from runs.actions.receipts import revoke_receipt
from runs.models import Claim, Receipt, Submission
from runs.projects.access import Actor
from runs.trees.tree import digest_of
from tests.runs.views.pages import MARKUP, client_of, guide, read, reviewed_guide, words
from tests.support.declarations import command, signoff
from tests.support.signers import gallery

SCHEMAS = {
    "pass_schema": {"properties": {"read": {"const": True}, "note": {"type": "string"}}},
    "fail_schema": {
        "properties": {"items": {"type": "integer", "maximum": 5, "description": MARKUP}},
        "required": ["items"],
    },
}
TEXT = "Boil.\nPour slowly.\n"


def note(path="guide/page.md", place=2, content=TEXT):
    return f"note:new:{place}:{digest_of(content.encode())}:{path}"


TYPED = {"comment": "Step two is unclear.", "green-1": "A note.", "red-0": "3", note(): "How slow?"}


@pytest.fixture
def ask(team, engine):
    def ask(files, **options):
        run = engine.verify(team.member, team.project, files, **options)
        return run.requests.filter(kind="human").earliest("position")

    return ask


@pytest.fixture
def waiting(ask):
    return ask(reviewed_guide(TEXT, **SCHEMAS), lane="main")


def look(user, request, query=""):
    return client_of(user).get(request.get_absolute_url() + query)


def press(user, request, button="submit", **typed):
    address = request.get_absolute_url()
    return client_of(user).post(address, {"button": button, **typed}, follow=button != "submit")


def autosave(user, request, **typed):
    return client_of(user).post(f"/requests/{request.id}/draft", typed)


def keeps_what_was_typed(response):
    return all(
        f"\n{text}</" in response.text or f'"{text}"' in response.text for text in TYPED.values()
    )


def ticked(response):
    """The values of the radios and boxes that are, by name."""
    return dict(re.findall(r'name="([^"]+)" value="([^"]+)" checked', response.text))


def shown_in(response):
    return re.search(r'name="shown" value="([^"]*)"', response.text)[1]


def hidden_in(response):
    form = response.text.partition('<form id="answer"')[2].partition("</form>")[0]
    return dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', form))


def signed():
    return Receipt.objects.filter(kind="human").order_by("eval")


def claimants():
    return [claim.user for claim in Claim.objects.held(timezone.now())]


def test_a_submit_claims_keeps_the_chosen_fields_and_is_safe_to_repeat(team, engine, waiting):
    autosave(team.colleague, waiting, **TYPED)
    for _ in range(2):
        assert press(team.colleague, waiting, verdict="GREEN", **TYPED).status_code == 302
    receipt = signed().get()
    assert (receipt.author, receipt.comment) == (team.colleague, TYPED["comment"])
    assert receipt.fields == {"note": "A note.", "read": True}
    assert [each["text"] for each in Submission.objects.get().comments] == ["How slow?"]
    assert autosave(team.colleague, waiting, **TYPED).status_code == 409
    assert press(team.colleague, waiting, verdict="RED", **TYPED).status_code == 409
    assert not Draft.objects.exists()

    again = engine.verify(team.member, team.project, reviewed_guide(TEXT, **SCHEMAS))
    page = read(team.viewer, f"/requests/{again.request_id(0)}")
    assert f"Reused from {waiting.run_id}, signed by colleague." in page
    assert "Comments guide/page.md:2 How slow?" in page
    assert "Pour slowly. colleague How slow?" in page


def test_a_form_with_errors_submits_nothing_and_loses_nothing(team, waiting):
    response = press(team.member, waiting, **TYPED)
    assert "Choose GREEN or RED." in words(response)
    assert keeps_what_was_typed(response)
    assert MARKUP not in response.text
    response = press(team.member, waiting, verdict="RED", **TYPED | {"red-0": "9"})
    assert response.status_code == 422
    assert "Items required 9 is greater than the maximum of 5." in words(response)
    assert "Say why it is RED." in words(press(team.member, waiting, verdict="RED", **{note(): ""}))
    assert autosave(team.member, waiting, **{"note:new:x::a": "Where?"}).status_code == 422
    assert "10,000" in autosave(team.member, waiting, **{note(): "x" * 10_001}).text
    assert not signed()


def test_other_buttons_submit_nothing_and_lose_nothing(team, waiting):
    for button, holders in [("save", 1), ("", 1), ("release", 0), ("claim", 1)]:
        assert keeps_what_was_typed(press(team.member, waiting, button, verdict="GREEN", **TYPED))
        assert len(claimants()) == holders
    assert "How slow?" not in press(team.member, waiting, "", delete=note(), **TYPED).text
    assert "unclear" not in press(team.member, waiting, "discard", **TYPED).text
    assert not signed()


def test_a_draft_is_private_and_outlives_a_lapsed_claim(team, waiting):
    autosave(team.member, waiting, **TYPED)
    assert "Claimed by member" in (page := read(team.maintainer, waiting))
    assert "How slow?" not in page
    assert press(team.colleague, waiting, "release:member").status_code == 409

    Claim.objects.update(lapses_at=timezone.now())
    autosave(team.colleague, waiting, comment="Mine now.")
    assert keeps_what_was_typed(look(team.member, waiting))
    response = press(team.member, waiting, verdict="GREEN", **TYPED)
    assert response.status_code == 409
    assert "colleague has claimed this sign-off." in words(response)
    assert keeps_what_was_typed(response)
    assert claimants() == [team.colleague]

    press(team.colleague, waiting, verdict="GREEN")
    assert keeps_what_was_typed(look(team.member, waiting))
    assert 'id="answer"' not in look(team.colleague, waiting).text


def test_a_second_tab_does_not_wipe_the_comment(team, waiting):
    autosave(team.member, waiting, comment="From the first tab.")
    autosave(team.member, waiting, verdict="RED", shown=waiting.id)
    assert "From the first tab." in look(team.member, waiting).text
    autosave(team.member, waiting, comment="Reworded.")
    assert ticked(look(team.member, waiting)) == {"verdict": "RED"}


def test_a_draft_follows_a_newer_run_without_its_verdict(team, ask, waiting):
    viewed = {"viewed:guide/page.md": digest_of(TEXT.encode())}
    autosave(team.member, waiting, verdict="GREEN", shown=waiting.id, **TYPED)
    autosave(team.member, waiting, **viewed, **{note(place=1): "From a second tab."})
    assert ticked(look(team.member, waiting)) == {"verdict": "GREEN", **viewed}

    newer = ask(
        reviewed_guide("Grind.\nWeigh.\nBoil.\nPour for a minute.\n", **SCHEMAS), lane="main"
    )
    refused = press(team.member, waiting, verdict="GREEN", shown=waiting.id, **TYPED)
    assert (refused.status_code, keeps_what_was_typed(refused)) == (409, True)
    assert f'href="/requests/{newer.id}">Open the new one' in refused.text

    page = look(team.member, newer)
    assert keeps_what_was_typed(page)
    assert not ticked(page)
    assert "changed since you viewed it" in words(page)
    assert "on line 4 outdated The line was Pour slowly." in words(page)
    press(team.member, newer, verdict="RED", **TYPED)
    sent = {each["text"]: each["line"] for each in Submission.objects.get().comments}
    assert sent == {"From a second tab.": 3, "How slow?": 4}


def test_each_file_gets_its_own_verdict_or_goes_on_waiting(team, ask):
    team.project.signoff_idle_grace_seconds = 600
    team.project.save()
    first = ask(gallery(a="1", b="2", c="3"))
    page = look(team.colleague, first)
    a, b, _ = dict.fromkeys(re.findall(r'name="(verdict:\w+)"', page.text))
    typed = {"shown": shown_in(page), a: "GREEN", b: "RED", note("art/c.png", "", "3"): "Later."}
    assert "Say why art/b.png is RED." in words(press(team.colleague, first, **typed))
    typed[note("art/b.png", "0.5,0.25", "2")] = "Cut off."
    for _ in range(2):
        assert press(team.colleague, first, **typed).status_code == 302
    assert [each.verdict for each in signed()] == ["GREEN", "RED"]
    (comment,) = signed().last().submissions.get().comments
    assert (comment["text"], comment["x"], comment["y"]) == ("Cut off.", 0.5, 0.25)

    page = look(team.colleague, first)
    assert "1 file waits" in words(page)
    assert "A required Eval is RED already." in read(team.member, first.run)
    assert "Later." in page.text
    assert "Cut off." not in page.text
    assert "art/a.png GREEN" in words(page)
    # A verdict for the rest reaches only the files that its page showed.
    assert press(team.colleague, first, verdict="GREEN", shown=first.id).status_code == 302
    assert signed().count() == 2
    press(team.colleague, first, verdict="GREEN", shown=shown_in(page))
    assert signed().last().submissions.get().comments[0]["text"] == "Later."


def test_a_verdict_for_the_rest_spares_files_that_are_on_another_page(team, ask):
    first = ask(gallery(a="1", b="2", c="3"))
    page = look(team.colleague, first, "?file=art/c.png")
    autosave(team.colleague, first, **{re.search(r'name="(verdict:\w+)"', page.text)[1]: "GREEN"})
    page = look(team.colleague, first, "?file=art/a.png")
    press(team.colleague, first, verdict="GREEN", **hidden_in(page))
    assert [each.eval for each in signed()] == ["art/look:a.png", "art/look:c.png"]


def test_a_green_for_what_the_page_left_out_takes_the_reviewers_word(team, ask):
    files = reviewed_guide(TEXT) | {"guide/tool.bin": b"\0", "guide/rejected.txt": "No."}
    press(team.colleague, ask(files), verdict="RED", comment="No.")
    request = ask(files | {"guide/page.md": "Boil."})

    assert "all or part of 2 files" in look(team.maintainer, request, "?file=guide/page.md").text
    assert "A GREEN covers them too." in words(press(team.maintainer, request, verdict="GREEN"))
    autosave(team.maintainer, request, **{"viewed:guide/tool.bin": digest_of(b"\0")})
    assert "all or part of" not in look(team.maintainer, request).text
    address, typed = f"/requests/{request.id}?since=red", {"button": "submit", "verdict": "GREEN"}
    client = client_of(team.maintainer)
    assert "all or part of 1 file" in client.post(address, typed).text
    assert client.post(address, typed | {"seen_elsewhere": "on"}).status_code == 302


def test_a_green_is_refused_once_the_approval_that_it_built_on_is_revoked(team, ask):
    unread = {"guide/unread.txt": "Never read."}
    press(team.colleague, ask(reviewed_guide() | unread), verdict="GREEN")
    request = ask(reviewed_guide(TEXT) | unread)
    page = look(team.colleague, request)
    revoke_receipt(Actor(team.maintainer), signed().get(), "Not read.")
    refused = press(team.colleague, request, verdict="GREEN", **hidden_in(page))
    assert (refused.status_code, signed().count()) == (409, 1)
    assert "Never read." in refused.text
    assert press(team.colleague, request, verdict="GREEN", **hidden_in(refused)).status_code == 302


def test_only_someone_who_could_answer_gets_a_form(team, ask, waiting):
    blocked = ask(guide("Other.", spelling=command("false"), review=signoff()))
    for person, request, reason in [
        (team.viewer, waiting, "Only a member of handbook may sign off."),
        (team.member, blocked, "guide/spelling did not pass."),
    ]:
        page = html.unescape(look(person, request).text)
        assert reason in page
        assert 'id="answer"' not in page
    assert press(team.viewer, waiting, verdict="GREEN").status_code == 403
