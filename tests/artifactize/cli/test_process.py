"""The CLI as a process: its imports, signals, pipes and terminal."""

import os
import pty
import signal
from contextlib import suppress

import pytest

from tests.support.declarations import artf, command, signoff
from tests.support.servers import PATIENCE

HEAVY = {"django", "pydantic", "httpx", "rich", "jsonschema"}


@pytest.mark.parametrize("words", ["verify --all", "status"])
def test_the_common_paths_import_no_heavy_library(spawn, checkout, monkeypatch, words):
    declaration = artf("docs", {"check": command("true")})
    checkout.write({"index.artf": declaration, "artifactize.toml": 'project = "light-imports"'})
    monkeypatch.delenv("ARTIFACTIZE_PROJECT")
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    out, imports = spawn(*words.split()).communicate(timeout=PATIENCE)
    packages = {line.split()[-1].partition(".")[0] for line in imports.splitlines()}
    assert ("1 Eval" in out, "argparse" in packages) == (True, True)
    assert not packages & HEAVY


def test_a_signoff_is_linked_at_once_and_ctrl_c_leaves_the_run_open(cli, spawn, checkout):
    cli("limits", "--signoff-idle-grace", 120)
    checkout.write({"index.artf": artf("docs", {"read": signoff()})})
    process = spawn("verify", "--all")
    _, heading, link, patience = (process.stdout.readline() for _ in range(4))
    [request] = cli("request", "list", "--json").json
    assert ("docs/read" in heading, link.strip()) == (True, request["url"])
    assert "waits 2 min" in patience

    process.send_signal(signal.SIGINT)
    assert process.wait(PATIENCE) == 130
    assert f"artifactize run cancel {request['run']}" in process.stderr.read()
    assert cli("run", "show", request["run"], "--json").json["ended_at"] is None


@pytest.mark.parametrize("words", ["limits", "--help"])
def test_a_closed_pipe_gives_no_traceback(spawn, monkeypatch, words):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    reader, writer = os.pipe()
    os.close(reader)
    process = spawn(words, stdout=writer)
    os.close(writer)
    assert (process.stderr.read(), process.wait(PATIENCE)) == ("", 141)


def test_a_terminal_shows_live_progress_and_no_markup(cli, spawn, checkout, monkeypatch, tmp_path):
    monkeypatch.setenv("TERM", "xterm-256color")
    monkeypatch.delenv("NO_COLOR", raising=False)
    cli("limits", "--signoff-idle-grace", 60)
    held = command("sh", "-c", f"until [ -e {tmp_path}/go ]; do sleep 0.02; done")
    checkout.write(
        {
            "a/index.artf": artf("code", {"test": held}),
            "b/index.artf": artf("docs", {"read": signoff(title="[/bold] [red]Read")}),
        }
    )
    screen, terminal = pty.openpty()
    process = spawn("verify", "--all", stdout=terminal)
    os.close(terminal)
    with open(screen, "rb", buffering=0) as stream:
        beginning = read_until(stream, "[/bold] [red]Read", "RUNNING", "0 of 2")
        (tmp_path / "go").touch()
        beginning += read_until(stream, "1 of 2", "more for a claim")
        cli("run", "cancel", cli("run", "list", "--json").json[0]["run"])
        ending = read_until(stream, "1 executed")
    first_redraw = beginning.partition("still counts")[2].partition("of 2")[0]
    assert "\x1b[1A" not in first_redraw, "The cursor went back up, over the sign-off's link."
    assert "\x1b[?25h" in ending, "The cursor was left hidden."
    assert "\x1b[1;35mERROR" in ending
    assert process.wait(PATIENCE) == 2


def read_until(stream, *texts):
    seen = b""
    with suppress(OSError):  # How a terminal says that its program has ended.
        while not all(text.encode() in seen for text in texts):
            seen += stream.read(4096)
    assert all(text.encode() in seen for text in texts), seen
    return seen.decode(errors="replace")
