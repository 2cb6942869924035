"""Retries, and the pause that conversations share."""

import asyncio

import pytest

from runs.agents.conversation import Usage
from runs.agents.throttle import LONGEST_PAUSE, Throttle
from runs.states import ErrorCode
from tests.support.conversations import Notebook, outcome_of, talk
from tests.support.models import FakeProvider, calls, drops, http_error, raw, throttled, verdict

GREEN = {"verdict": "GREEN"}


def test_every_turn_has_three_attempts():
    faults = [http_error(500), http_error(529)]
    steps = [*faults, calls("read", {"path": "notes.txt"}), *faults, verdict("GREEN")]
    with FakeProvider(steps) as provider:
        assert talk(provider.model()) == GREEN

    assert provider.requests[0].body == provider.requests[2].body


def test_only_what_may_have_been_billed_is_charged():
    failed = {"error": {"code": "server_error"}, "usage": {"input_tokens": 9}}
    read = calls("read", {"path": "notes.txt"}).using(300)
    steps = [throttled(), drops(), raw(failed), read, http_error(500), http_error(504)]
    witness = Notebook()
    with FakeProvider([*steps, verdict("GREEN").using(400)]) as provider:
        assert talk(provider.model(), witness=witness) == GREEN

    assert witness.charges == [None, Usage(9), Usage(300), None, Usage(400)]


def test_a_wait_is_shown_until_it_is_over():
    witness = Notebook()
    with FakeProvider([throttled(0.1), verdict("GREEN")]) as provider:
        talk(provider.model(), witness=witness)

    assert witness.notes == [
        "fake is limiting the rate of requests (HTTP 429): Rate limit reached. Waiting 0.1 s.",
        "",
    ]


def test_a_wait_that_would_pass_the_deadline_is_not_begun():
    witness = Notebook()
    with FakeProvider([throttled(86_400), verdict("GREEN")]) as provider:
        failure = talk(provider.model(), witness=witness)

    assert failure.code is ErrorCode.RATE_LIMIT
    assert failure.message.endswith("Waiting 86400 s would pass the timeout.")
    assert witness.notes == []


def test_one_429_holds_back_every_conversation_of_that_provider():
    class Watcher(Notebook):
        async def waiting(self, note):
            await super().waiting(note)
            waits.set()

    async def start_after_a_429():
        assert (await outcome_of(model, throttle=throttle)).code is ErrorCode.RATE_LIMIT
        patient = asyncio.create_task(outcome_of(model, None, witness, throttle, 120_000))
        await asyncio.wait_for(waits.wait(), 10)
        patient.cancel()
        return await outcome_of(model, throttle=throttle)

    throttle, witness, waits = Throttle(), Watcher(), asyncio.Event()
    with FakeProvider([throttled(60), verdict("GREEN")]) as provider:
        model = provider.model()
        assert asyncio.run(start_after_a_429()).code is ErrorCode.RATE_LIMIT
        assert len(provider.requests) == 1
        assert talk(model, throttle=Throttle()) == GREEN

    assert [note.partition(".")[0] for note in witness.notes] == [
        "fake is limiting the rate of requests",
        "",
    ]


def test_a_pause_is_never_shortened_and_never_endless():
    throttle = Throttle()
    throttle.pause(10**9)
    throttle.pause(1)

    assert throttle.seconds_left == pytest.approx(LONGEST_PAUSE, rel=0.1)


@pytest.mark.parametrize(("failures", "seconds"), [(1, 0.5), (2, 1), (3, 2), (9, 8)])
def test_backoff_doubles_up_to_eight_seconds(failures, seconds):
    assert 0.75 * seconds <= Throttle().backoff(failures) <= seconds
