import re

import pytest
from django.utils import timezone

from runs.iterations.models import Share
from tests.runs.iterations.views.reports import heat_map, imported
from tests.runs.views.pages import client_of, words
from tests.support.iterations import UNSAFE, matrix, played


@pytest.fixture
def shares(team):
    return f"{played(team.member, team.project, matrix(UNSAFE)).get_absolute_url()}/shares"


@pytest.fixture
def link(team, shares):
    response = client_of(team.member).post(shares, {"days": 7})
    assert "no-store" in response["Cache-Control"]
    return re.search(r"/shared/[\w-]+", response.text)[0]


def test_a_link_shows_the_report_and_its_cells_and_leads_nowhere_else(team, client, link):
    imported(team, "another report", a=[0, 0])
    report, cell = client.get(link), client.get(f"{link}/cells/0")
    assert list(heat_map(report)) == ["s0"]
    assert "merge_pull_request" in words(cell)
    for response in (report, cell):
        assert not re.search("handbook|member|another report", response.text)
        for address in re.findall(r'(?:href|action)="([^"]*)', response.text):
            assert address.startswith((link, "?", "#", "/static/"))
        assert "no-store" in response["Cache-Control"]
        assert "noindex" in response["X-Robots-Tag"]
    assert client.get(f"{link}/cells/1").status_code == 404


def test_a_link_is_shown_only_once(team, shares, link):
    listed = client_of(team.member).get(shares)
    assert "Made just now by member" in words(listed)
    assert link not in listed.text


@pytest.mark.parametrize("how", ["revoked", "expired"])
def test_a_link_stops_working(team, client, shares, link, how):
    if how == "revoked":
        client_of(team.colleague).post(f"{shares}/{Share.objects.get().pk}/revoke")
    else:
        Share.objects.update(expires_at=timezone.now())
    for address in (link, f"{link}/cells/0"):
        assert client.get(address).status_code == 404
    assert "It is not shared" in client_of(team.member).get(shares).text


def test_a_link_cannot_last_for_ever(team, shares):
    assert "365" in words(client_of(team.member).post(shares, {"days": 366}))
    assert not Share.objects.exists()
