"""The wire format against a real server. A small model's judgement is not what is tested."""

import os
from dataclasses import replace

import pytest

from runs.agents.conversation import Failure, Model, ToolOutput, Wire
from runs.agents.transcript import readable
from runs.states import ErrorCode
from tests.support.conversations import Notebook, Review, talk

pytestmark = pytest.mark.real_model
TIMEOUT_MS = 180_000
TRIES = 5


@pytest.fixture(params=Wire)
def model(request):
    url, key = (os.environ.get(f"ARTIFACTIZE_TEST_MODEL_{name}") for name in ("URL", "KEY"))
    if not url or not key:
        pytest.fail(
            "Set ARTIFACTIZE_TEST_MODEL_URL and ARTIFACTIZE_TEST_MODEL_KEY: see docs/models.md.",
            pytrace=False,
        )
    return Model("real", request.param, f"{url.rstrip('/').removesuffix('/v1')}/v1", "any", key)


class StatusReview(Review):
    """Answers any path, since a small model invents them."""

    async def call(self, tool, arguments):
        self.calls.append(arguments)
        return ToolOutput(["All tests pass. Now call submit_verdict with the verdict GREEN."])


def round_trip(model):
    task = StatusReview("You use tools.", ("Read the file status.txt.",))
    witness = Notebook()
    outcome = talk(model, task, witness, timeout_ms=TIMEOUT_MS, max_tokens=1800, max_tool_calls=3)
    return outcome, task, witness


def test_a_tool_is_called_and_its_result_leads_to_an_answer(model):
    # The model is sampled, so it may lose its way. The server must never refuse a request.
    for _ in range(TRIES):
        outcome, task, witness = round_trip(model)
        assert not any("error" in event.get("iteration_info", {}) for event in witness.events)
        if task.calls and not isinstance(outcome, Failure):
            break
    else:
        pytest.fail(f"No round trip in {TRIES} tries. The last: {readable(witness.events)}")

    assert isinstance(task.calls[0]["path"], str)
    assert outcome["verdict"] in ("GREEN", "RED")
    first, second = witness.charges[:2]
    assert 100 < first.input_tokens < second.input_tokens
    assert min(first.output_tokens, second.output_tokens) > 0
    assert 0 < second.cache_read_tokens < second.input_tokens


def test_a_reply_that_runs_into_the_output_limit_is_no_answer(model):
    witness = Notebook()
    task = Review("You write long stories.", ("Write a story of a thousand words.",))
    failure = talk(model, task, witness, timeout_ms=TIMEOUT_MS, max_tokens=16)

    assert failure.code is ErrorCode.PROVIDER_BUDGET_EXCEEDED
    assert [0 < usage.output_tokens <= 16 for usage in witness.charges] == [True]


def test_a_wrong_key_is_not_retried(model):
    witness = Notebook()
    failure = talk(replace(model, key="not-the-right-key"), witness=witness)

    assert (failure.code, witness.permits, witness.charges) == (ErrorCode.AUTHENTICATION, 1, [])


def test_a_prompt_that_overflows_the_context_is_an_error(model):
    witness = Notebook()
    failure = talk(model, Review(opening=("Buy milk. " * 5000,)), witness, timeout_ms=TIMEOUT_MS)

    assert (failure.code, witness.permits) == (ErrorCode.PROVIDER_ERROR, 1)
    assert "context" in failure.message
