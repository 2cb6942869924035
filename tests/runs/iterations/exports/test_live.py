import csv
import html
import io
import random
import re

from markdown_it import MarkdownIt

from runs.iterations.exports.markdown import diff_markdown, report_markdown
from runs.iterations.exports.spreadsheet import diff_csv, report_csv
from runs.iterations.manifests.manifest import Scenario, Variant
from runs.iterations.reports.diff import diff
from runs.iterations.reports.scoring import skipped_row
from tests.support.samples import live_report, live_side


def table(content):
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig"), newline="")))


def test_markdown_leads_with_rates_and_has_the_answers_side_by_side():
    lines = report_markdown(live_report([("b", "+- !+"), ("a", "++ ++")])).splitlines()
    assert {
        "- broken: 1",
        "| a | Default prompt | Default model | 100% | 34% to 100% | 4 of 4 | $0.01 | 100 ms | - |",
        "| scenario | input | a | b |",
        "| s0 | Question 0 | **Passed 2 of 2**<br>Paris "
        "| **Passed 1 of 2**: It does not say Paris.<br>Lyon |",
        "| s1 | Question 1 | **Passed 2 of 2**<br>Paris | **Broken**: 1 of 2 samples: no answer |",
    } <= set(lines)


def test_any_answer_renders_as_its_own_text():
    dice = random.Random(5)
    pieces = [*"a_*|\\`~#<>&![]()$\n", "<br>", "<script>", "&lt;", "http://x.test"]
    answers = ["a" + "".join(dice.choices(pieces, k=8)) + "a" for _ in range(100)]
    report = live_report([("v", [[("+", {"answer": each})] for each in answers])])
    page = MarkdownIt().enable(["table", "strikethrough"]).render(report_markdown(report))
    shown = re.findall(r"<strong>Passed</strong><br>((?:[^<]|<br>)*)</td>", page)
    assert [html.unescape(each.replace("<br>", "\n")) for each in shown] == answers


def test_a_spreadsheet_has_a_line_for_each_repeat_and_no_formula():
    rows = live_report([("=a", [[("-", {"answer": "=1+1"}), "!"]]), ("b", "?+")])["runs"]
    rows.append(skipped_row(Scenario("s0"), Variant("c"), "Cancelled."))
    headings, first, second = table(report_csv(rows))
    assert headings[:5] == ["scenario_id", "repeat", "input", "'=a: outcome", "'=a: answer"]
    assert first[2:8] == ["Question 0", "failed", "'=1+1", "It does not say Paris.", "0.01", "300"]
    assert first[8:10] == ["not checked", "Paris"]
    assert second[3:8] == ["broken", "", "no answer", "", ""]
    assert second[13:] == ["skipped", "", "Cancelled.", "", ""]


def test_a_diff_names_its_flaky_cells():
    found = diff(live_side(v="+++ +++"), live_side(v="+++ +-+"))
    flaky = diff_markdown(found).partition("## Flaky cells")[2].partition("##")[0]
    assert flaky.strip().splitlines()[2:] == ["| s1 | v | 3 of 3 | 2 of 3 |"]
    headings, *lines = table(diff_csv(found))
    assert [line[headings.index("flaky")] for line in lines] == ["False", "True"]
