"""A command that evaluates named expressions, and prints which of them raised an OSError."""

import json
import sys

from tests.runs.workspaces.support import command

_SCRIPT = """
import fcntl, json, os, resource, socket, sys
def connect(family, address, protocol=0):
    with socket.socket(family, socket.SOCK_STREAM, protocol) as client:
        client.connect(address)
refused = []
for name, expression in json.loads(sys.argv[1]).items():
    try:
        eval(expression)
    except OSError:
        refused.append(name)
print(json.dumps(refused))
"""


def refused(worker, attempts, **job):
    ending = worker.run(command(sys.executable, "-S", "-c", _SCRIPT, json.dumps(attempts)), **job)
    assert ending.exit_code == 0, ending
    return set(json.loads(ending.log))
