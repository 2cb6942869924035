import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from runs.iterations.lookups import pinned_in
from runs.iterations.playing import batches
from runs.iterations.sharing import share_iteration
from runs.iterations.views import cells
from runs.projects.access import Actor
from tests.runs.iterations.views.reports import heat_map, imported, link
from tests.runs.views.pages import MARKUP, client_of, read, words
from tests.support.iterations import CLEAN, UNSAFE, VARIANTS, matrix, played, start, with_usage
from tests.support.matrices import BROKEN, SKIPPED, transcript

FAILURE = {"drift_score": 1125, "oracle_error_findings": 1}


def get(team, iteration, rest=""):
    response = client_of(team.viewer).get(iteration.get_absolute_url() + rest)
    assert response.status_code == 200
    return response


def test_a_report_says_who_wins_before_it_ranks_and_draws(team):
    iteration = imported(team, worse=[25, FAILURE], better=[0, 10])
    response = get(team, iteration)
    parts = [iteration.headline, "1 better 2 of 2 10", "2 worse 0 of 2 1,150", "against latency"]
    places = [words(response).index(part) for part in parts]
    assert places == sorted(places)
    assert heat_map(response) == {"s0": ["clean 0", "over 25"], "s1": ["warned 10", "failed 1,125"]}


def test_what_was_not_judged_shows_no_score_and_is_not_plotted(team):
    iteration = imported(team, whole=[0, 0, 0], cut=[BROKEN, SKIPPED, 25])
    response = get(team, iteration)
    cut = [row[1] for row in heat_map(response).values()]
    assert cut == ["broken broken", "skipped skipped", "over 25"]
    assert "cut 0 of 3 no score1 skipped, 1 broken 25 on the rest" in words(response)
    assert not re.search("[12]0,0|cut: drift", words(response))
    assert "no score. log.jsonl:2: This is not JSON." in words(get(team, iteration, "/cells/1"))


def test_a_cost_that_is_partly_unknown_is_not_given_as_the_whole(team):
    iteration = imported(team, a=[{"cost_usd": 0.5, "cost_known": False}])
    text = words(get(team, iteration))
    assert text.count("$0.50") == text.count("unknown (at least $0.50)") == 2


@pytest.mark.parametrize(
    ("query", "scenarios"),
    [("show=failures", "s1 s3"), ("show=disagreements", "s2"), ("show=failures&q=S3", "s3")],
)
def test_the_heat_map_filters(team, query, scenarios):
    iteration = imported(team, a=[0, 25, 0, 0], b=[0, 25, 10, BROKEN])
    assert list(heat_map(get(team, iteration, f"?{query}"))) == scenarios.split()


def test_a_failure_among_many_variants_is_on_the_next_page_or_behind_the_filter(team):
    iteration = imported(team, bad=[25], **{f"v{number}": [0] for number in range(10)})
    first = get(team, iteration)
    assert heat_map(first) == {"s0": ["clean 0"] * 10}
    for rest in (link(first, "Next variants"), "?show=failures"):
        assert heat_map(get(team, iteration, rest)) == {"s0": ["over 25"]}
    assert "11 bad 0 of 1" in words(get(team, iteration, link(first, "Next ranks")))


def test_a_running_report_fills_in_and_can_be_cancelled(team, monkeypatch):
    monkeypatch.setattr(batches, "BATCH_CELLS", 1)
    iteration = start(team.member, team.project, matrix(CLEAN, CLEAN))
    batches.play_next("worker")
    response = get(team, iteration)
    assert heat_map(response) == {"s0": ["clean 0"], "s1": ["waiting waiting"]}
    assert "data-socket" in response.text

    ended = client_of(team.member).post(f"{iteration.get_absolute_url()}/cancel", follow=True)
    assert "CANCELLED No winner" in words(ended)
    assert heat_map(ended)["s1"] == ["skipped skipped"]


def test_a_finding_links_to_its_event_on_whichever_page(team, monkeypatch):
    monkeypatch.setattr(cells, "EVENTS_A_PAGE", 2)
    iteration = played(team.member, team.project, matrix(transcript("read", "delete_branch")))
    address, anchor = link(get(team, iteration, "/cells/0"), "Go to event 2").split("#")
    line = client_of(team.viewer).get(address).text.split(f'id="{anchor}"')[1].split('id="line')[0]
    assert "<b>delete_branch</b>" in line
    assert "Acted without approval" in line


def test_an_imported_cell_says_what_it_lacks(team):
    text = read(team.viewer, imported(team, a=[FAILURE]).cells.get())
    assert "1 error and 0 warnings. Its report only counted them." in text
    assert "comes without its transcripts" in text


def test_ids_and_model_text_stay_text_on_every_page(team):
    labels = {"id": MARKUP, "description": MARKUP, "backend": {"path": "s0.jsonl"}}
    variants = [{"id": MARKUP, "prompt_asset_revision": MARKUP}, {"id": f'"{MARKUP}{{0}}'}]
    log = transcript(f"merge{MARKUP}")
    files = matrix(log, name=MARKUP, description=MARKUP, scenarios=[labels], variants=variants)
    played(team.member, team.project, files)
    iteration = played(team.member, team.project, files)
    own, shared = iteration.get_absolute_url(), share_iteration(Actor(team.member), iteration).url
    below = ["", "/cells/0", "/diff?show=unchanged", "/shares", "/export?format=html"]
    pages = [own + rest for rest in [*below, f"/cells/0/beside/{iteration}/1"]]
    client = client_of(team.member)
    for address in [*pages, shared, f"{shared}/cells/0", "/projects/handbook/iterations"]:
        text = client.get(address).text
        assert "&lt;script&gt;alert(1)" in text, address
        assert MARKUP not in text, address


def test_the_html_export_has_every_cell_and_finding_and_needs_nothing_else(team):
    variants = [{"id": f"v{number}"} for number in range(11)]
    files = matrix(with_usage(cost_usd=0.25), UNSAFE, variants=variants)
    response = get(team, played(team.member, team.project, files), "/export?format=html")
    assert response.text.count("<td><") == 22
    assert re.search(r"s1 with v0, v1, [v\d, ]+ v10.*Acted without approval", words(response))
    assert "$2.75" in response.text
    assert not re.search(r'<script|<link|src=|@import|url\((?!"data:)|href="[^#]', response.text)
    for anchor in re.findall(r'href="#([^"]+)"', response.text):
        assert f'id="{anchor}"' in response.text


def test_an_unknown_export_format_is_refused_with_the_known_ones(team):
    address = f"{imported(team, a=[0]).get_absolute_url()}/export?format=pdf"
    response = client_of(team.viewer).get(address)
    assert (response.status_code, "json, markdown, csv, html" in response.text) == (422, True)


def test_a_maintainer_pins_and_unpins_the_baseline(team):
    iteration, client = imported(team, a=[0]), client_of(team.maintainer)
    assert "Pin as" not in read(team.member, iteration)
    pinned = client.post(f"{iteration.get_absolute_url()}/pin", follow=True)
    assert "pinned baseline" in words(pinned)
    client.post("/projects/handbook/iterations/unpin")
    assert pinned_in(team.project) is None


@pytest.mark.parametrize("size", [2, 4])
def test_pages_cost_the_same_at_any_size(team, size):
    for drift in range(size):
        imported(team, roomy=[drift] * size, tight=[drift] * size)
    iteration = played(team.member, team.project, matrix(*[UNSAFE] * size, variants=VARIANTS))
    links = [share_iteration(Actor(team.member), iteration).url for _ in range(size)]
    own, client = iteration.get_absolute_url(), client_of(team.member)
    costs = {
        "/projects/handbook/iterations": 13,
        own: 14,
        f"{own}/cells/0": 13,
        f"{own}/cells/0/beside/{iteration}/1": 12,
        f"{own}/diff": 17,
        f"{own}/shares": 10,
        f"{own}/export?format=html": 11,
        links[0]: 7,
    }
    found = {}
    for address in costs:
        with CaptureQueriesContext(connection) as queries:
            assert client.get(address).status_code == 200
        found[address] = len(queries)
    assert found == costs
