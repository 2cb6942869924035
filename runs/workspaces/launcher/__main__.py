"""Serve one workspace until the worker closes the connection or dies, then delete it."""

import gc
import os
import select
import sys
from contextlib import closing, suppress
from multiprocessing.connection import Connection

from runs import memory
from runs.workspaces.confinement import kernel
from runs.workspaces.confinement.grants import Rules
from runs.workspaces.launcher.launching import Launcher
from runs.workspaces.launcher.messages import (
    Blobs,
    Change,
    Discard,
    Failed,
    Launch,
    Open,
    Piece,
    Settle,
    receive,
    send,
)
from runs.workspaces.launcher.shelves import shelves_of
from runs.workspaces.launcher.watching import Watcher
from runs.workspaces.removal import remove


def serve(worker: Connection, workspace: str, watcher: Watcher, rules: Rules | None) -> None:
    launcher = None
    orders = select.poll()
    orders.register(worker, select.POLLIN)
    try:
        if rules:  # Here already, since the launcher makes some calls for its commands.
            kernel.drop_capabilities()
        with closing(launcher := Launcher(worker, workspace, watcher, rules)):
            while True:
                launcher.launched = False
                if not orders.poll(memory.QUIET_SECONDS * 1000):
                    memory.release()
                match receive(worker):
                    case Change(removed, added):
                        launcher.change(removed, added)
                    case Blobs(contents):
                        for digest, content in contents.items():
                            launcher.checkout.write(digest, content)
                    case Piece(digest, offset, content):
                        launcher.checkout.write(digest, content, offset)
                    case Settle():
                        launcher.checkout.settle()
                    case Launch() as launch:
                        send(worker, launcher.answer(launch))
                    case Discard(shelf):
                        launcher.discard(shelf)
    except OSError as error:
        launched = launcher is not None and launcher.launched
        send(worker, Failed(str(error).replace(f"{workspace}/tree/", ""), launched))
        while True:  # The worker reads only once it has sent all that it meant to.
            receive(worker)


def main(descriptor: str, workspace: str) -> None:
    os.umask(0o022)
    gc.set_threshold(50_000)  # It keeps several objects for each file, and makes few cycles.
    os.set_inheritable(int(descriptor), False)
    if sys.platform == "linux":
        kernel.adopt_orphans()
    worker = Connection(int(descriptor))
    with suppress(EOFError, OSError):
        opening = receive(worker)
        assert isinstance(opening, Open)
        rules = Rules(*opening.rules) if opening.rules else None
        is_enclosed = rules is not None and not rules.writable
        with closing(Watcher(*opening.watches, is_enclosed=is_enclosed)) as watcher:
            serve(worker, workspace, watcher, rules)
    for folder in (workspace, shelves_of(workspace)):
        with suppress(OSError):
            remove(folder)


if __name__ == "__main__":
    main(*sys.argv[1:])
