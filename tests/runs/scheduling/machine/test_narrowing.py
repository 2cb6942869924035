from itertools import count
from random import Random

from runs.scheduling.machine import events
from runs.scheduling.machine.decisions import ExecutionUpdate, RequestUpdate
from runs.scheduling.machine.events import Obligation, Outcome, Result
from runs.scheduling.machine.narrowing import narrowed
from runs.scheduling.machine.scheduler import Scheduler
from runs.states import ExecutionState, Verdict


def play(obligations, gates, failing):
    """The order of the starts, each Request's last status, and the Run's."""
    scheduler = Scheduler(map(str, count()).__next__, lambda *_: True)
    batch = [events.WorkerJoined("w", 1), events.RunOpened("r", "p", "", 0, obligations, gates)]
    starts, shown = [], {}
    while batch:
        decisions, batch = scheduler.apply([*batch, events.Tick(0)]), []
        for each in decisions:
            if not isinstance(each, ExecutionUpdate):
                shown[each.request if isinstance(each, RequestUpdate) else each.run] = each.status
            elif each.state is ExecutionState.RUNNING:
                starts.append(each.request)
                result = Result(Verdict.RED if each.request in failing else Verdict.GREEN)
                batch.append(events.AttemptEnded(each.execution, each.attempt, result))
    return starts, shown


def test_a_narrowed_run_goes_as_the_whole_would():
    left_out = 0
    for seed in range(200):
        random = Random(seed)
        outcomes = [*random.choices([Outcome.GREEN, Outcome.RED, None], [12, 1, 4], k=14), None]
        whole = [
            Obligation(f"e{n}", f"r{n}", each, work=f"w{n}") for n, each in enumerate(outcomes)
        ]
        gates = [random.sample(range(n), min(n, random.randrange(3))) for n in range(len(whole))]
        failing = {each.request for each in random.sample(whole, 2)}

        kept, among = narrowed(gates, [n for n, o in enumerate(outcomes) if o is not Outcome.GREEN])

        assert play([whole[n] for n in kept], among, failing) == play(whole, gates, failing), seed
        left_out += len(whole) - len(kept)
    assert left_out > 1000
