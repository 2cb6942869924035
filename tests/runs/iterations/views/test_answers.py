import json
import re

from django.db import connection
from django.test.utils import CaptureQueriesContext

from runs.iterations.actions import import_iteration
from runs.iterations.display.answers import Folded
from runs.iterations.manifests.manifest import Variant
from runs.iterations.sharing import share_iteration
from runs.projects.access import Actor
from tests.runs.views.pages import client_of
from tests.support.samples import live_report

MARKUP = '<script>alert("Zürich")</script>'


def imported(team, columns):
    content = json.dumps(live_report(columns)).encode()
    return import_iteration(Actor(team.member), team.project, "summary.json", content)


def crossed(*cells):
    variants = [
        Variant(f"{prompt}-{model}", f"p/{model}", prompt_asset_revision=prompt)
        for prompt in ("long", "short")
        for model in ("big", "small")
    ]
    return list(zip(variants, cells, strict=True))


def grid(response):
    """The outcomes of each question."""
    rows = re.findall(
        r'<tr><th scope="row"><p class="prose">Question (\d+)(.*?)</tr>', response.text, re.S
    )
    return {int(n): re.findall(r'class="tile" data-grade="\w+">([^<]*)', row) for n, row in rows}


def table(response, name):
    rows = re.search(rf'aria-label="{name}".*?<tbody>(.*?)</tbody>', response.text, re.S)[1]
    return [" ".join(re.sub("<.*?>", " ", row).split()) for row in rows.split("</tr>")[:-1]]


def test_the_report_ranks_prompts_and_models_and_so_do_its_link_and_file(team, client):
    iteration = imported(team, crossed("+ " * 30, "+ - " * 15, "+ " * 29 + "!", "- + " * 15))
    viewer, address = client_of(team.viewer), iteration.get_absolute_url()
    pages = [
        viewer.get(address),
        client.get(share_iteration(Actor(team.member), iteration).url),
        viewer.get(f"{address}/export?format=html"),
    ]
    for page in pages:
        big, small = table(page, "By model")
        assert big.startswith("p/big winner Left out: 1 broken 100%")
        assert big.endswith("$10.00 100 ms")
        assert small.startswith("p/small 50%")
        assert not any("winner" in row for row in table(page, "By prompt"))
        assert grid(page)[1] == ["passed", "passed", "failed", "passed"]
        assert "It does not say Paris." in page.text
    assert [len(grid(page)) for page in pages] == [20, 20, 30]
    assert "/iterations/" not in pages[1].text + pages[2].text


def test_the_answers_are_filtered_and_stay_text(team):
    quoted = ("-", {"answer": '{"outcome":"passed"}'})
    marked = ("+", {"answer": MARKUP})
    first = ["++", "+-", [quoted, quoted], "+!", "??", [marked, marked]]
    iteration = imported(team, [("a", first), ("b", ["++", "++", "--", "++", "??", "--"])])
    viewer, address = client_of(team.viewer), iteration.get_absolute_url()
    assert grid(viewer.get(address, {"only": "a"})) == {
        0: ["2 of 2"],
        1: ["1 of 2"],
        2: ["0 of 2"],
        3: ["broken"],
        4: ["not checked"],
        5: ["2 of 2"],
    }
    for query, questions in [
        ({"show": "failures"}, [1, 2, 5]),
        ({"show": "failures", "only": "b"}, [2, 5]),
        ({"show": "disagreements"}, [1, 5]),
        ({"show": "flaky"}, [1]),
        ({"show": "not judged"}, [3]),
        ({"q": "ZÜRICH"}, [5]),
        ({"q": "question 4"}, [4]),
        ({"q": "latency"}, []),
    ]:
        assert list(grid(viewer.get(address, query))) == questions, query
    for below in ("", "/cells/10", "/export?format=html", "/diff"):
        text = viewer.get(address + below).text
        assert "Zürich" in text
        assert MARKUP not in text

    shown = [viewer.get(f"{address}/cells/2{query}").text for query in ("", "?repeat=1")]
    assert [("Lyon" in text, ">Paris" in text) for text in shown] == [(True, False), (False, True)]


def test_where_nothing_was_checked_nothing_looks_passed(team):
    for _ in range(2):
        iteration = imported(team, [("a", "? ?"), ("b", "? ?")])
    viewer = client_of(team.viewer)
    assert "100%" not in "".join(table(viewer.get(iteration.get_absolute_url()), "By variant"))
    assert "trial: 100%" not in viewer.get("/projects/handbook/iterations").text


def test_a_diff_is_red_only_beyond_noise_and_names_the_flaky_cells(team):
    baseline = imported(team, [("a", "+++ " * 20)])
    viewer = client_of(team.viewer)

    def diff(cells, **query):
        address = imported(team, [("a", cells)]).get_absolute_url()
        page = viewer.get(f"{address}/diff", {"baseline": baseline.pk, **query})
        status, heading = re.search(
            r'data-status="(\w+)">\s*<h2>(.*?)</h2>', page.text, re.S
        ).groups()
        return status, heading.strip(), re.findall(r"<h3>(s\d+)", page.text)

    wobbly = "+++ " * 19 + "+-+"
    assert diff(wobbly, show="flaky") == ("GREEN", "No regressions beyond noise", ["s19"])
    assert diff("--- " * 10 + "+++ " * 10)[:2] == ("RED", "Regressed")
    assert diff("+++ " * 19 + "+!+")[:2] == ("ERROR", "1 cell no longer judged")


def test_a_calibration_leads_with_false_passes(team):
    def review(expected, given):
        return [
            ("+" if expected == given else "-", {"expected_verdict": expected, "verdict": given})
        ]

    lax = [review("RED", "GREEN"), review("RED", "RED"), review("GREEN", "GREEN")]
    page = client_of(team.viewer).get(imported(team, [("lax", lax)]).get_absolute_url())
    (row,) = table(page, "Against the expected verdicts")
    assert re.findall(r"\d of \d|\$[\d.]+", row) == ["2 of 3", "1 of 2", "0 of 1", "$0.01"]
    assert grid(page) == {0: ["false pass"], 1: ["agrees"], 2: ["agrees"]}


def test_the_number_of_queries_is_flat(team):
    viewer, counts = client_of(team.viewer), []
    for rows in (1, 40):
        address = imported(team, crossed(*["+- -+ " * rows] * 4)).get_absolute_url()
        variants = "baseline_variant=long-big&candidate_variant=short-big&show=flaky"
        with CaptureQueriesContext(connection) as queries:
            for below in ("?q=lyon", "/cells/1", f"/diff?{variants}", "/export?format=html"):
                assert viewer.get(address + below).status_code == 200
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_folding_loses_no_word():
    for text in ("", "short", "word " * 99, "x" * 999, "line\n" * 30, "\n" * 9 + "late"):
        opening, rest = Folded.of(text)
        assert "".join((opening + rest).split()) == "".join(text.split())
        assert len(opening) < 260


def test_a_report_that_checked_nothing_is_not_green(team):
    page = client_of(team.viewer).get(imported(team, [("v", "? ?")]).get_absolute_url())
    assert re.search(r'data-status="YELLOW">\s*<h2.*?>PASSED, but nothing was checked', page.text)
