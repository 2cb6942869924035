import hashlib
import json

import pytest

from runs.agents.conversation import Usage, Wire
from runs.agents.transcript import Entry, readable
from tests.support.conversations import PICTURE, Notebook, Review, talk
from tests.support.models import KEY, FakeProvider, calls, http_error, refuses, says, verdict

REQUIRED = {
    "iteration_start": {"iteration"},
    "iteration_end": {"iteration", "iteration_info"},
    "agent_message_chunk": {"content"},
    "agent_thought_chunk": {"content"},
    "tool_call": {"tool_call_id", "tool_name", "status", "raw_input"},
    "tool_call_update": {"tool_call_id", "tool_name", "status"},
    "feedback_injected": {"kind", "content"},
    "budget_exhausted": {"max_iterations"},
}
STEPS = [
    http_error(503, "Busy."),
    calls("read", {"path": "notes.txt"}).but(thought="Read first.").using(300, 9),
    says("Looks fine.").but(usage=None),
    verdict("GREEN").but(model="fake-1-latest").using(400, 5),
]


def events_of(steps, protocol=Wire.RESPONSES, task=None, **budget):
    witness = Notebook()
    with FakeProvider(steps) as provider:
        talk(provider.model(protocol), task, witness, **budget)
    return json.loads(json.dumps(witness.events, ensure_ascii=False, allow_nan=False).encode())


def test_events_have_the_envelope_and_the_fields_of_their_type():
    events = events_of(STEPS, max_tokens=600)

    assert {event["type"] for event in events} == REQUIRED.keys()
    for index, event in enumerate(events):
        assert (event["index"], event["session_id"]) == (index, "review-1")
        assert event.keys() >= REQUIRED[event["type"]] | {"emitted_at_ms"}


@pytest.mark.parametrize("protocol", Wire)
def test_a_conversation_reads_in_order(protocol):
    entries = readable(events_of(STEPS, protocol))

    assert [(entry.kind, entry.name) for entry in entries] == [
        ("system", "system"),
        ("prompt", "opening"),
        ("notice", "retry"),
        ("thought", ""),
        ("tool", "read"),
        ("usage", "fake-1"),
        ("message", ""),
        ("usage", "fake-1"),
        ("prompt", "repair"),
        ("tool", "submit_verdict"),
        ("usage", "fake-1-latest"),
    ]
    assert entries[4] == Entry("tool", "Buy milk.", "read", {"path": "notes.txt"}, "completed")
    usages = [entry.usage for entry in entries if entry.kind == "usage"]
    assert usages == [Usage(300, 9), None, Usage(400, 5)]


def test_a_transcript_can_be_read_while_a_tool_runs():
    events = events_of(STEPS)
    running = [event["type"] for event in events].index("tool_call_update")

    assert [entry.status for entry in readable(events[:running]) if entry.input] == ["pending"]


def test_a_refused_answer_shows_its_objections_once():
    events = events_of([calls("submit_verdict", '{"verdict'), verdict("RED")])
    [refused] = [entry for entry in readable(events) if "not accepted" in entry.text]

    assert (refused.input, refused.status) == ('{"verdict', "failed")
    assert [event.get("kind") for event in events].count("repair") == 1


def test_a_failure_keeps_what_the_model_said():
    *_, message, _, failure = readable(events_of([refuses("No.")]))

    assert (message.kind, message.text) == ("message", "No.")
    assert failure.text == "PROVIDER_ERROR: fake-1 refused to answer (refusal). No."


def test_an_image_is_recorded_by_its_digest():
    _, opening, *_ = readable(events_of([verdict("GREEN")], task=Review(opening=(PICTURE,))))

    digest = hashlib.sha256(PICTURE.content).hexdigest()
    assert opening.text == f"[image/png, 11 bytes, sha256 {digest}]"


def test_neither_the_key_nor_unstorable_text_is_recorded():
    awkward = f"{KEY} \0 \ud800"
    steps = [calls("read", {"path": "notes.txt", awkward: awkward}), says(awkward)]
    recorded = json.dumps(events_of(steps, task=Review(files={"notes.txt": awkward})))

    assert recorded.count(r"[key] \ufffd \ufffd") == 5
    assert KEY not in recorded
