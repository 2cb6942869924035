from argparse import SUPPRESS
from typing import Any

from artifactize.cli.arguments import Options, Parser, amount, whole_number
from artifactize.cli.context import Context
from artifactize.cli.output import dim, say_table
from artifactize.cli.views.listing import show_one
from runs.wording import cost, dollars

_SWITCHES = {
    "signoffs_on_request": "ask people only for CI tokens and for verify --request-review",
    "protect_criteria": "ask a maintainer to sign off each change of the declarations",
    "forbid_self_approval": "let nobody approve a sign-off that their own Run asks for",
}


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
    for name, meaning in _SWITCHES.items():
        parser.add_argument(f"--{_dashed(name)}", choices=["on", "off"], help=meaning)
    parser.add_argument(
        "--monthly-cap-usd",
        metavar="AMOUNT|none",
        type=lambda word: None if word.lower() == "none" else amount(word),
        default=SUPPRESS,
        help="call no model once this is spent in a calendar month (UTC)",
    )
    parser.handle_with(_limits)


def _limits(options: Options) -> int:
    context = Context(options)
    client, path = context.client, context.route("limits")
    given = {
        "signoff_idle_grace_seconds": options.signoff_idle_grace,
        "claim_lapse_seconds": options.claim_lapse,
        **{name: {"on": True, "off": False}.get(getattr(options, name)) for name in _SWITCHES},
    }
    changes = {name: value for name, value in given.items() if value is not None}
    if "monthly_cap_usd" in options:
        changes["monthly_cap_usd"] = options.monthly_cap_usd
    limits = context.creating_project(
        lambda: client.patch(path, changes) if changes else client.get(path)
    )
    return show_one(options, limits, _show)


def _show(limits: dict[str, Any]) -> None:
    cap = limits["monthly_cap_usd"]
    spent = {"usd": limits["spent_this_month_usd"], "known_usd": limits["known_this_month_usd"]}
    say_table(
        [
            ["signoff-idle-grace", f"{limits['signoff_idle_grace_seconds']} s"],
            ["claim-lapse", f"{limits['claim_lapse_seconds']} s"],
            *([_dashed(name), "on" if limits[name] else "off"] for name in _SWITCHES),
            ["monthly-cap-usd", "none" if cap is None else dollars(cap)],
            [dim("spent this month"), cost(spent)],
            *([dim(name), dim(f"{size:,}")] for name, size in limits["sizes"].items()),
        ]
    )


def _dashed(name: str) -> str:
    return name.replace("_", "-")
