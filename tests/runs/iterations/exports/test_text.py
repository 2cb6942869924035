import csv
import html
import io
import random
import re

import pytest
from markdown_it import MarkdownIt

from runs.iterations.exports.markdown import diff_markdown, report_markdown
from runs.iterations.exports.spreadsheet import diff_csv, report_csv
from runs.iterations.reports.diff import Score, Side, diff
from tests.support.matrices import BROKEN, SKIPPED, report_of


def records(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline="")))


def changes(before, after):
    return diff(Side("old", "", before), Side("new", "", after))


def test_the_markdown_has_a_line_for_each_variant_and_cell():
    lines = report_markdown(report_of(tight_v1=[25, BROKEN], loose=[0, SKIPPED])).splitlines()
    assert {
        "# Merge Captain iteration: trial",
        "- pass: false",
        "- completed: 2/4",
        "| 1 | loose | - | - | 1/1 | 10000 | 0.000000 | 0 |",
        "| s0 | tight_v1 | false | 25 | 0 | 0 | 0 | 0 | - |",
        "| s1 | loose | skipped | 10000 | 0 | 0 | 0 | 0 | - |",
        "| s1 | tight_v1 | log.jsonl:2: This is not JSON. |",
    } <= set(lines)


def test_any_id_renders_as_its_own_text():
    dice = random.Random(5)
    pieces = [*"a_*|\\`~#<>&![]()\n", "<b>", "&lt;", "http://x.test"]
    ids = sorted({"a" + "".join(dice.choices(pieces, k=6)) + "a" for _ in range(150)})
    scores = [Score(each, "v", 0) for each in ids]
    page = (
        MarkdownIt()
        .enable(["table", "strikethrough"])
        .render(diff_markdown(changes(scores, scores)))
    )
    cells = re.findall(r"<tr>\n<td>([^<]*)</td>", page)
    assert list(map(html.unescape, cells)) == [re.sub("\n+", " ", each) for each in ids]


def test_the_markdown_of_a_diff_says_why_a_pair_is_missing():
    markdown = diff_markdown(changes([Score("s", "v", 0)], []))
    assert "| s | v | 0 | - | - | missing | - -> - |" in markdown
    assert "| s | v | not in the candidate |" in markdown


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t1"])
def test_no_text_becomes_a_formula(name):
    assert records(report_csv(report_of(**{name: [0]})["runs"]))[0]["variant_id"] == f"'{name}"
    [change] = records(diff_csv(changes([Score(name, "v", 25)], [Score(name, "v", 0)])))
    assert (change["scenario_id"], change["delta"]) == (f"'{name}", "-25")


def test_a_spreadsheet_has_no_numbers_for_cells_that_were_not_judged():
    found = records(report_csv(report_of(v=[25, SKIPPED, BROKEN])["runs"]))
    outcomes = [(each["outcome"], each["drift_score"]) for each in found]
    assert outcomes == [("failed", "25"), ("skipped", ""), ("broken", "")]


@pytest.mark.parametrize(("usd", "shown"), [(0.0, "unknown"), (0.5, "at least 0.500000")])
def test_markdown_does_not_show_an_unknown_cost_as_free(usd, shown):
    report = report_of(only=[{"cost_usd": usd, "cost_known": False}])
    assert f"| 1/1 | 0 | {shown} |" in report_markdown(report)
