from importlib.util import find_spec

from artifactize.cli import exits
from artifactize.cli.arguments import Options, Parser
from runs.errors import Refusal


def declare(parser: Parser) -> None:
    parser.handle_with(_serve)


def _serve(options: Options) -> int:
    if not find_spec("mcp"):
        raise Refusal("It needs the mcp extra. In artifactize's clone: pip install '.[mcp]'")
    from artifactize.cli.mcp.server import build_server

    build_server(options).run()
    return exits.OK
