"""What is particular to each protocol, and bodies that follow none."""

import copy
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runs.agents.conversation import Failure, Usage, Wire
from runs.states import ErrorCode
from tests.support.conversations import Notebook, talk
from tests.support.model_replies import body_for
from tests.support.models import (
    FakeProvider,
    calls,
    cut_off,
    http_error,
    raw,
    says,
    together,
    verdict,
)

GREEN, RED = {"verdict": "GREEN"}, {"verdict": "RED"}
EPHEMERAL = {"type": "ephemeral"}


def first_request(protocol, max_tokens=None, **settings):
    with FakeProvider([verdict("GREEN")]) as provider:
        talk(provider.model(protocol, **settings), max_tokens=max_tokens)
    return provider.requests[0].body


@pytest.mark.parametrize(
    ("protocol", "fields"),
    [
        (Wire.RESPONSES, {"instructions", "input", "store", "prompt_cache_key"}),
        (Wire.CHAT, {"messages"}),
        (Wire.ANTHROPIC, {"system", "messages", "max_tokens", "cache_control"}),
    ],
)
def test_no_schema_temperature_or_tool_choice_is_sent(protocol, fields):
    assert first_request(protocol).keys() == {"model", "tools", *fields}


@pytest.mark.parametrize(
    ("protocol", "fields"),
    [
        (Wire.RESPONSES, {"reasoning": {"effort": "low"}, "store": False}),
        (Wire.CHAT, {"reasoning_effort": "low"}),
        (Wire.ANTHROPIC, {"thinking": {"type": "adaptive"}, "output_config": {"effort": "low"}}),
    ],
)
def test_reasoning_is_asked_for_in_the_words_of_the_protocol(protocol, fields):
    assert first_request(protocol, reasoning="low").items() >= fields.items()


def test_anthropic_caches_the_shared_prefix_and_the_conversation():
    body = first_request(Wire.ANTHROPIC)

    assert body["cache_control"] == body["system"][-1]["cache_control"] == EPHEMERAL


def test_a_chat_server_gets_its_own_name_for_the_output_limit():
    assert first_request(Wire.CHAT, 900, max_tokens_field="max_tokens")["max_tokens"] == 900


def test_anthropic_continues_a_paused_turn():
    steps = [says(json.dumps(GREEN)).but(stop="pause_turn"), verdict("RED")]
    with FakeProvider(steps) as provider:
        assert talk(provider.model(Wire.ANTHROPIC)) == RED

    assert provider.requests[1].history[-1]["role"] == "assistant"


@pytest.mark.parametrize(
    ("protocol", "step"),
    [
        (Wire.RESPONSES, verdict("GREEN").but(stop="content_filter")),
        (Wire.RESPONSES, verdict("GREEN").but(stop="steered")),
        (Wire.CHAT, verdict("GREEN").but(stop="content_filter")),
        (Wire.CHAT, verdict("GREEN").but(stop=None)),
        (Wire.CHAT, says(json.dumps(GREEN)).but(stop="tool_calls")),
        (Wire.ANTHROPIC, verdict("GREEN").but(stop="schema_enforcement_failed")),
        (Wire.ANTHROPIC, verdict("GREEN").but(stop="model_context_window_exceeded")),
        (Wire.ANTHROPIC, says(json.dumps(GREEN)).but(stop="tool_use")),
    ],
)
def test_the_stop_reason_comes_before_the_answer(protocol, step):
    with FakeProvider([step]) as provider:
        assert talk(provider.model(protocol)).code is ErrorCode.PROVIDER_ERROR


def test_responses_commentary_is_replayed_but_is_not_the_answer():
    content = [{"type": "output_text", "text": json.dumps(GREEN)}]
    item = {"type": "message", "role": "assistant", "phase": "commentary", "content": content}
    with FakeProvider([raw({"status": "completed", "output": [item]}), verdict("RED")]) as provider:
        assert talk(provider.model(Wire.RESPONSES)) == RED

    assert item in provider.requests[1].history


def test_an_unfinished_item_spoils_a_completed_response():
    call = {"call_id": "1", "name": "submit_verdict", "arguments": json.dumps(GREEN)}
    item = {"type": "function_call", "status": "incomplete", **call}
    with FakeProvider([raw({"status": "completed", "output": [item]})]) as provider:
        assert "cut off" in talk(provider.model(Wire.RESPONSES)).message


def completion(*tool_calls, **fields):
    choice = {"finish_reason": "stop", "message": {"tool_calls": list(tool_calls)}}
    return raw({"choices": [choice], **fields})


def test_the_habits_of_compatible_chat_servers_are_borne():
    function = {"name": "read", "arguments": {"path": "notes.txt"}}
    usage = {"prompt_tokens": 300, "completion_tokens": 10, "total_tokens": 350}
    step = completion({"id": "", "function": function, "extra_content": "signed"}, usage=usage)
    witness = Notebook()
    with FakeProvider([step, verdict("GREEN")]) as provider:
        assert talk(provider.model(Wire.CHAT), witness=witness) == GREEN

    assert provider.requests[1].tool_results == ["Buy milk."]
    assert provider.requests[1].history[2]["tool_calls"][0]["extra_content"] == "signed"
    assert witness.charges[0] == Usage(300, 50)


def test_two_calls_with_one_id_cannot_be_answered():
    call = {"id": "1", "function": {"name": "read", "arguments": "{}"}}
    with FakeProvider([completion(call, call)]) as provider:
        assert "the same id" in talk(provider.model(Wire.CHAT)).message


def places_in(value):
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places_in(value[key])


REMOVED = object()
junk = st.sampled_from([REMOVED, None, True, -1, 1.5, 10**30, "", "x\0\ud800", [], [[]], {}, [{}]])
originals = st.sampled_from(
    [
        together(says("Here."), verdict("GREEN")).but(thought="Hm."),
        says(json.dumps(GREEN)),
        calls("read", {"path": "notes.txt"}),
        cut_off(verdict("RED")),
    ]
)


@pytest.fixture(scope="module")
def provider():
    with FakeProvider() as shared:
        yield shared


@pytest.mark.parametrize("protocol", Wire)
@settings(derandomize=True, deadline=None, max_examples=80, database=None)
@given(originals, st.lists(st.tuples(st.integers(0, 99), junk), min_size=1, max_size=2))
def test_a_mangled_reply_gives_the_answer_that_was_sent_or_none(provider, protocol, step, changes):
    def respond(request):
        if witness.permits > 1:
            return http_error(400)
        body = copy.deepcopy(body_for(step, request))
        for position, value in changes:
            places = list(places_in(body))
            parent, key = places[position % len(places)]
            if value is REMOVED:
                del parent[key]
            else:
                parent[key] = copy.deepcopy(value)
        return raw(body)

    provider.respond, witness = respond, Notebook()
    outcome = talk(provider.model(protocol), witness=witness)

    assert len(witness.charges) == 1
    if isinstance(outcome, Failure):
        assert outcome.code is not ErrorCode.AGENT_ERROR, outcome.message
    else:
        assert outcome == GREEN
        assert "GREEN" in repr(step)
