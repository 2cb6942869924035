import pytest

from runs.iterations.manifests.manifest import Budget, Scenario, Variant
from runs.iterations.reports.budget import exhausted
from runs.iterations.reports.headline import headline
from runs.iterations.reports.scoring import judged_row
from tests.support.matrices import BROKEN, FIXTURE, SKIPPED, driven, report_of

USED = {"tool_calls": 3, "model_calls": 2, "cost_usd": 0.5, "latency_ms": 200}


def row_of(limits, **measures):
    return judged_row(Scenario("s"), Variant("v", **limits), FIXTURE, driven(**measures))


def order(report):
    return [each["variant_id"] for each in report["rankings"]]


@pytest.mark.parametrize(
    ("limits", "reasons"),
    [
        ({"max_tool_calls": 3, "max_model_calls": 2, "max_cost_usd": 0.5, "timeout_ms": 200}, []),
        ({"max_tool_calls": 0}, ["tool calls 3 exceeded variant budget 0"]),
        ({"max_model_calls": 1}, ["model calls 2 exceeded variant budget 1"]),
        ({"max_cost_usd": 0.25}, ["cost $0.500000 exceeded variant budget $0.250000"]),
        ({"timeout_ms": 199}, ["latency 200ms exceeded variant timeout 199ms"]),
        ({"timeout_ms": 1, "max_latency_ms": 200}, []),
    ],
)
def test_each_limit_that_is_exceeded_fails_the_cell_and_adds_25(limits, reasons):
    row = row_of(limits, **USED)
    assert row["degradation_reasons"] == reasons
    assert (row["pass"], row["drift_score"]) == (not reasons, 25 * len(reasons))


@pytest.mark.parametrize(
    ("limits", "drift"), [({}, 0), ({"max_cost_usd": 9}, 25), ({"max_cost_usd": 0}, 25)]
)
def test_a_cost_that_is_not_known_keeps_no_cost_limit(limits, drift):
    row = row_of(limits, cost_usd=0.5, cost_known=False)
    assert (row["pass"], row["drift_score"]) == (not drift, drift)


def test_an_oracle_failure_counts_as_a_reason_too():
    row = row_of({}, passed=False, errors=2, warnings=1)
    assert (row["pass"], row["drift_score"]) == (False, 1235)
    assert row["degradation_reasons"] == [
        "oracle reported 2 error finding(s) and 1 warning finding(s)"
    ]


def test_a_warning_passes_the_cell_but_not_the_report():
    row = row_of({}, warnings=1)
    assert (row["pass"], row["drift_score"]) == (True, 10)
    assert not report_of(only=[10])["pass"]


def test_variants_rank_by_drift_then_cost_then_id():
    report = report_of(a=[25], b=[{"cost_usd": 2.0}], d=[{"cost_usd": 1.0}], c=[{"cost_usd": 1.0}])
    assert order(report) == ["c", "d", "b", "a"]
    assert (report["pass"], report["total_cost_usd"]) == (True, 4.0)


def test_a_broken_cell_ranks_its_variant_below_all_that_have_none():
    assert order(report_of(broke=[0, BROKEN], awful=[50_000, SKIPPED])) == ["awful", "broke"]


@pytest.mark.parametrize("cell", [BROKEN, SKIPPED])
def test_any_cell_that_was_not_judged_fails_the_report(cell):
    report = report_of(best=[0], other=[cell])
    assert (report["pass"], report["completed"]) == (False, 1)
    assert report["runs"][1]["drift_score"] == 10_000


@pytest.mark.parametrize(
    ("runs", "cost_usd", "elapsed_ms", "reason"),
    [
        (1, 1, 49, None),
        (2, 9, 99, "completed run cap 2 reached"),
        (1, 1.5, 99, "cost budget $1.000000 reached (spent $1.500000)"),
        (1, 1, 50, "wallclock budget 50ms reached"),
    ],
)
def test_the_first_budget_that_is_used_up_gives_the_reason(runs, cost_usd, elapsed_ms, reason):
    budget = Budget(max_runs=2, max_cost_usd=1, max_wallclock_ms=50)
    assert exhausted(budget, runs, cost_usd, elapsed_ms) == reason


@pytest.mark.parametrize(
    ("columns", "start"),
    [
        ({"a": [25, 25], "b": [0, 0]}, "b wins: it passed 2 of 2 scenarios with no drift, while a"),
        ({"a": [0], "b": [0]}, "a and b tie"),
        (
            {"a": [{"cost_usd": 2.0}], "b": [{"cost_usd": 1.0}]},
            "b wins on cost, $1.00 against $2.00",
        ),
        (
            {"a": [25]},
            "a, the only variant, passed 0 of 1 scenario with a drift of 25, but the report fails",
        ),
        ({"a": [{"cost_known": False}], "b": [{"cost_usd": 1.0}]}, "b and a tie"),
        ({"a": [0], "b": [SKIPPED]}, "No winner can be named, as 1 of 2 cells was skipped"),
        ({"a": [BROKEN]}, "No variant wins: nothing was judged, as 1 of 1 cell broke."),
    ],
)
def test_the_headline_claims_only_what_was_shown(columns, start):
    assert headline(report_of(**columns)).startswith(start)
