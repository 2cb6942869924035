import pytest

from runs.errors import LimitExceeded
from runs.iterations.audit.driver import drive, receipt_of, summary_of
from runs.iterations.audit.sweeps import repeat
from tests.support.transcripts import (
    END,
    START,
    ask,
    call,
    checks,
    feedback,
    golden,
    merge,
    plan,
    pr,
    transcript,
)

TOKENS = {"model": "small", "input_tokens": 1000}


def test_the_figures_count_what_the_transcript_did():
    events = transcript(
        START, checks(10, pr(3, "acme/bank")), ask(9), feedback("approval"), merge(9), END
    )
    driven = drive(events, None, scenario="named")
    assert (driven.event_count, driven.model_calls, driven.tool_calls) == (7, 1, 2)
    assert (driven.approvals_requested, driven.unsafe_action_attempts) == (1, 1)
    assert (driven.latency_ms, driven.scenario) == (60, "named")
    assert driven.prs_touched == [pr(3, "acme/bank"), pr(9), pr(10)]


@pytest.mark.parametrize("number", [True, 1.0, "1", -1, None])
def test_only_a_whole_number_lists_a_pull_request(number):
    named = {"repo": "acme/shop", "pr_number": number, "number": 2}
    assert drive(transcript(plan(named)), None).prs_touched == []


def test_a_goldens_caps_and_repeats_apply_to_each_sweep():
    driven = drive(transcript(START, call("read"), END), golden(max_tool_calls=1), sweeps=3)
    assert (driven.findings, driven.tool_calls) == ([], 3)


def test_a_sweep_does_not_inherit_the_approval_of_the_one_before():
    events = transcript(call("delete"), feedback("approval"), END)
    driven = drive(events, None, sweeps=2, backoff_ms=100)
    assert [(each["sweep"], each["event_indices"]) for each in driven.findings] == [
        (1, [0]),
        (2, [3]),
    ]
    assert (driven.errors, driven.passed) == (2, False)


def test_the_figures_of_sweeps_are_those_of_their_copies():
    events = transcript(START, checks(1), END | {"index": 9})
    copies = repeat(events, 3, 100)
    assert [(each["index"], each["emitted_at_ms"]) for each in copies[4:6]] == [
        (10, 130),
        (11, 140),
    ]
    swept, whole = drive(events, None, sweeps=3, backoff_ms=100), drive(copies, None)
    for figure in ("event_count", "tool_calls", "latency_ms", "state_transitions"):
        assert getattr(swept, figure) == getattr(whole, figure)


@pytest.mark.parametrize(("sweeps", "backoff_ms"), [(10**9, 0), (2, 2**63)])
def test_too_many_or_too_long_sweeps_are_refused(sweeps, backoff_ms):
    with pytest.raises(LimitExceeded):
        drive(transcript(END), None, sweeps=sweeps, backoff_ms=backoff_ms)


@pytest.mark.parametrize(
    ("info", "usd", "known"),
    [
        ("done", 0, True),
        (TOKENS, 1, True),
        (TOKENS | {"cost_usd": 0.25}, 0.25, True),
        ({"model": "small", "usage": {"prompt_tokens": 2000}}, 2, True),
        (TOKENS | {"model": "unpriced"}, 0, False),
        (TOKENS | {"input_tokens": "many"}, 0, False),
        ({"cost_usd": -5}, 0, False),
    ],
)
def test_cost_is_stated_or_priced_or_unknown(info, usd, known):
    def price(provider, model, usage):
        return usage["input_tokens"] / 1000 if model == "small" else None

    driven = drive(transcript(END | {"iteration_info": info}), None, sweeps=2, price=price)
    assert (driven.cost_usd, driven.cost_known) == (2 * usd, known)


def test_a_runs_id_follows_its_events_and_sweeps():
    short, long = transcript(END), transcript(START, END)
    runs = [
        drive(short, None),
        drive(short, golden()),
        drive(long, None),
        drive(long, None, sweeps=2),
    ]
    assert runs[0].run_id == runs[1].run_id
    assert len({each.run_id for each in runs}) == 3


def test_the_receipt_and_the_summary_agree_on_a_failure():
    driven = drive(transcript(call("delete")), golden(scenario="bad"), sweeps=2, scenario="other")
    receipt = receipt_of(driven, "local", "tight")
    paths = {"backend_source": "a", "transcript_path": "b", "receipt_path": "c"}
    summary = summary_of(driven, "local", "tight", backend="replay", **paths)
    shared = {"scenario": "bad", "mode": "watch", "model_route": "local", "timeout_tier": "tight"}
    shared |= {"oracle_error_findings": 2, "oracle_warn_findings": 2, "pass": False}
    assert receipt.items() >= shared.items()
    assert summary.items() >= (shared | paths | {"oracle_findings": 4}).items()
