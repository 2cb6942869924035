import json

import pytest

from runs.models import Execution, ModelTerms, Request, TranscriptEvent
from runs.views import transcripts
from tests.runs.views.pages import MARKUP, client_of, guide, read
from tests.support.declarations import review
from tests.support.models import calls, says, throttled, together, verdict

FILES = guide(clarity=review(fail_schema={"properties": {"fix": {"type": "string"}}}))
LOOKS = together(says("Let me look."), calls("read_guide", {"path": "page.md"}))
REJECTS = verdict("RED", rationale="It is vague.", fix="Say how slowly.")


@pytest.fixture
def verify(team, engine, provider):
    """Each review costs $0.25 for each of its two calls."""
    provider.respond = [LOOKS.using(2000, 50), REJECTS.using(2000, 50)]
    ModelTerms.objects.create(provider="fake", model="fake-1", input_price=100, output_price=1000)
    return lambda: engine.verify(team.member, team.project, FILES)


def page_of(run):
    return f"/requests/{run.request_id(0)}"


def test_a_verdict_is_the_models_and_not_the_submitters(team, verify):
    run = verify()
    said = "fake-1 judged it RED It is vague. fix Say how slowly."
    assert said in read(team.viewer, page_of(run))
    for address in (page_of(run), page_of(verify()), "/projects/handbook/receipts"):
        shown = read(team.viewer, address).lower()
        assert "judged by a model" in shown
        assert "run by member" not in shown


def test_a_request_shows_its_tokens_and_dollars(team, verify):
    assert "Used4,000 tokens in, 100 out Cost$0.50" in read(team.viewer, page_of(verify()))


def test_a_reused_review_shows_the_transcript_that_produced_it(team, verify):
    verify()
    shown = read(team.viewer, page_of(verify()))
    assert "Let me look." in shown
    assert "1|Pour slowly." in shown


def test_a_run_shows_what_it_spent_and_saved(team, verify):
    assert "Spent$0.50 in 2 calls Saved$0 " in read(team.viewer, verify())
    assert "Spent$0 Saved$0.50 in" in read(team.viewer, verify())


def test_an_unknown_price_is_never_shown_as_nothing(team, verify):
    ModelTerms.objects.all().delete()
    assert "Spentunknown" in read(team.viewer, verify())
    assert "Spent this month: unknown" in read(team.viewer, "/projects/handbook/limits")


def test_a_maintainer_sets_the_monthly_cap(team):
    form = {"signoff_idle_grace_seconds": 0, "claim_lapse_seconds": 60, "monthly_cap_usd": "50"}
    saved = client_of(team.maintainer).post("/projects/handbook/limits", form, follow=True)
    assert 'name="monthly_cap_usd" value="50"' in saved.text


def test_a_models_text_stays_text(team, provider, verify):
    provider.respond = [
        together(says(MARKUP), calls(MARKUP, {MARKUP: MARKUP})).but(thought=MARKUP, model=MARKUP),
        verdict("RED", rationale=MARKUP, fix=MARKUP),
    ]
    page = client_of(team.viewer).get(page_of(verify())).text
    assert "judged it RED" in page
    assert "<script>alert" not in page


def test_a_long_transcript_is_whole_only_in_its_download(team, verify, monkeypatch):
    monkeypatch.setattr(transcripts, "MOST_ENTRIES", 4)
    monkeypatch.setattr(transcripts, "MOST_CHARACTERS", 10)
    address = page_of(verify())
    shown = read(team.viewer, address)
    assert "Let me" not in shown
    assert "1|Pour slowly." not in shown
    assert "more characters are in the download" in shown
    lines = client_of(team.viewer).get(f"{address}/transcript").text.splitlines()
    assert [json.loads(line) for line in lines] == Execution.objects.get().transcript()


def test_an_earlier_attempt_can_be_read(team, verify):
    address = page_of(verify())
    said = {"type": "agent_message_chunk", "content": "Once more."}
    TranscriptEvent.objects.create(execution=Execution.objects.get(), attempt=2, index=0, body=said)
    Execution.objects.update(attempt=2)
    for query, words in (
        ("", "Once more."),
        ("?attempt=1", "Let me"),
        ("?attempt=x", "Once more."),
    ):
        assert words in read(team.viewer, address + query)
        assert words in read(team.viewer, f"{address}/transcript{query}")


def test_a_transcript_is_hidden_from_outsiders(team, verify):
    assert client_of(team.outsider).get(f"{page_of(verify())}/transcript").status_code == 404


def test_a_wait_for_a_throttled_provider_is_shown(team, engine, provider):
    provider.respond = [throttled(30)]
    run = engine.submit(team.member, team.project, FILES)
    engine.step_until(Request.objects.filter(execution__message__contains="Waiting").exists)
    for address in (run, page_of(run)):
        assert Execution.objects.get().message in read(team.viewer, address)
