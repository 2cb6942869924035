"""Time one-call conversations against a fake that answers at once, in a process of its own."""

import asyncio
import multiprocessing
import statistics
import time

from runs.agents.conversation import Wire
from runs.agents.wire.transport import Clients
from tests.support.conversations import outcome_of
from tests.support.models import FakeProvider, verdict

CONVERSATIONS, AT_ONCE, ROUNDS = 1000, 32, 3


def serve(pipe):
    with FakeProvider([verdict("GREEN")]) as provider:
        pipe.send([provider.model(protocol) for protocol in Wire])
        pipe.poll(300)


async def converse_many(model):
    async def drain():
        for _ in queue:
            assert await outcome_of(model, clients=clients) == {"verdict": "GREEN"}

    queue, clients = iter(range(CONVERSATIONS)), Clients()
    started, used = time.perf_counter(), time.process_time()
    await asyncio.gather(*(drain() for _ in range(AT_ONCE)))
    await clients.aclose()
    return time.perf_counter() - started, time.process_time() - used


def main():
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.Process(target=serve, args=[theirs], daemon=True).start()
    for model in ours.recv():
        rounds = [asyncio.run(converse_many(model)) for _ in range(ROUNDS)]
        elapsed, used = map(statistics.median, zip(*rounds, strict=True))
        print(f"{model.protocol:17} {elapsed:.2f} s, of which {used:.2f} s is the client's CPU")


if __name__ == "__main__":
    main()
