import os

from artifactize import state
from artifactize.cli import exits
from artifactize.cli.arguments import Options, Parser, text
from artifactize.cli.output import say
from artifactize.cli.serving import add_slots
from artifactize.server.setup import open_installation
from artifactize.server.worker import work


def declare(parser: Parser) -> None:
    add_slots(parser)
    summary = "a label for this worker; may be repeated"
    parser.add_argument("--label", metavar="L", type=text, action="append", help=summary)
    parser.handle_with(_work)


def _work(options: Options) -> int:
    open_installation(state.state_folder(options.state_dir))
    slots = options.slots or os.cpu_count() or 1
    say(f"artifactize is working, with --slots {slots}.")
    work(slots, options.label or ())
    return exits.OK
