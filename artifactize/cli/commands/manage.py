from django.core.management import execute_from_command_line

from artifactize.cli import exits
from artifactize.cli.arguments import Options, Parser
from artifactize.cli.installation import open_installation


def declare(parser: Parser) -> None:
    parser.pass_on_the_rest()
    parser.handle_with(_manage)


def _manage(options: Options) -> int:
    open_installation(options, may_create=True)
    execute_from_command_line(["artifactize manage", *options.words])
    return exits.OK
