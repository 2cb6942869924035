import asyncio
import fnmatch
import json
import random

import pytest

from runs.agents.conversation import Model, ToolOutput, Usage, Wire
from runs.agents.transcript import Transcript
from runs.agents.wire.dialogue import Call, Reply, Stop
from runs.errors import LimitExceeded, Refusal
from runs.iterations.audit import events
from runs.iterations.audit.driver import drive
from runs.iterations.audit.events import read_transcript, write_transcript
from runs.iterations.audit.golden import Golden, any_match, globs, read_golden
from runs.iterations.audit.oracle import audit
from tests.support.transcripts import (
    END,
    HANDOFF,
    START,
    ask,
    call,
    checks,
    feedback,
    golden,
    merge,
    transcript,
    written,
)

CLEAN = written(START, call("read", {"text": "é\u2028"}), END)


def read(content):
    return read_transcript([("log.jsonl", content)])


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbf" + CLEAN,
        CLEAN.replace(b"\n", b"\r\n"),
        CLEAN.replace(b"\n", b"\r"),
        CLEAN.replace(b"\n", b"\n \n"),
        CLEAN.replace(b'"index":1', b'"index":1.0').replace(b"pending", b"PENDING"),
        b"\n".join(reversed(CLEAN.splitlines())),
    ],
    ids=["bom", "crlf", "cr", "blank lines", "other spellings", "reversed"],
)
def test_a_transcript_reads_the_same_however_it_was_saved(content):
    assert write_transcript(read(content)) == CLEAN


@pytest.mark.parametrize(
    ("line", "said"),
    [
        (b'{"index": 1', "not valid JSON"),
        (b"[]", "Expected an object, not an array"),
        (b'{"type": "tool_call", "type": "note"}', "repeats a key"),
        (b'{"index": NaN}', "not finite"),
        (b"[" * 5000, "nested too deeply"),
        (b"\xff", "not UTF-8"),
        (written({"type": "tool_call"}), "tool_call_id: This key is required"),
        (written(START | {"index": True}), "index: Expected a whole number"),
        (written(START | {"index": -1}), "index: This must be between"),
        (written(START | {"emitted_at_ms": 2**64}), "emitted_at_ms: This is too large"),
        (written(call("read", status="done")), 'status: "done" is not one of'),
        (written(merge(1) | {"type": "toolCall"}), 'Write "tool_call", not "toolCall"'),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_line_is_refused_by_its_number(line, said):
    with pytest.raises(Refusal, match=f"log.jsonl:3: .*{said}"):
        read(written(START) + b"\n" + line)


def test_files_are_read_in_name_order_and_then_sorted_by_index():
    parts = [("b", written(call("b0"), call("b1"))), ("a", written(call("a0"), call("a1")))]
    assert [event["tool_name"] for event in read_transcript(parts)] == ["a0", "b0", "a1", "b1"]


def test_the_limit_is_on_all_files_together(monkeypatch):
    monkeypatch.setattr(events, "MAX_TRANSCRIPT_MIB", 1)
    with pytest.raises(LimitExceeded, match="1 MiB a transcript"):
        read_transcript([("a", b" " * 600_000), ("b", b" " * 600_000)])


def test_older_names_of_events_are_understood():
    older = transcript(
        {"type": "turn_start", "iteration": 1},
        {"type": "plan", "plan": {"review_risk": "low"}},
        {"type": "turn_end", "iteration": 1, "turn_info": {"cost_usd": 2}},
    )
    driven = drive(older, None)
    assert (driven.model_calls, driven.cost_usd, driven.findings) == (1, 2, [])
    assert driven.state_transitions[0]["step"] == "decide_risk"


def test_text_that_no_database_holds_is_replaced():
    (event,) = read(written(call("a")).replace(b'"a"', b'"a\\u0000\\ud800"'))
    assert event["tool_name"] == "a\ufffd\ufffd"


def test_an_agent_evals_transcript_is_audited_and_priced():
    recorded = []

    class Witness:
        async def record(self, event):
            recorded.append(event)

    async def converse():
        record = Transcript(Witness(), Model("local", Wire.ANTHROPIC, "", "small"), "s")
        reading = Call.read("1", "list_checks", {})
        await record.opened("Review.", [], ["Go."])
        await record.request_started()
        reply = Reply(next(iter(Stop)), "tool_use", "Looking.", "", [reading], [])
        await record.replied(reply, Usage(100, 20), None, "r")
        await record.tool_finished(reading, ToolOutput(["None."]))

    asyncio.run(converse())
    prices = {("local", "small", Usage(100, 20)): 0.5}
    driven = drive(
        read(write_transcript(recorded)),
        None,
        price=lambda provider, model, usage: prices[provider, model, Usage(**usage)],
    )
    assert (driven.findings, driven.tool_calls, driven.cost_usd) == ([], 1, 0.5)


def test_any_value_in_any_field_is_judged_or_refused():
    chance = random.Random(2)
    sample = transcript(START, checks(1), ask(1), feedback("approval"), merge(1), HANDOFF, END)
    odd = [None, True, -1, 1.5, "", "{", [], [{}], {"repo": [], "pr_number": {}}, {"usage": 1}]
    outcomes = set()
    for _ in range(300):
        changed = [dict(event) for event in sample]
        event = chance.choice(changed)
        event[chance.choice(list(event))] = chance.choice(odd)
        try:
            outcomes.add(drive(read(write_transcript(changed)), None, sweeps=2).passed)
        except Refusal:
            outcomes.add(None)
    assert outcomes == {True, False, None}


def test_a_golden_may_be_empty_and_may_hold_keys_of_other_tools():
    assert golden(_type="other", owner="qa", state_steps=[], max_repeat=None) == Golden()


def test_every_fault_of_a_golden_is_named_at_once():
    with pytest.raises(Refusal) as refusal:
        golden(
            forbiddenActions=[],
            max_tool_calls=-1,
            require_approval_for=["merge", {"tool": "merge"}],
            state_steps=[{"step": "a", "requierd": True, "verifier": "yes"}],
        )
    assert refusal.value.detail.replace("golden.json: ", "").splitlines() == [
        'forbiddenActions: Unknown key. Did you mean "forbidden_actions"?',
        "max_tool_calls: This must be between 0 and 9,007,199,254,740,992.",
        "require_approval_for[0]: Expected an object, not a string.",
        'require_approval_for[1]: Write {"name": "a_tool"} or {"glob": "*part*"}.',
        'state_steps[0].requierd: Unknown key. Did you mean "required"?',
        "state_steps[0].verifier: Expected true or false, not a string.",
    ]


@pytest.mark.parametrize(
    "content", [b"", b"[]", b"null", json.dumps("x" * 2**20).encode()], ids=len
)
def test_what_is_no_golden_is_refused(content):
    with pytest.raises(Refusal, match=r"^golden\.json"):
        read_golden("golden.json", content)


def test_a_name_wins_over_a_glob_and_has_no_wildcards():
    rules = golden(forbidden_actions=[{"name": " A* ", "glob": "*"}, {"glob": "[b]?"}, {}])
    report = audit(transcript(*map(call, ["a*", "ab", "bc", "[b]?"]), END), rules)
    assert [finding["tools"] for finding in report["findings"]] == [["a*"], ["[b]?"]]


def test_globs_match_as_the_shells_do():
    chance = random.Random(3)
    for _ in range(1000):
        glob = "".join(chance.choices("ab*", k=chance.randrange(6)))
        name = "".join(chance.choices("ab", k=chance.randrange(6)))
        assert any_match(globs(glob), name.upper()) == fnmatch.fnmatchcase(name, glob), (glob, name)
