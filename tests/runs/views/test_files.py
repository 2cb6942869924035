import html
import re

import pytest

from runs.snapshots.store import Store
from runs.trees.tree import digest_of, find
from runs.viewers.changes import Change
from runs.viewers.places import Note, line_anchor
from runs.views import viewing
from tests.runs.views.pages import MARKUP, PNG, client_of, guide, read, words

FILES = {
    "guide/page.html": MARKUP,
    "guide/drawing.svg": f'<svg xmlns="http://www.w3.org/2000/svg">{MARKUP}</svg>',
    "guide/pretend.png": MARKUP,
    "guide/photo.png": PNG,
    "guide/line\nbreak": "",
    "guide/song.mp3": b"\xff\0\1",
    "guide/data.bin": b"\xff\x00",
    "guide/도면 #1?/café 100%.txt": "Found it.",
}


@pytest.fixture
def run(team, engine):
    return engine.verify(team.member, team.project, guide() | FILES)


def test_a_file_is_shown_as_what_it_is_and_nothing_in_it_can_run(team, run):
    client, files = client_of(team.viewer), f"/runs/{run.id}/files/guide"
    for name in ("page.html", "drawing.svg", "pretend.png"):
        shown = client.get(f"{files}/{name}")
        assert MARKUP in words(shown)
        assert MARKUP not in shown.text
        policy = client.get(f"/runs/{run.id}/raw/guide/{name}")["Content-Security-Policy"]
        assert re.fullmatch("default-src 'none';.*; sandbox allow-same-origin", policy)
        assert "script" not in policy
        saved = client.get(f"/runs/{run.id}/downloads/guide/{name}")
        assert saved["Content-Disposition"].startswith("attachment")

    image = re.search(r'<img src="(/projects[^"]*)"', client.get(f"{files}/photo.png").text)[1]
    served = client.get(image)
    assert (served["Content-Type"], served.content) == ("image/png", PNG)
    assert client.get(image.replace(".png", ".js"))["Content-Type"] == "application/octet-stream"
    assert client.get(image.replace(digest_of(PNG), digest_of(b"?"))).status_code == 404
    assert client.get(f"/runs/{run.id}/raw/guide/page.html?digest=0").status_code == 404

    player = re.search(r'<audio [^>]*src="([^"]*)"', client.get(f"{files}/song.mp3").text)[1]
    heard = client.get(player, headers={"Range": "bytes=1-"})
    assert (heard.status_code, heard["Content-Type"], heard.content) == (206, "audio/mpeg", b"\0\1")
    assert "Download it" in words(client.get(f"{files}/data.bin"))


def test_following_the_links_shows_all_that_a_page_had_no_room_for(team, engine, monkeypatch):
    for name, limit in {"ROWS_A_PAGE": 9, "ROWS_AMONG_OTHERS": 4, "BYTES_A_PAGE": 700}.items():
        monkeypatch.setattr(viewing, name, limit)

    def version(word):
        lines = "".join(f"{word}{at}\n" if at % 11 == 0 else f"{at}\n" for at in range(50))
        files = {f"{name}.txt": lines.replace(word, word + name) for name in "abc"}
        return engine.verify(team.member, team.project, guide() | files, lane="main")

    old, new = version("old"), version("new")
    client, address = client_of(team.viewer), f"/runs/{new.id}/files"
    assert f'href="?since={old.id}"' in client.get(address).text
    queries, added = [f"?since={old.id}"], []
    assert read(team.viewer, address + queries[0]).count("not all shown") == 3
    for query in queries:
        page = client.get(address + query)
        added += re.findall(r"new[abc]\d+", page.text) if "file=" in query else []
        links = re.findall(r'href="([^"#]*)[^"]*">Show (?:this file|the next)', page.text)
        queries += map(html.unescape, set(links))
    assert sorted(added) == sorted(f"new{name}{at}" for name in "abc" for at in range(0, 50, 11))


def test_no_note_is_lost(team, run, rf):
    store = Store(run.project_id)
    paths = "guide/page.md", "guide/photo.png"
    notes = [
        Note(paths[0], MARKUP, line=1),
        Note(paths[0], "Past the end.", line=9),
        Note(paths[1], "Too dark.", point=(0.25, 0.5)),
        Note(paths[1], "On the whole."),
    ]
    viewer = viewing.Viewer(rf.get("/"), run, notes=notes, commenting=True)
    files = [Change.unchanged(path, find(store, run.snapshot.digest, path)) for path in paths]
    text, image = (shown.html for shown in viewer.show(files))
    assert f'<div class="notes">{html.escape(MARKUP)}' in text
    assert "line 9, which is not shown here:</p>Past the end." in text
    assert all(each in image for each in ('cx="25.00%" cy="50.00%"', "Too dark.", "On the whole."))
    link = re.search(rf'id="{line_anchor(paths[0], "new", 1)}" href="([^#]*)', text)[1]
    assert viewing.asked_line(rf.get(f"/{html.unescape(link)}")) == (paths[0], "new", 1)


def test_a_link_reaches_a_file_with_any_name(team, run):
    page = client_of(team.viewer).get(run.requests.get().get_absolute_url()).text
    assert "Found it." in read(team.viewer, re.search(r'href="([^"]*\.txt)"', page)[1])


def test_a_snapshot_is_browsed_by_folder(team, run):
    assert "guide/" in read(team.viewer, f"/runs/{run.id}/files")
    assert "photo.png" in read(team.viewer, f"/runs/{run.id}/files/guide")
    assert client_of(team.viewer).get(f"/runs/{run.id}/files/guide/absent").status_code == 404
