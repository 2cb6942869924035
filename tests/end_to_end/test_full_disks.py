"""A real server whose workspaces, content and database each lie on a small disk."""

import os
import shlex
from contextlib import contextmanager, suppress
from pathlib import Path

from runs.trees.limits import MIB
from tests.support.checkouts import Checkout, by_eval
from tests.support.declarations import artf, command
from tests.support.servers import ARTIFACTIZE

DISKS = "workspaces", "content", "database"


def start_on_small_disks(server):
    """They are mounted for its processes alone, and go with them."""
    steps = [f"cd {shlex.quote(str(server.state))}"]
    for disk in DISKS:
        (server.state / disk).mkdir(parents=True, exist_ok=True)
        steps.append(f"mount -t tmpfs -o size=48m tmpfs {disk}")
    if "DATABASE_URL" not in server.env:
        steps.append("mv artifactize.sqlite3* database && ln -s database/artifactize.sqlite3")
    as_root = ["--map-root-user"] if os.getuid() else []
    script = " && ".join([*steps, 'cd - && exec "$@"'])
    server.program = ["unshare", "--mount", *as_root, "sh", "-c", script, "sh", *ARTIFACTIZE]
    server.start("--slots", "1")
    server.program = ARTIFACTIZE


@contextmanager
def full(server, disk, but=0):
    filler = Path(f"/proc/{server.process.pid}/root{server.state}", disk, "filler")
    with filler.open("wb", buffering=0) as file:
        with suppress(OSError):
            while True:
                file.write(bytes(MIB))
        file.truncate(file.tell() - but)
    yield
    filler.unlink()


def test_a_full_disk_gives_an_error_and_no_verdict_until_there_is_room(own_server, tmp_path):
    start_on_small_disks(own_server)
    checkout = Checkout(own_server, tmp_path / "checkout")
    fill = "head -c 30000000 /dev/zero > $TMPDIR/big"
    evals = {
        "quiet": command("sh", "-c", f"{fill} 2>&-"),
        "tidy": command("sh", "-c", f"{fill}; code=$?; rm $TMPDIR/big; exit $code"),
        "at-once": command("sh", "-c", "fallocate -l 30000000 $TMPDIR/big"),
        "careless": command("sh", "-c", f"{fill}; echo bad > $TMPDIR/a; test ! -s $TMPDIR/a"),
    }
    checkout.write({"app/index.artf": artf("app", evals)})

    def verify(selector, exits):
        return by_eval(checkout.json("verify", selector, "--wait", exits=exits))

    with full(own_server, "workspaces", but=20 * MIB):
        assert {each["error_code"] for each in verify("app", exits=2).values()} == {"DISK_FULL"}
    assert checkout.json("cache", "list") == []
    assert [each["status"] for each in verify("app", exits=1).values()].count("GREEN") == 3

    keeps = command("sh", "-c", "head -c 2000000 /dev/urandom > $ARTIFACTIZE_OUTPUT_DIR/kept")
    checkout.write({"data/index.artf": artf("data", {"keeps": keeps}), "data/big": bytes(2 * MIB)})
    with full(own_server, "content"):
        assert checkout.json("verify", "data", exits=2)["code"] == "disk_full"
    with full(own_server, "workspaces"):
        assert "No space left" in verify("data", exits=2)["data/keeps"]["reason"]
    with full(own_server, "content"):
        assert verify("data", exits=2)["data/keeps"]["error_code"] == "DISK_FULL"
    verify("data", exits=0)

    if "DATABASE_URL" not in own_server.env:
        # More than SQLite's log may have to spare.
        notes = {f"guide/{number}": os.urandom(MIB) for number in range(12)}
        checkout.write({"guide/index.artf": artf("guide", {"a": command("true")}), **notes})
        with full(own_server, "database"):
            refusal = checkout.json("verify", "guide", exits=2)
        assert refusal["detail"].startswith("The database's disk is full.")
        verify("guide", exits=0)
