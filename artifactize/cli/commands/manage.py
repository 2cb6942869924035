from django.core.management import execute_from_command_line

from artifactize import state
from artifactize.cli import exits
from artifactize.cli.arguments import Options, Parser
from artifactize.server.setup import open_installation


def declare(parser: Parser) -> None:
    parser.pass_on_the_rest()
    parser.handle_with(_manage)


def _manage(options: Options) -> int:
    open_installation(state.state_folder(options.state_dir))
    execute_from_command_line(["artifactize manage", *options.words])
    return exits.OK
