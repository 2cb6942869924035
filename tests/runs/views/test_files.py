import re

import pytest

from tests.runs.views.pages import MARKUP, PNG, client_of, guide, read, words

FILES = {
    "guide/page.html": MARKUP,
    "guide/drawing.svg": f'<svg xmlns="http://www.w3.org/2000/svg">{MARKUP}</svg>',
    "guide/pretend.png": MARKUP,
    "guide/photo.png": PNG,
    "guide/data.bin": b"\xff\x00",
    "guide/도면 #1?/café 100%.txt": "Found it.",
}


@pytest.fixture
def run(team, engine):
    return engine.verify(team.member, team.project, guide() | FILES)


def test_markup_is_shown_as_text_and_served_only_as_a_download(team, run):
    client = client_of(team.viewer)
    for name in ("page.html", "drawing.svg", "pretend.png"):
        shown = client.get(f"/runs/{run.id}/files/guide/{name}")
        assert MARKUP in words(shown)
        assert MARKUP not in shown.text
        for route in ("images", "downloads"):
            served = client.get(f"/runs/{run.id}/{route}/guide/{name}")
            assert served["Content-Type"] == "application/octet-stream"
            assert served["Content-Disposition"].startswith("attachment")
            assert served["Content-Security-Policy"].startswith("sandbox")


def test_an_image_is_shown_in_place(team, run):
    client, image = client_of(team.viewer), f"/runs/{run.id}/images/guide/photo.png"
    assert f'<img src="{image}"' in client.get(f"/runs/{run.id}/files/guide/photo.png").text
    served = client.get(image)
    assert (served["Content-Type"], served.content) == ("image/png", PNG)


def test_other_bytes_are_offered_as_a_download(team, run):
    assert "Download it" in read(team.viewer, f"/runs/{run.id}/files/guide/data.bin")


def test_a_link_reaches_a_file_with_any_name(team, run):
    page = client_of(team.viewer).get(run.requests.get().get_absolute_url()).text
    assert "Found it." in read(team.viewer, re.search(r'href="([^"]*\.txt)"', page)[1])


def test_a_snapshot_is_browsed_by_folder(team, run):
    assert "guide/" in read(team.viewer, f"/runs/{run.id}/files")
    assert "photo.png" in read(team.viewer, f"/runs/{run.id}/files/guide")
    assert client_of(team.viewer).get(f"/runs/{run.id}/files/guide/absent").status_code == 404
