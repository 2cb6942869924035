"""A loopback server through which a test holds and releases real commands."""

import os
import socketserver
import sys
import threading
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import psutil

from tests.support.declarations import command
from tests.support.servers import eventually

# As text, because a confined command could not read the file.
_SCRIPT = Path(__file__).with_name("held_command.py").read_text()


class _Arrival(socketserver.StreamRequestHandler):
    def handle(self):
        holds = self.server
        if not (line := self.rfile.readline()):
            return  # Killed as it started.
        name, pid = line.decode().split()
        with holds.changed:
            holds.arrivals.append((name, int(pid)))
            holds.changed.wait_for(lambda: name in holds.codes or holds.closed)
            code = holds.codes.get(name, 70)
        with suppress(OSError):
            self.wfile.write(str(code).encode())


class Holds(socketserver.ThreadingTCPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Arrival)
        self.changed = threading.Condition()
        self.arrivals = []
        self.codes = {}
        self.closed = False
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def argv(self, name):
        return (
            os.path.realpath(sys.executable),
            "-I",
            "-S",
            "-c",
            _SCRIPT,
            str(self.server_address[1]),
            name,
        )

    def command(self, name, **keys):
        return command(*self.argv(name), **keys)

    def release(self, *names, code=0):
        """Also those that have yet to start."""
        with self.changed:
            self.codes |= dict.fromkeys(names, code)
            self.changed.notify_all()

    def hold_again(self, name):
        with self.changed:
            del self.codes[name]

    @property
    def started(self):
        return [name for name, _ in self.arrivals]

    def await_start(self, name, times=1):
        """Returns the id of the process."""

        def pids():
            by_name = defaultdict(list)
            for each, pid in self.arrivals:
                by_name[each].append(pid)
            return by_name[name][times - 1 :]

        return eventually(pids)[0]

    def close(self):
        with self.changed:
            self.closed = True
            self.changed.notify_all()
        self.shutdown()
        self.server_close()


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
