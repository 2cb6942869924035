"""What `serve` and `demo` share: their options, and how they greet."""

import getpass
import os
from collections.abc import Callable
from threading import Thread
from urllib.parse import urlsplit

from django.db import connection

from artifactize import state
from artifactize.cli import exits
from artifactize.cli.arguments import Options, Parser, text, whole_number
from artifactize.cli.output import bold, say, warn
from artifactize.cli.working import add_worker_options, worker_settings
from artifactize.server.serve import Serving, serve
from runs.errors import Refusal


def add_serving_options(parser: Parser) -> None:
    add = parser.add_argument
    add("--host", default="127.0.0.1", type=text, help="where to listen (default: %(default)s)")
    add("--port", default=8417, type=whole_number(0), help="0 takes a free one (default: 8417)")
    add("--public-url", metavar="URL", help="the address that people use, behind a proxy")
    add_worker_options(parser)
    add("--no-worker", action="store_true", help="leave the work to `artifactize worker`")


def serve_and_greet(
    options: Options,
    greet: Callable[[Serving, str], None],
    prepare: Callable[[], None] | None = None,
) -> int:
    """`greet` gets the state folder too. It runs on a thread, so it may use the database."""
    folder = state.state_folder(options.state_dir)

    def announce(serving: Serving) -> None:
        try:
            say("artifactize is serving at ", bold(serving.public_url))
            greet(serving, folder)
        except Refusal as refusal:
            warn(refusal.detail)
        finally:
            connection.close()

    serve(
        folder,
        host=options.host,
        port=options.port,
        public_url=options.public_url,
        worker=None if options.no_worker else worker_settings(options),
        prepare=prepare,
        ready=lambda serving: Thread(target=announce, args=[serving], daemon=True).start(),
    )
    return exits.OK


def offer_login(serving: Serving) -> None:
    from runs.projects.actions import issue_login_link
    from runs.projects.models import User

    link = issue_login_link(User.objects.get(username=serving.owner))
    offer(f"Log in as {serving.owner}, with a link that works once:", link)


def offer_tunnel(serving: Serving) -> None:
    """A tunnel helps only where links lead to the address that the server listens on."""
    match os.environ.get("SSH_CONNECTION", "").split():
        case [_, _, address, port] if serving.public_url == serving.url:
            forward = f"{serving.port}:{urlsplit(serving.url).netloc}"
            through = "" if port == "22" else f" -p {port}"
            command = f"ssh -L {forward}{through} {getpass.getuser()}@{address}"
            offer("To reach it from your own computer, run this there:", command)


def offer(invitation: str, to_paste: str) -> None:
    say()
    say(invitation)
    say("  ", bold(to_paste))
