from artifactize import state
from artifactize.cli import exits
from artifactize.cli.arguments import Options, Parser
from artifactize.cli.output import say
from artifactize.cli.working import add_worker_options, worker_settings
from artifactize.server.setup import open_installation
from artifactize.server.worker import work


def declare(parser: Parser) -> None:
    add_worker_options(parser)
    parser.handle_with(_work)


def _work(options: Options) -> int:
    settings = worker_settings(options)
    open_installation(state.state_folder(options.state_dir))
    say(f"artifactize is working, with --slots {settings.slots}.")
    work(settings)
    return exits.OK
