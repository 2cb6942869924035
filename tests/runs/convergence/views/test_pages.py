import json
import threading

import pytest

from runs.convergence.models import Convergence, Dismissal
from runs.models import Receipt
from tests.runs.views.pages import MARKUP, client_of, read, words
from tests.support.declarations import artf, signoff
from tests.support.models import http_error
from tests.support.panel_models import app, attentive, finding, reports, sitting, votes
from tests.support.servers import PATIENCE

CODE = "first = 1\nBUG\nNOISE\nlast = 4\n"


@pytest.fixture
def judge(team, engine, provider):
    provider.respond = attentive

    def judge(text=CODE, other="One.", **profile):
        engine.verify(team.member, team.project, app({"a.py": text, "b.py": other}, **profile))
        return Convergence.objects.first()

    return judge


def request_page(convergence):
    return f"/requests/{convergence.execution.origin_id}"


def press(user, convergence, deed, **data):
    survivor = convergence.state["surviving_findings"][0]
    address = f"{convergence.get_absolute_url()}/findings/{survivor}/{deed}"
    return client_of(user).post(address, data, follow=True)


def test_each_finding_has_its_code_and_votes_under_the_funnel(team, judge):
    response = client_of(team.viewer).get(judge().get_absolute_url())
    shown = words(response)
    assert "1 Finding survived" in shown
    assert "Upholds 1 2 2 1 1 50% of 2" in shown
    assert "high NOISE Refuted app/a.py:3" in shown
    assert "Round 1: 0 of 1 upheld it Refute It is harmless. fake/fake-1" in shown
    assert '<mark data-line="2">BUG' in response.text
    assert "Dismiss" not in shown


def test_sarif_and_each_calls_transcript_are_a_link_away(team, judge):
    address, client = judge().get_absolute_url(), client_of(team.viewer)
    page = client.get(address).text
    assert f'href="{address}/sarif"' in page
    assert len(json.loads(client.get(f"{address}/sarif").content)["runs"][0]["results"]) == 1
    assert f'href="{address}/calls/4"' in page
    assert "cast_vote" in read(team.viewer, f"{address}/calls/4")
    assert "cast_vote" in client.get(f"{address}/calls/4/transcript").text


def test_an_outage_never_reads_as_a_clean_result(team, provider, judge):
    provider.respond = sitting(adversary=http_error(400, "No such model."))
    convergence = judge()
    shown = read(team.viewer, convergence)
    assert "Not judged" in shown
    assert "Round 1: no vote was cast" in shown
    assert "No such model." in shown
    assert "No Finding survived" not in shown
    assert "Not judged app/panel" in read(team.viewer, "/projects/handbook/convergences")
    assert "judged it" not in read(team.viewer, request_page(convergence))


def test_a_round_shows_while_it_is_under_way(team, engine, provider):
    released = threading.Event()
    provider.respond = sitting(adversary=lambda _: released.wait(PATIENCE) and votes("uphold"))
    engine.submit(team.member, team.project, app({"a.py": CODE}))
    try:
        engine.step_until(lambda: any(c.state.get("findings") for c in Convergence.objects.all()))
        shown = read(team.maintainer, Convergence.objects.get())
    finally:
        released.set()
        engine.settle()
    assert "1 so far 2 0 2 0 no votes" in shown
    assert "BUG Pending" in shown
    assert "SARIF" not in shown


def test_remembered_and_fixed_findings_say_so(team, judge):
    judge()
    assert "NOISE Remembered" in read(team.viewer, judge(other="Two."))
    mended = judge("first = 1\n")
    for address in (mended, request_page(mended)):
        assert "BUG app/a.py:2 Fixed" in read(team.viewer, address)


def test_a_maintainer_dismisses_a_survivor_and_undoes_that(team, judge):
    convergence = judge()
    assert press(team.member, convergence, "dismiss", reason="Mine.").status_code == 403

    shown = words(press(team.maintainer, convergence, "dismiss", reason="It is meant."))
    assert "Dismissed by maintainer just now: It is meant." in shown
    assert "the next Run judges it again" in shown
    assert Receipt.objects.get().revocation

    assert "BUG Survived" in words(press(team.maintainer, convergence, "restore"))
    assert Dismissal.objects.get().undone_at


def test_the_request_page_lists_survivors_and_leads_to_the_rest(team, judge):
    convergence = judge()
    response = client_of(team.viewer).get(request_page(convergence))
    assert "The panel judged it RED" in words(response)
    assert "high BUG app/a.py:2" in words(response)
    assert "NOISE" not in words(response)
    assert f'href="{convergence.get_absolute_url()}"' in response.text


def test_a_signoff_shows_survivors_at_their_lines(team, engine, provider):
    provider.respond = attentive
    panel = {"profile": {"kind": "converge", "backend": "fake", "model": "fake-1"}}
    files = {
        "app/index.artf": artf("app", {"panel": panel, "review": signoff()}),
        "app/a.py": f"first = 1\nBUG_LOW\n{MARKUP}\n{'#' * 40_000}",
    }
    for _ in ("executed", "reused"):
        run = engine.verify(team.member, team.project, files)
        response = client_of(team.member).get(f"/requests/{run.request_id(1)}")
        shown = words(response)
        assert shown.index("first = 1") < shown.index("It is wrong.") < shown.index(MARKUP)


def test_what_models_and_files_say_stays_text(team, provider, judge):
    said = finding(MARKUP, MARKUP, kind=MARKUP, detail=MARKUP, evidence=[MARKUP], data={MARKUP: 1})
    provider.respond = sitting(reports(said), votes("uphold", MARKUP))
    convergence = judge(MARKUP)
    address = convergence.get_absolute_url()
    for each in (address, f"{address}/calls/3", request_page(convergence)):
        response = client_of(team.maintainer).get(each)
        assert MARKUP in words(response)
        assert "<script>alert" not in response.text


@pytest.mark.parametrize("size", [1, 60])
def test_any_finding_is_found_at_a_flat_cost(
    team, provider, judge, django_assert_num_queries, size
):
    provider.respond = [reports(*(finding(f"Fault {n}.") for n in range(size))), reports()]
    convergence = judge(adversarial=False)
    address, client = convergence.get_absolute_url(), client_of(team.maintainer)
    last = convergence.state["surviving_findings"][-1]
    with django_assert_num_queries(13):
        assert f"Fault {size - 1}." in client.get(address, {"finding": last}).text
    with django_assert_num_queries(39):
        client.get(request_page(convergence))
    assert client.get(address, {"q": "FAULT 0."}).text.count("<article") == 1
    assert "No Finding matches" in client.get(address, {"fate": "refuted"}).text
