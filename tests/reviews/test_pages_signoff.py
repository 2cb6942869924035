import pytest
from django.utils import timezone

from runs.actions.receipts import revoke_receipt
from runs.models import Execution, Receipt
from runs.projects.access import Actor
from tests.runs.views.pages import MARKUP, PNG, client_of, guide, read, reviewed_guide, words
from tests.support.declarations import artf, command, signoff

SCHEMAS = {
    "pass_schema": {"properties": {"read": {"const": True}, "note": {"type": "string"}}},
    "fail_schema": {
        "properties": {"items": {"type": "integer", "maximum": 5, "description": MARKUP}},
        "required": ["items"],
    },
}
TYPED = {"comment": "Step two is unclear.", "green-1": "A note.", "red-0": "3"}


@pytest.fixture
def ask(team, engine):
    def ask(files, **options):
        run = engine.verify(team.member, team.project, files, **options)
        return run.requests.get(eval="guide/review")

    return ask


@pytest.fixture
def waiting(ask):
    return ask(reviewed_guide(**SCHEMAS), lane="main")


def press(user, request, button="submit", **typed):
    return client_of(user).post(request.get_absolute_url(), {"button": button, **typed})


def keeps_what_was_typed(response):
    return all(
        f"\n{text}</" in response.text or f'"{text}"' in response.text for text in TYPED.values()
    )


def signed():
    return Receipt.objects.filter(kind="human")


def claimant():
    return Execution.objects.waiting_for_people().get().claimant


def test_the_page_shows_the_instruction_files_and_machine_verdicts(team, ask):
    request = ask(reviewed_guide(MARKUP, **SCHEMAS) | {"guide/photo.png": PNG})
    response = client_of(team.member).get(request.get_absolute_url())
    for expected in ("Check it.", "GREEN guide/spelling", f"guide/page.md guide {MARKUP}"):
        assert expected in words(response)
    assert f'<img src="/runs/{request.run_id}/images/guide/photo.png"' in response.text
    assert MARKUP not in response.text


def test_submitting_claims_first_and_keeps_only_the_chosen_fields(team, engine, waiting):
    assert press(team.colleague, waiting, verdict="GREEN", **TYPED).status_code == 302
    receipt = signed().get()
    assert (receipt.author, receipt.comment) == (team.colleague, TYPED["comment"])
    assert receipt.fields == {"note": "A note.", "read": True}
    engine.settle()
    assert "Ended YELLOW; its Gate is GREEN now" in read(team.viewer, waiting.run)


def test_a_receipt_shows_its_fields_and_comment(team, waiting):
    press(team.member, waiting, verdict="RED", **TYPED)
    assert "Step two is unclear. items 3" in read(team.viewer, waiting)


def test_submitting_twice_makes_one_receipt(team, waiting):
    answers = [press(team.member, waiting, verdict="GREEN", **TYPED) for _ in range(2)]
    assert [answer.status_code for answer in answers] == [302, 302]
    assert signed().count() == 1
    assert press(team.member, waiting, verdict="RED", **TYPED).status_code == 409


def test_there_is_no_default_verdict(team, waiting):
    response = press(team.member, waiting, **TYPED)
    assert "Choose GREEN or RED." in words(response)
    assert keeps_what_was_typed(response)
    assert not signed()


def test_an_error_stands_beside_its_field(team, waiting):
    response = press(team.member, waiting, verdict="RED", **TYPED | {"red-0": "9"})
    assert response.status_code == 422
    assert "Items required 9 is greater than the maximum of 5." in words(response)
    assert TYPED["comment"] in response.text


@pytest.mark.parametrize("button", ["stay", "", "claim", "release"])
def test_other_buttons_submit_nothing_and_lose_nothing(team, waiting, button):
    assert keeps_what_was_typed(press(team.member, waiting, button, verdict="GREEN", **TYPED))
    assert not signed()


def test_a_claim_is_taken_and_released(team, waiting):
    press(team.member, waiting, "claim")
    assert "Claimed by member" in read(team.colleague, waiting)
    assert press(team.colleague, waiting, "release").status_code == 409
    press(team.member, waiting, "release")
    assert claimant() is None


def test_a_lost_claim_loses_nothing(team, waiting):
    press(team.colleague, waiting, "claim")
    response = press(team.member, waiting, verdict="GREEN", **TYPED)
    assert response.status_code == 409
    assert "colleague has claimed this sign-off." in words(response)
    assert keeps_what_was_typed(response)


def test_a_superseded_signoff_loses_nothing(team, ask, waiting):
    ask(reviewed_guide("Newer.", **SCHEMAS), lane="main")
    response = press(team.member, waiting, verdict="GREEN", **TYPED)
    assert "SUPERSEDED" in words(response)
    assert keeps_what_was_typed(response)
    assert not signed()


def test_typing_renews_a_claim_but_takes_nobody_elses(team, waiting):
    press(team.member, waiting, "claim")
    Execution.objects.update(claim_lapses_at=timezone.now())
    for person in (team.member, team.colleague):
        assert client_of(person).post(f"/requests/{waiting.id}/claim").status_code == 204
    assert claimant() == team.member


def test_a_viewer_gets_no_form(team, waiting):
    page = read(team.viewer, waiting)
    assert "A viewer cannot sign off." in page
    assert "Submit verdict" not in page


def test_changes_are_counted_from_the_last_green_that_stands(team, ask):
    first = ask(reviewed_guide() | {"guide/old.md": "Old."})
    assert "no earlier GREEN" in read(team.member, first)
    press(team.colleague, first, verdict="GREEN")
    press(team.member, ask(reviewed_guide("Second.")), verdict="GREEN")
    revoke_receipt(Actor(team.maintainer), signed().last(), "Not read.")
    press(team.member, ask(reviewed_guide("Third.")), verdict="RED")
    page = read(team.member, ask(reviewed_guide("Third.", **SCHEMAS) | {"guide/new.md": "New."}))
    assert "last GREEN, by colleague" in page
    assert "The pass schema changed." in page
    assert "added guide/new.md deleted guide/old.md before edited guide/page.md before" in page


def test_a_reused_signoff_shows_its_receipt(team, engine, waiting):
    press(team.colleague, waiting, verdict="GREEN", **TYPED)
    run = engine.verify(team.member, team.project, reviewed_guide(**SCHEMAS))
    page = read(team.member, f"/requests/{run.request_id(0)}")
    assert f"Reused from {waiting.run_id}, signed by colleague." in page
    assert "Submit verdict" not in page


def test_a_blocked_signoff_has_no_form(team, ask):
    page = read(team.member, ask(guide(spelling=command("false"), review=signoff())))
    assert "guide/spelling did not pass." in page
    assert "Submit verdict" not in page


def test_an_artifact_without_a_fingerprint_still_leads_to_its_files(team, ask):
    files = guide() | {"guide/index.artf": artf("guide", {"review": signoff()}, fingerprint=False)}
    request = ask(files)
    page = client_of(team.member).get(request.get_absolute_url()).text
    assert f"/runs/{request.run_id}/files/guide" in page


@pytest.fixture
def rejected(team, waiting):
    press(team.member, waiting, verdict="RED", **TYPED)
    return signed().get()


def test_the_last_red_is_shown_with_its_comment_and_fields(team, ask, rejected):
    shown = read(team.viewer, ask(reviewed_guide("Pour very slowly.", **SCHEMAS)))
    assert "Last RED Signed by member" in shown
    assert "Step two is unclear. items 3" in shown
    assert "identical" not in shown


def test_files_that_were_judged_red_are_called_identical_under_another_key(team, ask, rejected):
    shown = read(team.viewer, ask(reviewed_guide()))
    assert "These files are identical to those that were judged RED." in shown
