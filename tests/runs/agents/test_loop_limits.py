"""Budgets, the deadline, cancelling, and prompts that a server cuts."""

import asyncio

import pytest

from runs.agents.conversation import Failure, Usage, Wire
from runs.states import ErrorCode
from tests.support.conversations import Notebook, Review, outcome_of, talk
from tests.support.models import FakeProvider, calls, cut_off, refuses, stalls, together, verdict

GREEN = {"verdict": "GREEN"}
READ_NOTES = calls("read", {"path": "notes.txt"})
EXCEEDED = ErrorCode.PROVIDER_BUDGET_EXCEEDED
LONG = Review(opening=("Buy some milk. " * 2000,))
"""6,000 words in 30,000 bytes."""


@pytest.mark.parametrize("protocol", Wire)
def test_each_request_may_write_only_what_is_left(protocol):
    steps = [READ_NOTES.using(200, 100), verdict("GREEN").using(600, 100)]
    with FakeProvider(steps) as provider:
        assert talk(provider.model(protocol), max_tokens=1000) == GREEN

    assert [request.output_limit for request in provider.requests] == [1000, 700]


@pytest.mark.parametrize(("settings", "limit"), [({}, 16_384), ({"context_tokens": 1000}, 1024)])
def test_a_large_budget_does_not_ask_for_more_than_a_model_can_write(settings, limit):
    with FakeProvider([verdict("GREEN")]) as provider:
        talk(provider.model(Wire.CHAT, **settings), max_tokens=10**6)

    assert provider.requests[0].output_limit == limit


def test_an_answer_over_the_token_budget_is_paid_for_but_not_accepted():
    witness = Notebook()
    with FakeProvider([verdict("GREEN").using(990, 11)]) as provider:
        assert talk(provider.model(), witness=witness, max_tokens=1000).code is EXCEEDED

    assert witness.charges == [Usage(990, 11)]
    assert witness.events[-1]["type"] == "budget_exhausted"


def test_no_request_is_made_once_the_tokens_are_spent():
    with FakeProvider([READ_NOTES.using(990, 10)]) as provider:
        assert talk(provider.model(), max_tokens=1000).code is EXCEEDED

    assert len(provider.requests) == 1


@pytest.mark.parametrize("protocol", Wire)
def test_unreported_usage_is_estimated_for_the_budget_and_charged_as_unknown(protocol):
    witness = Notebook()
    with FakeProvider([READ_NOTES.but(usage=None)]) as provider:
        assert talk(provider.model(protocol), LONG, witness, max_tokens=20_000).code is EXCEEDED

    assert witness.charges == [None, None, None]


def test_the_answer_is_not_a_tool_call_against_the_budget():
    with FakeProvider([READ_NOTES, verdict("GREEN")]) as provider:
        assert talk(provider.model(), max_tool_calls=1) == GREEN


def test_calls_over_the_budget_are_not_run_and_broken_ones_count():
    task = Review()
    with FakeProvider([calls("read", "{"), together(READ_NOTES, READ_NOTES)]) as provider:
        assert talk(provider.model(), task, max_tool_calls=2).code is EXCEEDED

    assert task.calls == []


def test_a_model_that_never_answers_ends_without_a_budget():
    with FakeProvider([READ_NOTES]) as provider:
        assert talk(provider.model()).code is EXCEEDED

    assert len(provider.requests) == 100


@pytest.mark.parametrize("step", [refuses(), cut_off()])
def test_a_reply_that_is_an_error_is_paid_for(step):
    witness = Notebook()
    with FakeProvider([step.using(300, 7)]) as provider:
        talk(provider.model(), witness=witness)

    assert witness.charges == [Usage(300, 7)]


def test_white_space_until_the_limit_is_degenerate():
    with FakeProvider([cut_off(" \n" * 500)]) as provider:
        assert talk(provider.model()).code is ErrorCode.DEGENERATE_OUTPUT


def test_a_response_that_fills_its_limit_is_cut_off_whatever_it_claims():
    with FakeProvider([verdict("GREEN").using(300, 16_384)]) as provider:
        assert "cut off" in talk(provider.model(Wire.RESPONSES), max_tokens=10**6).message


@pytest.mark.parametrize(
    ("read", "context", "accepted"),
    [
        pytest.param(8000, None, True, id="all of it"),
        pytest.param(8000, 9000, True, id="all of it, within the context"),
        pytest.param(1, None, True, id="a placeholder"),
        pytest.param(None, 9000, True, id="unreported, and it should fit"),
        pytest.param(2048, None, False, id="far less than was sent"),
        pytest.param(1, 9000, False, id="next to nothing of a known context"),
        pytest.param(7000, 7000, False, id="exactly the context"),
        pytest.param(4500, 5000, False, id="what was left after making it fit"),
        pytest.param(None, 5000, False, id="unreported, and it should not fit"),
    ],
)
def test_a_verdict_counts_only_if_the_whole_prompt_was_read(read, context, accepted):
    with FakeProvider([verdict("GREEN").but(usage=read and Usage(read, 5))]) as provider:
        outcome = talk(provider.model(Wire.CHAT, context_tokens=context), LONG)

    assert outcome == GREEN if accepted else outcome.code is ErrorCode.PROVIDER_ERROR


def test_tool_results_are_part_of_the_prompt_that_must_be_read():
    task = Review(files={"notes.txt": LONG.opening[0]})
    with FakeProvider([READ_NOTES, verdict("GREEN").using(2048)]) as provider:
        assert "was cut" in talk(provider.model(), task).message


def test_padding_that_takes_few_tokens_is_not_mistaken_for_a_cut():
    task = Review(opening=(f"|{'-' * 200}|{' ' * 200}|\n" * 100,))
    with FakeProvider([verdict("GREEN").using(900)]) as provider:
        assert talk(provider.model(), task) == GREEN


def test_a_prompt_that_cannot_fit_is_not_sent():
    with FakeProvider([verdict("GREEN")]) as provider:
        assert "larger context" in talk(provider.model(context_tokens=2048), LONG).message

    assert provider.requests == []


def test_the_witness_can_forbid_a_call():
    class Miser(Notebook):
        async def permit_call(self):
            if self.charges:
                raise Failure(ErrorCode.BACKEND_STOPPED, "The money is spent.")

    with FakeProvider([READ_NOTES, verdict("GREEN")]) as provider:
        assert talk(provider.model(), witness=Miser()).message == "The money is spent."

    assert len(provider.requests) == 1


def test_the_deadline_covers_tools():
    class Slow(Review):
        async def call(self, tool, arguments):
            await asyncio.Event().wait()

    with FakeProvider([READ_NOTES]) as provider:
        assert talk(provider.model(), Slow(), timeout_ms=300).code is ErrorCode.TIMEOUT


def test_cancelling_drops_the_call_and_charges_it_as_unknown():
    async def cancel_in_flight():
        conversation = asyncio.create_task(outcome_of(provider.model(), witness=witness))
        await asyncio.to_thread(provider.wait_for_requests)
        conversation.cancel()
        await conversation

    witness = Notebook()
    with FakeProvider([stalls()]) as provider:
        with pytest.raises(asyncio.CancelledError):
            asyncio.run(cancel_in_flight())
        assert provider.requests[0].wait_for_hang_up()

    assert witness.charges == [None]
    assert witness.events[-1]["content"].startswith("CANCELLED")


def test_cancelling_while_a_reply_is_being_charged_loses_nothing():
    class Interrupted(Notebook):
        async def permit_call(self):
            self.conversation = asyncio.current_task()

        async def charge(self, usage):
            self.conversation.cancel()
            await asyncio.sleep(0.01)
            await super().charge(usage)

    witness = Interrupted()
    with (
        FakeProvider([verdict("GREEN").using(300, 7)]) as provider,
        pytest.raises(asyncio.CancelledError),
    ):
        talk(provider.model(), witness=witness)

    assert witness.charges == [Usage(300, 7)]
