import json

import pytest

from runs.errors import Refusal
from runs.iterations.reports.diff import diff
from runs.iterations.reports.report_file import read_report, read_side
from tests.support.matrices import BROKEN, SKIPPED, report_of

CELL = {"scenario_id": "s", "variant_id": "v", "drift_score": 0}


def side(**columns):
    return read_side("summary.json", json.dumps(report_of(**columns)).encode())


def with_findings(*categories, at=1):
    findings = [
        {"category": each, "severity": "warn", "message": f"At {at}.", "event_indices": [at]}
        for each in categories
    ]
    return {"findings": findings, "oracle_warn_findings": len(findings)}


def test_pairs_are_judged_by_their_drift():
    found = diff(side(v=[25, 0, 10, 0]), side(v=[0, 1125, 10]))
    assert [(each["status"], each["delta"], each["reason"]) for each in found["entries"]] == [
        ("improved", -25, None),
        ("regressed", 1125, None),
        ("unchanged", 0, None),
        ("missing", None, "not in the candidate"),
    ]
    counts = [found[key] for key in ("improved", "regressed", "unchanged", "missing", "lost")]
    assert counts == [1, 1, 1, 1, 0]


@pytest.mark.parametrize(
    ("before", "after", "reason", "lost"),
    [
        (0, SKIPPED, "skipped in the candidate: completed run cap 1 reached", 1),
        (1125, BROKEN, "broken in the candidate: log.jsonl:2", 1),
        (SKIPPED, 1125, "skipped in the baseline", 0),
        (BROKEN, SKIPPED, "; skipped in the candidate", 0),
    ],
)
def test_a_pair_with_an_unjudged_side_is_missing_and_says_why(before, after, reason, lost):
    found = diff(side(v=[before]), side(v=[after]))
    [entry] = found["entries"]
    assert (entry["status"], entry["delta"], found["lost"]) == ("missing", None, lost)
    assert reason in entry["reason"]
    assert 10_000 not in entry.values()


def test_findings_that_only_moved_neither_came_nor_went():
    before, after = with_findings("wait", "order"), with_findings("wait", "wait", at=5)
    [entry] = diff(side(v=[before]), side(v=[after]))["entries"]
    assert entry["findings_came"] == after["findings"][1:]
    assert entry["findings_went"] == before["findings"][1:]


def test_no_finding_comes_against_a_report_that_only_counted_them():
    found = diff(side(v=[{"oracle_warn_findings": 1}]), side(v=[with_findings("wait")]))
    assert found["entries"][0]["findings_came"] == []


def test_two_variants_are_paired_by_scenario():
    both = side(old=[25, 0], new=[0, 0], other=[99, 99])
    found = diff(both._replace(variant="old"), both._replace(variant="new"))
    assert [(each["variant_id"], each["delta"]) for each in found["entries"]] == [
        ("new", -25),
        ("new", 0),
    ]
    with pytest.raises(Refusal, match='Did you mean "new"'):
        diff(both._replace(variant="old"), both._replace(variant="neww"))


def test_a_report_reads_back_the_same():
    report = report_of(a=[0, BROKEN], b=[with_findings("wait"), SKIPPED])
    assert read_report("summary.json", json.dumps(report).encode("utf-8-sig")) == report


def test_a_number_may_be_spelt_loosely_but_must_be_finite():
    def row_with(**fields):
        return read_report("s.json", json.dumps({"runs": [CELL | fields]}).encode())["runs"][0]

    row = row_with(drift_score=25.0, latency_ms="9", error=None, model_route="null")
    assert (row["drift_score"], row["latency_ms"], row["model_route"]) == (25, 9, "null")
    with pytest.raises(Refusal, match="cost_usd"):
        row_with(cost_usd="nan")


def test_a_report_cannot_claim_a_pass_that_its_cells_deny():
    claim = report_of(v=[25]) | {"pass": True, "rankings": []}
    assert read_report("summary.json", json.dumps(claim).encode())["pass"] is False


@pytest.mark.parametrize("read", [read_report, lambda *file: diff(*[read_side(*file)] * 2)])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({}, "no `runs`"),
        ({"_type": "merge_captain_run_summary"}, "merge_captain_run_summary"),
        ({"runs": [{"scenario_id": "s", "variant_id": "v"}]}, "drift_score"),
        ({"runs": [CELL | {"drift_score": -1}]}, r"runs\[0\]\.drift_score"),
        ({"runs": [CELL | {"scenario_id": "a\0"}]}, "NUL"),
        ({"runs": [CELL, CELL]}, "two cells"),
    ],
)
def test_what_is_not_a_report_is_refused(read, content, cause):
    with pytest.raises(Refusal, match=cause):
        read("summary.json", json.dumps(content).encode())
