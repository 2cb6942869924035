"""Tools, answers and repairs."""

import base64

import pytest

from runs.agents.conversation import Failure, Objections, Usage, Wire
from runs.states import ErrorCode
from tests.support.conversations import PICTURE, Notebook, Review, talk
from tests.support.models import FakeProvider, calls, says, together, verdict

pytestmark = pytest.mark.parametrize("protocol", Wire)
GREEN, RED = {"verdict": "GREEN"}, {"verdict": "RED"}
READ_NOTES = calls("read", {"path": "notes.txt"})


def test_a_tool_result_reaches_the_model(protocol):
    with FakeProvider([READ_NOTES, verdict("RED", reason="Milk.")]) as provider:
        assert talk(provider.model(protocol)) == RED | {"reason": "Milk."}

    first, second = provider.requests
    assert first.text == "You review files.\nReview notes.txt."
    assert first.tool_names == ["read", "submit_verdict"]
    assert (second.turn, second.tool_results) == (2, ["Buy milk."])


def test_each_request_only_adds_to_the_one_before(protocol):
    steps = [READ_NOTES.but(thought="First read."), says("Hm."), READ_NOTES, verdict("GREEN")]
    with FakeProvider(steps) as provider:
        assert talk(provider.model(protocol, reasoning="high")) == GREEN

    *earlier, last = provider.requests
    without_history = {"input": None, "messages": None}
    for request in earlier:
        assert last.history[: len(request.history)] == request.history
        assert last.body | without_history == request.body | without_history
    assert "First read." in str(last.history)


def test_images_reach_the_model_from_the_opening_and_from_tools(protocol):
    steps = [together(calls("read", {"path": "logo.png"}), READ_NOTES), verdict("GREEN")]
    with FakeProvider(steps) as provider:
        assert talk(provider.model(protocol), Review(opening=("Look.", PICTURE))) == GREEN

    picture = base64.b64encode(PICTURE.content).decode()
    assert [request.images for request in provider.requests] == [[picture], [picture, picture]]


@pytest.mark.parametrize("content", ["", " \n", "caf\udce9\0"])
def test_an_awkward_tool_result_does_not_spoil_the_request(protocol, content):
    with FakeProvider([READ_NOTES, verdict("GREEN")]) as provider:
        assert talk(provider.model(protocol), Review(files={"notes.txt": content})) == GREEN

    assert "\udce9" not in provider.requests[1].text


@pytest.mark.parametrize(
    ("step", "complaint"),
    [
        (calls("read", '{"path": "notes'), "not one valid JSON object"),
        (calls("read", '["notes.txt"]'), "not one valid JSON object"),
        (calls("write", {"path": "notes.txt"}), "The tools are: read, submit_verdict."),
    ],
)
def test_a_call_that_cannot_be_made_gets_an_error_result(protocol, step, complaint):
    task = Review()
    with FakeProvider([step, verdict("RED")]) as provider:
        assert talk(provider.model(protocol), task) == RED

    assert task.calls == []
    assert complaint in provider.requests[1].tool_results[0]


def test_an_answer_beside_a_tool_call_does_not_count(protocol):
    with FakeProvider([together(READ_NOTES, verdict("GREEN")), verdict("RED")]) as provider:
        assert talk(provider.model(protocol)) == RED

    notes, refusal = provider.requests[1].tool_results
    assert notes == "Buy milk."
    assert "does not count" in refusal


def test_a_message_beside_a_tool_call_is_not_final(protocol):
    steps = [together(says('{"verdict": "GREEN"}'), READ_NOTES), verdict("RED")]
    with FakeProvider(steps) as provider:
        assert talk(provider.model(protocol)) == RED


def test_a_model_that_always_answers_early_gives_no_answer(protocol):
    with FakeProvider([together(verdict("GREEN"), READ_NOTES)]) as provider:
        assert talk(provider.model(protocol)).code is ErrorCode.INVALID_RESULT

    assert len(provider.requests) == 2


def test_a_message_must_agree_with_the_call_beside_it(protocol):
    with FakeProvider([together(says('{"verdict": "RED"}'), verdict("GREEN"))]) as provider:
        assert "answers that differ" in talk(provider.model(protocol)).message


def test_the_same_answer_twice_is_one_answer(protocol):
    with FakeProvider([together(says("Done."), verdict("RED"), verdict("RED"))]) as provider:
        assert talk(provider.model(protocol)) == RED


def test_a_reply_of_nothing_but_thought_can_be_repaired(protocol):
    with FakeProvider([says("").but(thought="Hm."), verdict("RED")]) as provider:
        assert talk(provider.model(protocol)) == RED


def test_the_one_repair_lists_five_objections(protocol):
    class Fussy(Review):
        def accept(self, answer):
            raise Objections([f"Objection {n}." for n in range(1, 8)])

    with FakeProvider([verdict("GREEN")]) as provider:
        assert talk(provider.model(protocol), Fussy()).code is ErrorCode.INVALID_RESULT

    _, repair = provider.requests
    assert "Objection 5." in repair.text
    assert "Objection 6." not in repair.text


@pytest.mark.parametrize(
    ("error", "code"),
    [
        (Failure(ErrorCode.INVALID_RESULT, "Nothing was read."), ErrorCode.INVALID_RESULT),
        (KeyError("verdict"), ErrorCode.AGENT_ERROR),
        (TimeoutError("not the conversation's"), ErrorCode.AGENT_ERROR),
    ],
)
def test_whatever_else_a_task_raises_is_a_failure_without_repair(protocol, error, code):
    class Broken(Review):
        def accept(self, answer):
            raise error

    with FakeProvider([verdict("GREEN")]) as provider:
        assert talk(provider.model(protocol), Broken()).code is code

    assert len(provider.requests) == 1


def test_an_answer_that_cannot_be_recorded_is_not_given(protocol):
    class Full(Notebook):
        async def record(self, event):
            if self.charges:
                raise OSError("No space left on device")

    with FakeProvider([verdict("GREEN")]) as provider:
        assert talk(provider.model(protocol), witness=Full()).code is ErrorCode.AGENT_ERROR


def test_usage_means_the_same_in_every_protocol(protocol):
    usage, witness = Usage(1000, 50, 600, 300, 30), Notebook()
    with FakeProvider([verdict("GREEN").but(usage=usage)]) as provider:
        talk(provider.model(protocol), witness=witness)

    assert witness.charges == [usage]
