from artifactize.cli.arguments import Parser
from artifactize.cli.serving import add_serving_options, offer_login, offer_tunnel, serve_and_greet
from artifactize.server.serve import Serving


def declare(parser: Parser) -> None:
    add_serving_options(parser)
    parser.handle_with(lambda options: serve_and_greet(options, _greet))


def _greet(serving: Serving, state_folder: str) -> None:
    offer_tunnel(serving)
    if serving.first_start:
        offer_login(serving)
