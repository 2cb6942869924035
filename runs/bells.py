"""Waking other processes after a commit, so that they need not poll often.

A bell may be lost, so whoever listens also looks now and then.
PostgreSQL carries bells between hosts. With SQLite, each listener has a FIFO in the state folder.
"""

import errno
import logging
import os
import select
import threading
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from secrets import token_hex

from django.conf import settings
from django.db import Error, connection, transaction

logger = logging.getLogger(__name__)

INBOX = "inbox"
"""A Notice has been posted."""
ROSTER = "roster"
"""A worker has come or gone, or has given up the lead."""
TASKS = "tasks"
"""Huey's queue has a task."""
TOPICS = "topics"
"""Some Topic has risen."""

CHANNEL = "artifactize"
RECONNECT_SECONDS = 0.5


def orders_for(worker_id: str) -> str:
    return f"orders.{worker_id}"


def head_start_for(worker_id: str) -> str:
    """It is followed by a colon and a text, with which its hearer is called."""
    return f"ahead.{worker_id}"


def ring(*bells: str) -> None:
    """Once the transaction commits. A NOTIFY within it would make commits wait for each other."""
    send = _notify if connection.vendor == "postgresql" else _write_to_fifos
    if bells:
        transaction.on_commit(partial(send, bells))


@contextmanager
def listening(hearers: Mapping[str, Callable[..., object]]) -> Iterator[None]:
    """Call each bell's hearer when it rings, on another thread. Hearers must not block.

    All are called at the start and after a gap too, so nothing before either goes unnoticed.
    """
    source = _notifications if connection.vendor == "postgresql" else _fifo_words
    ended, end = os.pipe()

    def listen() -> None:
        quiet = False
        while True:
            try:
                for rung in source(ended, hearers.keys()):
                    quiet = False
                    for bell, *text in (each.split(":", 1) for each in dict.fromkeys(rung)):
                        if bell in hearers:
                            hearers[bell](*text)
            except Exception as error:
                if not quiet:
                    logger.warning("Changes are noticed late until this passes: %s", error)
                quiet = True
            if not _await_input(None, ended, RECONNECT_SECONDS):
                os.close(ended)
                return

    thread = threading.Thread(target=listen, name="bells", daemon=True)
    thread.start()
    try:
        yield
    finally:
        os.close(end)
        thread.join(RECONNECT_SECONDS)  # It may be trying to reach a database that is gone.


def _await_input(descriptor: int | None, ended: int, seconds: float | None = None) -> bool:
    """False once the listening has ended."""
    poller = select.poll()
    for each in (ended, descriptor):
        if each is not None:
            poller.register(each, select.POLLIN)
    return ended not in dict(poller.poll(seconds and seconds * 1000))


def _notify(bells: Collection[str]) -> None:
    import psycopg

    with suppress(psycopg.Error, Error):  # What it announces has been committed all the same.
        connection.ensure_connection()
        connection.connection.execute("SELECT pg_notify(%s, %s)", [CHANNEL, " ".join(bells)])


def _notifications(ended: int, every: Collection[str]) -> Iterator[Collection[str]]:
    import psycopg

    # Not one of the pool's: it is kept for good.
    with psycopg.connect(**connection.get_connection_params(), autocommit=True) as own:
        own.execute(f"LISTEN {CHANNEL}")
        yield every
        while _await_input(own.fileno(), ended):
            yield [bell for each in own.notifies(timeout=0) for bell in each.payload.split()]


def _folder() -> str:
    return os.path.join(settings.STATE_DIR, "bells")


def _write_to_fifos(bells: Collection[str]) -> None:
    words = f"{' '.join(bells)} ".encode()
    with suppress(OSError), os.scandir(_folder()) as fifos:
        for fifo in fifos:
            if not fifo.name.startswith("."):
                with suppress(OSError):  # It is full if its listener is paused.
                    _write_to(fifo.path, words)


def _write_to(path: str, words: bytes) -> None:
    try:
        writer = os.open(path, os.O_WRONLY | os.O_NONBLOCK)
    except OSError as error:
        if error.errno == errno.ENXIO:  # Its listener was killed.
            os.unlink(path)
        raise
    try:
        os.write(writer, words)
    finally:
        os.close(writer)


def _fifo_words(ended: int, every: Collection[str]) -> Iterator[Collection[str]]:
    os.makedirs(_folder(), exist_ok=True)
    name = token_hex(8)
    hidden, path = os.path.join(_folder(), f".{name}"), os.path.join(_folder(), name)
    os.mkfifo(hidden, 0o600)
    # For writing too, or it would read as ended whenever a ringer has let go.
    with open(hidden, "r+b", buffering=0) as fifo:
        os.rename(hidden, path)  # Until it is open, it would pass for a killed listener's.
        try:
            yield every
            while _await_input(fifo.fileno(), ended):
                yield fifo.read(65536).decode().split()
        finally:
            with suppress(FileNotFoundError):
                os.unlink(path)
