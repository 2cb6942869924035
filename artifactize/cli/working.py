"""The options that `worker`, `serve` and `demo` have for a worker."""

import math
import os
from argparse import ArgumentTypeError
from contextlib import suppress
from functools import partial
from pathlib import Path

from artifactize import state
from artifactize.cli.arguments import Options, Parser, text, whole_number
from runs.errors import Refusal
from runs.worker.settings import WorkerSettings

_PRIVATE = "DATABASE_URL", "ARTIFACTIZE_SECRET_KEY", "ARTIFACTIZE_STORAGE_URL"


def add_worker_options(parser: Parser) -> None:
    group = parser.add_argument_group("worker options; the last four may be repeated")
    summary = "how many commands run at once (default: the CPUs)"
    group.add_argument("--slots", metavar="N", type=whole_number(1), help=summary)
    summary = (
        "the most disk for idle workspaces, caches and setups "
        "(default: 20, or a quarter of the disk if less)"
    )
    group.add_argument("--workspace-gib", metavar="N", type=_size, help=summary)
    add = partial(group.add_argument, action="append", default=[])
    add("--label", metavar="L", type=text, help="also take the Evals whose runs_on is L")
    add("--allow-read", metavar="PATH", type=_path, help="let every command read this too")
    add("--allow-write", metavar="PATH", type=_path, help="let every command change this too")
    add("--pass-env", metavar="VAR", type=_variable, help="give every setup this variable too")


def worker_settings(options: Options) -> WorkerSettings:
    folder = Path(state.state_folder(options.state_dir)).resolve()
    for path in (*options.allow_read, *options.allow_write):
        if folder.is_relative_to(path) or Path(path).is_relative_to(folder):
            raise Refusal(
                f"Allowing {path} would open the state folder, {folder}, to every command. "
                "Allow a path beside it.",
                code="usage",
            )
    return WorkerSettings(
        slots=options.slots or os.cpu_count() or 1,
        labels=sorted(set(options.label)),
        readable=options.allow_read,
        writable=options.allow_write,
        passed=options.pass_env,
        workspace_gib=options.workspace_gib,
    )


def _size(word: str) -> float:
    with suppress(ValueError):
        if 0 < (size := float(word)) < math.inf:
            return size
    raise ArgumentTypeError("give a number above 0, such as 20 or 0.5")


def _path(word: str) -> str:
    path = os.path.realpath(os.path.expanduser(text(word)))
    if not os.path.exists(path):
        raise ArgumentTypeError(f"there is nothing at {path}")
    return path


def _variable(word: str) -> str:
    if word in _PRIVATE:
        raise ArgumentTypeError(f"{word} would open the installation to whoever writes a setup")
    if text(word) not in os.environ:
        name = word.partition("=")[0]  # What follows may be a secret.
        raise ArgumentTypeError(
            f"give only the name of a variable that is set, as in `export {name}=…`"
        )
    return word
