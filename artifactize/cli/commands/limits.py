from typing import Any

from artifactize.cli.arguments import Options, Parser, whole_number
from artifactize.cli.context import Context
from artifactize.cli.output import dim, say_table
from artifactize.cli.views.listing import show_one


def declare(parser: Parser) -> None:
    parser.add_argument(
        "--signoff-idle-grace",
        metavar="SECONDS",
        type=whole_number(0),
        help="how long a Run stays open once only unclaimed sign-offs are left",
    )
    parser.add_argument(
        "--claim-lapse",
        metavar="SECONDS",
        type=whole_number(1),
        help="how long a claim lasts without activity",
    )
    parser.add_argument(
        "--signoffs-on-request",
        choices=["on", "off"],
        help="ask people only for CI tokens and for verify --request-review",
    )
    parser.handle_with(_limits)


def _limits(options: Options) -> int:
    context = Context(options)
    client, path = context.client, context.route("limits")
    given = {
        "signoff_idle_grace_seconds": options.signoff_idle_grace,
        "claim_lapse_seconds": options.claim_lapse,
        "signoffs_on_request": {"on": True, "off": False}.get(options.signoffs_on_request),
    }
    changes = {name: value for name, value in given.items() if value is not None}
    limits = context.creating_project(
        lambda: client.patch(path, changes) if changes else client.get(path)
    )
    return show_one(options, limits, _show)


def _show(limits: dict[str, Any]) -> None:
    say_table(
        [
            ["signoff-idle-grace", f"{limits['signoff_idle_grace_seconds']} s"],
            ["claim-lapse", f"{limits['claim_lapse_seconds']} s"],
            ["signoffs-on-request", "on" if limits["signoffs_on_request"] else "off"],
            *([dim(name), dim(f"{size:,}")] for name, size in limits["sizes"].items()),
        ]
    )
