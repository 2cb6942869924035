"""The entry point. Only the command that was asked for is imported, and only its parser built."""

import argparse
import atexit
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from artifactize.cli import exits
from artifactize.cli.arguments import Parser, ShowVersion, add_global_options
from artifactize.cli.output import print_json, warn
from runs.errors import Refusal

COMMANDS = {
    "From anywhere": {
        "verify": "Run the Evals that have no verdict yet, and exit with the Run's status.",
        "status": "Say what verify would reuse, execute, wait for or block, and why.",
        "gate": "Say whether a Run's Snapshot is satisfied now.",
        "run": "List, show, cancel or repeat Runs, and retry or waive their Evals.",
        "request": "List, show, claim or submit Requests and sign-offs.",
        "lane": "List or close Lanes.",
        "cache": "List, show or revoke Receipts.",
        "evidence": "List or fetch the files that a command left.",
        "converge": "Have models raise Findings on any items, and adversaries vote on them.",
        "iterate": "Run a matrix of scenarios by variants and rank it, or diff two of them.",
        "calibrate": "Rank models and prompts by how often they agree with past sign-offs.",
        "audit": "Check one transcript against the oracle's rules, with no server.",
        "limits": "Show or change the Project's limits.",
        "secret": "Set, list or delete the Project's secrets.",
        "github": "Turn GitHub commit statuses on or off, or show them.",
        "init": "Propose a project's first declarations and write them, with no server.",
        "config": "Check the declarations, or print their graph or a schema, with no server.",
        "mcp": "Offer status, verify and results to a coding agent, over MCP.",
        "login": "Save a server's address and a token for later commands.",
    },
    "On the server's machine": {
        "demo": "Serve a sample Project.",
        "serve": "Start the portal and a worker.",
        "worker": "Start a further worker.",
        "login-link": "Print a one-time login link.",
        "token": "Create an API token.",
        "provider": "Register, list or remove model providers.",
        "doctor": "Check the database, workers, confinement, providers and disk.",
        "backup": "Write the whole installation to one file, also while it runs.",
        "restore": "Open a backup in an empty installation, on either database.",
        "prune": "Drop the Runs, logs and content that are past the retention period.",
        "manage": "Run one of Django's management commands.",
    },
}
_SUMMARIES = {name: summary for group in COMMANDS.values() for name, summary in group.items()}


def main(argv: Sequence[str] | None = None) -> int:
    try:
        return _run(sys.argv[1:] if argv is None else argv)
    except KeyboardInterrupt:
        return exits.INTERRUPTED
    except BrokenPipeError:
        # Python flushes once more as it exits, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return exits.PIPE_CLOSED
    except Exception:
        # Left to itself Python would exit 1, which reads as RED.
        sys.excepthook(*sys.exc_info())
        return exits.ERROR


def _run(argv: Sequence[str]) -> int:
    try:
        options = _parse(argv)
        return int(options.handler(options))
    except Refusal as refusal:
        warn(refusal.detail)
        if "--json" in argv:  # Not from the options: parsing them may be what failed.
            print_json(refusal.report())
        return exits.ERROR
    finally:
        sys.stdout.flush()  # Where a closed pipe can still be handled.


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    root = Parser(
        prog="artifactize",
        usage="artifactize [--repo DIR] [--state-dir DIR] [--project NAME] [--json] COMMAND ...",
        description=_overview(),
        epilog="Every command has --help.",
    )
    add_global_options(root)
    root.add_argument("--version", action=ShowVersion, nargs=0, help="show the version and exit")
    root.add_argument("words", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    defaults = argparse.Namespace(repo=None, state_dir=None, project=None, json=False)
    options = root.parse_args(argv, defaults)
    if not options.words:
        raise Refusal(root.format_help().rstrip(), code="usage")
    name, *words = options.words
    if name not in _SUMMARIES:
        from runs.artifacts.problems import quote, suggest

        root.error(f"There is no command {quote(name)}.{suggest(name, _SUMMARIES)}")
    if name in COMMANDS["From anywhere"]:
        _spare_the_collector()
    command = import_module(f"artifactize.cli.commands.{name.replace('-', '_')}")
    parser = Parser(prog=f"artifactize {name}", description=_SUMMARIES[name])
    add_global_options(parser)
    command.declare(parser)
    return parser.read(words, options)


def _spare_the_collector() -> None:
    """A short command makes little garbage, and looking for it takes a tenth of its time."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def _overview() -> str:
    return "\n\n".join(
        "\n".join([f"{place}:", *(f"  {name:<12}{summary}" for name, summary in group.items())])
        for place, group in COMMANDS.items()
    )
