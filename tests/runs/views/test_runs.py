import pytest

from runs.actions.receipts import revoke_receipt
from runs.models import Notice, Receipt, Revocation
from runs.projects.access import Actor
from tests.runs.views.pages import (
    MARKUP,
    client_of,
    cost_of,
    guide,
    many,
    read,
    reviewed_guide,
    words,
)
from tests.support.declarations import artf, command, signoff


def test_problems_and_signoffs_come_first(team, engine):
    files = reviewed_guide() | {"zoo/index.artf": artf("zoo", {"fed": command("false")})}
    files |= {"atlas/index.artf": artf("atlas", {"maps": command("true")})}
    page = read(team.viewer, engine.verify(team.member, team.project, files))
    assert "Ended RED" in page
    assert "Needs member zoo/fed: RED. The command exited with 1." in page
    assert "Needs any member guide/review: Waiting for a sign-off." in page
    assert page.index("RED zoo/fed") < page.index("DEFERRED guide/review") < page.index("atlas/")


def test_a_reused_result_names_its_run_and_person(team, engine):
    first = engine.verify(team.member, team.project, guide())
    second = engine.verify(team.colleague, team.project, guide())
    for address in (second, f"/requests/{second.request_id(0)}"):
        assert f"Reused from {first.id}, run by member." in read(team.viewer, address)


def test_a_green_run_says_when_it_selected_only_a_part(team, engine):
    run = engine.verify(team.member, team.project, guide(), selectors=["guide"])
    assert "It selected only guide." in read(team.viewer, run)


def test_after_a_revocation_nothing_on_the_run_is_green(team, engine):
    run = engine.verify(team.member, team.project, guide())
    revoke_receipt(Actor(team.maintainer), Receipt.objects.get(), "Wrong dictionary.")
    response = client_of(team.viewer).get(run.get_absolute_url())
    assert "Ended GREEN; its Gate is INCOMPLETE now" in words(response)
    assert "guide/spelling: Its Receipt was revoked." in words(response)
    assert "All 1 No longer holds 1 GREEN (no longer holds)" in words(response)
    assert 'data-status="GREEN"' not in response.text


def test_a_flip_shows_on_both_runs(team, engine):
    flaky = guide(spelling=command("test", "!", "-e", str(engine.outside / "broken")))
    green = engine.verify(team.member, team.project, flaky)
    (engine.outside / "broken").touch()
    red = engine.verify(team.member, team.project, flaky, force=True)
    assert " flip " in read(team.viewer, red)
    assert "Ended GREEN; its Gate is RED now" in read(team.viewer, green)
    assert "its Gate is not GREEN now" in read(team.viewer, team.project)
    request = read(team.viewer, green.requests.get())
    assert "GREEN (no longer holds)" in request
    assert "Its Key has a newer Receipt: RED" in request


def test_the_submitter_cancels_an_open_run(team, engine, monkeypatch):
    monkeypatch.setattr(Notice, "await_effects", lambda _: engine.settle())
    run = engine.submit(team.member, team.project, reviewed_guide())
    assert "Cancel" not in read(team.colleague, run)
    assert "Cancel the Run" in read(team.member, run)
    page = words(client_of(team.member).post(f"/runs/{run.id}/cancel", follow=True))
    assert "Ended ERROR Needs member Cancelled by member." in page
    assert "no longer blocks" not in page


@pytest.mark.parametrize("size", [2, 120])
def test_a_run_costs_the_same_at_any_size(team, engine, size):
    run = engine.verify(team.member, team.project, many(size, signoff()))
    client = client_of(team.viewer)
    addresses = f"/runs/{run.id}", f"/runs/{run.id}/artifacts/guide"
    assert [cost_of(client, address) for address in addresses] == [14, 16]
    for address in addresses:
        assert client.get(address).text.count('class="name"') == min(size, 50)


def test_a_long_run_is_paged_and_searched(team, engine):
    run = engine.verify(team.member, team.project, many(60, signoff()))
    assert "51 to 60 of 60" in read(team.viewer, f"/runs/{run.id}?page=2")
    assert read(team.viewer, f"/runs/{run.id}?q=CHECK059").count("DEFERRED guide/check") == 1


def test_a_request_shows_its_command_log_and_files_as_text(team, engine):
    files = guide(spelling=command("echo", MARKUP, title=MARKUP))
    request = engine.verify(team.member, team.project, files).requests.get()
    response = client_of(team.viewer).get(request.get_absolute_url())
    assert MARKUP not in response.text
    assert f"echo '{MARKUP}'" in words(response)
    assert f"As plain text {MARKUP}" in words(response)
    assert "guide/page.md" in words(response)


def test_a_long_log_shows_its_end_and_links_to_the_rest(team, engine):
    files = guide(spelling=command("seq", "20000"))
    request = engine.verify(team.member, team.project, files).requests.get()
    page = read(team.viewer, request)
    assert "This is its end" in page
    assert "19999 20000" in page
    assert read(team.viewer, f"/requests/{request.id}/log").startswith("1 2 3")


def test_a_maintainer_revokes_a_receipt_with_a_reason(team, engine):
    request = engine.verify(team.member, team.project, guide()).requests.get()
    assert "Revoke" not in read(team.member, request)
    client, address = client_of(team.maintainer), f"/receipts/{Receipt.objects.get().pk}/revoke"
    assert client.post(address, {"reason": " "}).status_code == 422
    assert not Revocation.objects.exists()
    page = words(client.post(address, {"reason": "Wrong dictionary."}, follow=True))
    assert "Revoked by maintainer just now: Wrong dictionary." in page
