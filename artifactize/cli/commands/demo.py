import os
import shlex
import shutil
import sys

from platformdirs import user_data_dir

from artifactize.cli.arguments import Parser
from artifactize.cli.credentials import saved_login
from artifactize.cli.serving import (
    add_serving_options,
    offer,
    offer_login,
    offer_tunnel,
    serve_and_greet,
)
from artifactize.server.serve import Serving


def declare(parser: Parser) -> None:
    add_serving_options(parser)
    parser.handle_with(lambda options: serve_and_greet(options, _greet, _prepare))


def _prepare() -> None:
    """Before the worker, which would take an unfinished review to the last start's port."""
    from artifactize.demo.provider import start_provider

    start_provider()


def _greet(serving: Serving, state_folder: str) -> None:
    from artifactize.demo.start import start_demo

    sample = start_demo(serving, state_folder)
    offer_tunnel(serving)
    offer_login(serving)
    # The other terminal may not have this one's variables, so they do not count as defaults.
    is_default = state_folder == user_data_dir("artifactize", appauthor=False)
    state = [] if is_default and not saved_login() else ["--state-dir", state_folder]
    command = shlex.join([*_program(), *state, "--repo", sample, "verify", "--all"])
    offer("Verify the sample from another terminal:", command)


def _program() -> list[str]:
    script = os.path.abspath(sys.argv[0])
    if os.path.basename(script) == "__main__.py":
        return [sys.executable, "-m", "artifactize"]
    on_path = shutil.which("artifactize")
    # An activated environment is on this terminal's PATH alone.
    if on_path and os.path.samefile(on_path, script) and "VIRTUAL_ENV" not in os.environ:
        return ["artifactize"]
    return [script]
