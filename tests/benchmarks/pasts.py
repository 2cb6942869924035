"""Giving a server a long past, with the functions of history.py."""

from pathlib import Path

from tests.benchmarks.timing import run
from tests.support.checkouts import Checkout
from tests.support.declarations import artf, command


def first_run(server, scratch, artifacts):
    """The id of a real Run, for history.py to copy."""
    checkout = Checkout(server.start(), scratch / "checkout")
    checks = {"check": command("true")}
    checkout.write({f"{n}/index.artf": artf(f"part{n}", checks) for n in range(artifacts)})
    return checkout.json("verify", "--all", "--wait")["run"]


def rewrite_history(server, *scripts):
    """What they print. It stops the server, whose worker would lose its lease meanwhile."""
    server.stop()
    source = "\n".join([Path(__file__).with_name("history.py").read_text(), *scripts])
    shell = [*server.program, "manage", "shell", "--no-imports", "-c", source]
    return run(shell, None, server.env)[1]
