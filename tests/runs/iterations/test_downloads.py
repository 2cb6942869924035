import json
import re

from asgiref.sync import async_to_sync

from runs import downloads
from runs.iterations.actions import import_iteration
from runs.iterations.display import standalone
from runs.iterations.downloads import report_file
from runs.iterations.reading import report_of as stored_report
from runs.projects.access import Actor
from tests.support.matrices import BROKEN, report_of


@async_to_sync
async def streamed(response):
    return b"".join([part async for part in response])


def test_a_large_report_comes_whole_though_it_is_made_in_pieces(team, monkeypatch):
    monkeypatch.setattr(standalone, "SHEET_CELLS", 20)
    monkeypatch.setattr(downloads, "_STREAMED_BYTES", 0)
    monkeypatch.setattr(downloads.connection, "close", lambda: None, raising=False)
    report = report_of(a=[0, 25, BROKEN, 0, 25] * 5, b=[0, 25, 0, 0, 50] * 5)
    iteration = import_iteration(Actor(team.member), team.project, "s", json.dumps(report).encode())

    file = report_file(iteration, "json")
    content, page = streamed(file), streamed(report_file(iteration, "html")).decode()

    assert json.loads(content) == stored_report(iteration)
    assert len(content) == int(file["Content-Length"])
    assert page.count('<table class="heat') == 3
    assert re.findall(r'<th scope="row">(s\d+)<', page) == [f"s{number}" for number in range(25)]
    told = re.findall(r'<li id="(cell-\d+)"', page)
    assert (len(told), set(re.findall(r'href="#(cell-\d+)"', page))) == (20, set(told))
