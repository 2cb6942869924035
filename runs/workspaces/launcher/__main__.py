"""Serve one workspace until the worker closes the connection or dies, then delete it."""

import os
import sys
from contextlib import closing, suppress
from multiprocessing.connection import Connection

from runs.workspaces.launcher.checkout import Checkout
from runs.workspaces.launcher.messages import (
    Blobs,
    Change,
    Failed,
    Launch,
    Piece,
    Settle,
    Wanted,
    receive,
    send,
)
from runs.workspaces.launcher.outputs import collect
from runs.workspaces.launcher.processes import adopt_descendants
from runs.workspaces.launcher.supervision import Supervisor
from runs.workspaces.launcher.watching import Watcher
from runs.workspaces.removal import remove


def serve(worker: Connection, workspace: str, watcher: Watcher) -> None:
    child_ended = adopt_descendants()
    launched = False
    try:
        checkout = Checkout(workspace, watcher)
        while True:
            launched = False
            match receive(worker):
                case Change(removed, added):
                    checkout.change(removed, added)
                case Blobs(contents):
                    for digest, content in contents.items():
                        checkout.write(digest, content)
                case Piece(digest, offset, content):
                    checkout.write(digest, content, offset)
                case Settle():
                    checkout.settle()
                case Launch() as launch:
                    checkout.inspect()  # Nothing shields a workspace while it is idle.
                    if wanted := checkout.wanted():
                        send(worker, Wanted(wanted))
                        continue
                    launched = True
                    ended = Supervisor(launch, worker, child_ended).run()
                    if launch.output_bytes:
                        outputs = collect(f"{workspace}/output", launch.output_bytes)
                        ended = ended._replace(outputs=outputs)
                    changed = tuple(checkout.inspect())
                    send(worker, ended._replace(changed=changed, wanted=checkout.wanted()))
    except OSError as error:
        send(worker, Failed(str(error).replace(f"{workspace}/tree/", ""), launched))
        while True:  # The worker reads only once it has sent all that it meant to.
            receive(worker)


def main(descriptor: str, workspace: str, max_watches: str) -> None:
    os.umask(0o022)
    os.set_inheritable(int(descriptor), False)
    with closing(Watcher(int(max_watches))) as watcher, suppress(EOFError, OSError):
        serve(Connection(int(descriptor)), workspace, watcher)
    with suppress(OSError):
        remove(workspace)


if __name__ == "__main__":
    main(*sys.argv[1:])
