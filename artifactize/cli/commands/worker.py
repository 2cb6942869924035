from artifactize import state
from artifactize.cli import exits
from artifactize.cli.arguments import Options, Parser, whole_number
from artifactize.cli.output import say
from artifactize.cli.working import add_worker_options, worker_settings
from artifactize.server.setup import join_as_worker
from artifactize.server.worker import work
from runs.worker.settings import DRAIN_SECONDS


def declare(parser: Parser) -> None:
    add_worker_options(parser)
    parser.add_argument(
        "--drain-seconds",
        metavar="N",
        type=whole_number(0),
        default=DRAIN_SECONDS,
        help=f"how long running work may go on after SIGTERM (default: {DRAIN_SECONDS})",
    )
    parser.handle_with(_work)


def _work(options: Options) -> int:
    settings = worker_settings(options)._replace(drain_seconds=options.drain_seconds)
    join_as_worker(state.state_folder(options.state_dir))
    say(f"artifactize is working, with --slots {settings.slots}.")
    work(settings)
    return exits.OK
