"""Sharing the reading of many files among the CPUs.

Threads would be slower than none: each call is so short that they would only trade Python's lock.
"""

import marshal
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NoReturn, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

LEAST_FILES = 500
"""For each process. Starting one costs about as much as looking at this many."""
_MOST_PROCESSES = 8
_MOST_BATCHES = 255  # Each has a one-byte ticket.


def share_out(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    files: int,
    meanwhile: Callable[[], object] = tuple,
) -> list[Result]:
    """`[work(item) for item in items]`, where all together are about `files` small files' worth.

    `work` must change nothing, and return what `marshal` can carry. Whatever a child fails to
    deliver is done again here, so errors are raised here too.
    """
    helpers = min(files // LEAST_FILES, len(items), _usable_cpus(), _MOST_PROCESSES) - 1
    if helpers < 1:
        return list(map(work, items))
    size = -(-len(items) // _MOST_BATCHES)
    batches = [items[start : start + size] for start in range(0, len(items), size)]
    tickets, dispenser = os.pipe()
    os.write(dispenser, bytes(range(len(batches))))
    os.close(dispenser)

    def take_turns() -> Iterator[tuple[int, list[Result]]]:
        while ticket := os.read(tickets, 1):
            yield ticket[0], list(map(work, batches[ticket[0]]))

    children: dict[int, int] = {}
    try:
        with suppress(OSError):  # There may be no room for another process.
            children.update(_fork(take_turns()) for _ in range(helpers))
        meanwhile()
        done = dict(take_turns())
        for pipe in children.values():
            with open(pipe, "rb", closefd=False) as stream, suppress(EOFError):
                done.update(marshal.loads(stream.read()))
    finally:
        os.close(tickets)
        for child, pipe in children.items():
            os.close(pipe)
            with suppress(ProcessLookupError, ChildProcessError):
                os.kill(child, 9)  # Importing `signal` for the name would take a millisecond.
                os.waitpid(child, 0)
    return [each for at, batch in enumerate(batches) for each in done.get(at) or map(work, batch)]


def _usable_cpus() -> int:
    threading = sys.modules.get("threading")
    # The child of a process with threads could inherit a lock that nobody will release.
    if not hasattr(os, "fork") or (threading and threading.active_count() > 1):
        return 1
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _fork(results: Iterator[object]) -> tuple[int, int]:
    """The child's id, and the pipe on which it answers."""
    reader, writer = os.pipe()
    try:
        if child := os.fork():
            return child, reader
        _help(results, reader, writer)
    except OSError:
        os.close(reader)
        raise
    finally:
        os.close(writer)


def _help(results: Iterator[object], reader: int, writer: int) -> NoReturn:
    try:
        os.close(reader)
        with open(writer, "wb") as stream:
            stream.write(marshal.dumps(list(results), 2))
    finally:
        os._exit(0)
