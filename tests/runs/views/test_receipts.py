import pytest

from runs.models import Notice, Receipt, Run
from runs.reports import reuses
from tests.runs.views.pages import MARKUP, client_of, guide, read, words
from tests.support.declarations import artf, command


@pytest.fixture(autouse=True)
def prompt_leader(engine, monkeypatch):
    monkeypatch.setattr(Notice, "await_effects", lambda _: engine.settle())


def test_a_receipt_says_what_it_judged_and_where_it_was_reused(team, engine, monkeypatch):
    script = 'cat ../terms/list.txt; echo fine > "$ARTIFACTIZE_OUTPUT_DIR/report.txt"'
    files = guide(spelling=command("sh", "-c", script))
    files |= {"terms/index.artf": artf("terms", basis=True), "terms/list.txt": "bloom"}
    first, second, third = (engine.verify(team.member, team.project, files) for _ in range(3))
    other = engine.verify(team.member, team.project, guide())
    address = f"/receipts/{first.receipts.get().pk}"
    for page in (read(team.viewer, address), read(team.viewer, f"/requests/{third.id}-1")):
        assert "Run by member" in page
        assert "guide/page.md" in page
        assert "Evidence 1 report.txt" in page
        assert "To declare them, name {terms}" in page
        assert "terms/list.txt {terms} opened" in page
    reused = read(team.viewer, address).partition("Where it was reused")[2]
    assert reused.index(third.id) < reused.index(second.id)
    assert other.id not in reused

    monkeypatch.setattr(reuses, "RUNS_AT_ONCE", 2)
    assert "Of the 2 Runs searched, 1 reused it" in read(team.viewer, address)
    earlier = read(team.viewer, f"{address}?runs=2")
    assert second.id in earlier
    assert third.id not in earlier


def test_a_receipt_is_found_wherever_it_stands_in_a_runs_list(team, engine):
    files = guide(**{name: command("echo", name) for name in "abc"})
    engine.verify(team.member, team.project, files)
    again = engine.verify(team.member, team.project, files)
    for position, receipt in enumerate(Receipt.objects.order_by("eval")):
        found = reuses.reuses_of(receipt)["items"]
        assert [each["request"] for each in found] == [again.request_id(position)]


def test_a_waiver_is_marked_everywhere_until_it_is_revoked(team, engine):
    files = guide(spelling=command("sh", "-c", "echo $((6 * 7)) typos; false"))
    red = engine.verify(team.member, team.project, files)
    request = f"/requests/{red.id}-1"
    assert "Needs member guide/spelling: RED" in read(team.viewer, red)
    assert "Waive" not in read(team.member, request)
    maintainer = client_of(team.maintainer)
    answer = maintainer.post(f"{request}/waive", {"reason": MARKUP}, follow=True)
    assert f"maintainer has waived it, so it no longer blocks the Gate: {MARKUP}" in words(answer)
    assert MARKUP not in answer.text
    assert "Waive…" not in words(answer)

    green = engine.verify(team.member, team.project, files)
    waiver = f"/receipts/{Receipt.objects.get(waiver=True).pk}"
    lists = f"/runs/{green.id}/artifacts/guide", "/projects/handbook/receipts"
    assert " waiver " in read(team.viewer, "/projects/handbook/runs")
    for address in (red, green, request, f"/requests/{green.id}-1", waiver, *lists):
        page = read(team.viewer, address)
        assert " waiver " in page
        assert "run by maintainer" not in page.lower()
    assert "that was waived As plain text 42 typos" in read(team.viewer, f"/requests/{green.id}-1")
    assert read(team.viewer, f"/requests/{green.id}-1/log") == "42 typos"
    assert "its Gate is GREEN now" in read(team.viewer, red)

    revoked = maintainer.post(f"{waiver}/revoke", {"reason": "Too hasty."}, follow=True)
    assert 'data-status="GREEN"' not in revoked.text
    assert "GREEN by a waiver, which no longer holds" in read(team.viewer, waiver)
    assert "its Gate is not GREEN now" in read(team.viewer, team.project)


def test_a_member_retries_a_red_and_runs_a_run_again(team, engine):
    mended = engine.outside / "mended"
    red = engine.verify(team.member, team.project, guide(spelling=command("cat", str(mended))))
    request, colleague = f"/requests/{red.id}-1", client_of(team.colleague)
    assert "Retry" not in read(team.viewer, request)
    assert "Run again" not in read(team.viewer, red)
    assert "Retry" in read(team.colleague, request)

    mended.touch()
    address = colleague.post(f"{request}/retry").url
    engine.settle()
    page = read(team.viewer, address)
    assert "Ended GREEN" in page
    assert f"Repeats{red.id}, asked by colleague to retry guide/spelling" in page
    assert "RED, which no longer holds" in read(team.viewer, f"/receipts/{red.receipts.get().pk}")
    assert "guide/spelling 1 flip" in read(team.viewer, team.project)

    assert "1 reused, 0 executed" in words(colleague.post(f"/runs/{red.id}/again", follow=True))
    assert Run.objects.count() == 3


def test_a_long_list_is_counted_only_some_way_ahead(team, engine, monkeypatch):
    engine.verify(
        team.member, team.project, guide(**{f"c{n}": command("true", str(n)) for n in range(6)})
    )
    monkeypatch.setattr("runs.views.common.PAGE_SIZE", 1)
    monkeypatch.setattr("runs.paging.MOST_COUNTED", 2)
    pages = [read(team.viewer, f"/projects/handbook/receipts?page={at}") for at in (1, 3, 99)]
    assert "1 to 1 of over 2" in pages[0]
    assert "3 to 3 of over 4" in pages[1]
    assert "6 to 6 of 6" in pages[2]
