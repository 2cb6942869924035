import pytest

from runs.agents.conversation import Wire
from runs.states import ErrorCode
from tests.support.conversations import Notebook, talk
from tests.support.models import FAULTS, FakeProvider


@pytest.mark.parametrize("protocol", Wire)
@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_never_gives_a_verdict_that_it_should_not(name, protocol):
    fault, witness = FAULTS[name], Notebook()
    timeout_ms = 500 if fault.outcome is ErrorCode.TIMEOUT else 20_000
    with FakeProvider(fault.steps) as provider:
        outcome = talk(provider.model(protocol), witness=witness, timeout_ms=timeout_ms)

    assert provider.rejected == []
    assert witness.permits == fault.requests
    if fault.accepted:
        assert outcome == {"verdict": fault.outcome}
    else:
        assert outcome.code is fault.outcome
        assert f"{outcome.code}: {outcome.message}" in [e.get("content") for e in witness.events]
