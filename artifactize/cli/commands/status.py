from artifactize.cli import exits
from artifactize.cli.arguments import Options, Parser
from artifactize.cli.context import Context
from artifactize.cli.selection import add_selection, selection_of
from artifactize.cli.upload import post_snapshot
from artifactize.cli.views.forecast import show_forecast
from artifactize.cli.views.listing import show_one


def declare(parser: Parser) -> None:
    add_selection(parser)
    parser.handle_with(_status)


def _status(options: Options) -> int:
    context = Context(options)
    _, forecast = post_snapshot(context, "status", selection_of(options, context))
    show_one(options, forecast, show_forecast)
    return exits.OK if forecast["satisfied"] is True else exits.UNSATISFIED
