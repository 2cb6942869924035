import random
import re
from itertools import combinations

import pytest

from runs.artifacts.components import reachable
from runs.views import graphs
from runs.views.layout import HEIGHT, WIDTH, lay_out
from tests.runs.views.pages import client_of, read
from tests.support.declarations import artf, command, signoff

BOX = r'class="box" href="[^"]*/(\w+)" data-status="(\w+)"'
TILE = r'title="(\w+): (\w+)" data-status="\w+" tabindex'


def chain(broken="false"):
    """`book` waits for `guide`, which waits for the two Evals of `terms`."""
    return {
        "terms/index.artf": artf("terms", {"sorted": command("echo"), "spelt": command(broken)}),
        "guide/index.artf": artf("guide", {"links": command("true", needs=["terms"])}),
        "book/index.artf": artf("book", {"review": signoff("guide")}),
        "logo/index.artf": artf("logo", {"size": command("true")}),
    }


@pytest.mark.parametrize("seed", range(20))
def test_a_layout_keeps_every_dependency_and_covers_no_box(seed):
    chance = random.Random(seed)
    names = [f"n{number}" for number in range(chance.randint(1, 24))]
    needs = {n: {m for m in names[:at] if chance.random() < 0.2} for at, n in enumerate(names)}
    layout = lay_out(needs)
    for (x, y), (other_x, other_y) in combinations(layout.corners.values(), 2):
        assert abs(x - other_x) >= WIDTH or abs(y - other_y) >= HEIGHT
    for x, y in layout.corners.values():
        assert 0 <= x <= layout.width - WIDTH
        assert 0 <= y <= layout.height - HEIGHT
    drawn = {name: {line.needed for line in layout.lines if line.needer == name} for name in names}
    for name in names:
        assert reachable([name], drawn.get) == reachable([name], needs.get)
        assert all(layout.corners[each][0] < layout.corners[name][0] for each in needs[name])


def test_a_graph_has_each_artifacts_worst_state(team, engine, monkeypatch):
    run = engine.verify(team.member, team.project, chain())
    states = {"terms": "RED", "guide": "BLOCKED", "book": "BLOCKED", "logo": "GREEN"}
    small = client_of(team.viewer).get(run.get_absolute_url()).text
    assert dict(re.findall(BOX, small)) == states
    assert small.count("<path d=") == 2

    monkeypatch.setattr(graphs, "MOST_BOXES", 3)
    large = client_of(team.viewer).get(run.get_absolute_url()).text
    assert re.findall(TILE, large) == [(n, states[n]) for n in ("logo", "terms", "guide", "book")]
    assert dict(re.findall(BOX, large)) == {"terms": "RED", "guide": "BLOCKED"}

    monkeypatch.setattr(graphs, "MOST_TILES", 1)
    assert re.findall(TILE, client_of(team.viewer).get(run.get_absolute_url()).text) == [
        ("terms", "RED")
    ]


def test_an_artifact_shows_its_evals_neighbours_and_every_verdict(team, engine):
    engine.verify(team.member, team.project, chain())
    run = engine.verify(team.colleague, team.project, chain("true"))
    page = read(team.viewer, f"/runs/{run.id}/artifacts/terms")
    assert "termsGREEN Folder Artifact in terms. This is the version that colleague" in page
    assert "History of verdicts 3" in page
    assert page.index("GREEN terms/spelt Run by colleague") < page.index("RED terms/spelt")
    assert "guide/links" not in page

    client = client_of(team.viewer)
    around = dict(re.findall(BOX, client.get(f"/runs/{run.id}/artifacts/guide").text))
    assert around == {"terms": "GREEN", "guide": "GREEN", "book": "DEFERRED"}
    assert client.get(f"/runs/{run.id}/artifacts/atlas").status_code == 404


def test_a_basis_has_a_page_with_the_evals_that_cover_it(team, engine):
    files = {
        "terms/index.artf": artf("terms", basis=True),
        "terms/list.txt": "bloom",
        "book/index.artf": artf("book"),
        "book/guide/index.artf": artf("guide", {"words": command("true", needs=["terms"])}),
        "logo/index.artf": artf("logo", {"size": command("true")}),
    }
    run = engine.verify(team.member, team.project, files)
    client, address = client_of(team.viewer), f"/runs/{run.id}/artifacts/terms"
    page = read(team.viewer, address)
    assert "A basis is accepted without review" in page
    assert "GREEN guide/words" in page
    assert "logo/size" not in page
    assert f'href="/runs/{run.id}/files/terms"' in client.get(address).text
    assert address in client.get(run.requests.get(eval="guide/words").get_absolute_url()).text
    assert "Parts 1 guide" in read(team.viewer, f"/runs/{run.id}/artifacts/book")
