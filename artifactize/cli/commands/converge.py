from __future__ import annotations

from typing import TYPE_CHECKING, Any

from artifactize.cli import exits
from artifactize.cli.arguments import Options, Parser, text, whole_number
from artifactize.cli.client import Client, route
from artifactize.cli.context import Context
from artifactize.cli.output import print_json, say_all, warn
from artifactize.cli.views import convergence as view
from artifactize.cli.waiting import Wait
from runs.convergence.rules.items import MOST_FILE_BYTES, read_items
from runs.convergence.rules.settings import InvalidSettings, Settings, read_settings
from runs.errors import Refusal

if TYPE_CHECKING:
    from runs.convergence.types import ConvergenceReport

_FLAGS = {
    "model": "--model",
    "producers_per_item": "--producers",
    "adversaries_per_finding": "--adversaries",
    "vote_threshold": "--vote-threshold",
    "max_rounds": "--max-rounds",
    "adversarial": "--no-adversarial",
    "producer_prompt": "--producer-prompt",
    "adversary_prompt": "--adversary-prompt",
}


def declare(parser: Parser) -> None:
    usual = Settings().as_json()

    def add(setting: str, metavar: str, summary: str, **options: Any) -> None:
        options.setdefault("type", text)
        parser.add_argument(_FLAGS[setting], dest=setting, metavar=metavar, help=summary, **options)

    def add_count(setting: str, summary: str) -> None:
        add(setting, "N", f"{summary} (default: {usual[setting]})", type=whole_number(1))

    parser.add_argument(
        "--items", metavar="FILE", type=text, required=True, help="a JSON array, JSON Lines or CSV"
    )
    add("model", "PROVIDER/MODEL", "for producers and adversaries", required=True)
    add_count("producers_per_item", "for each item")
    add_count("adversaries_per_finding", "for each Finding")
    share = "the share that must uphold, such as 0.6 or 2/3"
    add("vote_threshold", "X", f"{share} (default: {usual['vote_threshold']})")
    add_count("max_rounds", "end after this many")
    parser.add_argument(
        _FLAGS["adversarial"], dest="adversarial", action="store_false", help="hold no votes"
    )
    add("producer_prompt", "T", "with {item} in it")
    add("adversary_prompt", "T", "with {finding} in it")
    parser.epilog = "It exits 0 with no survivors, 1 with some, and 2 if it was not judged."
    parser.handle_with(_converge)


def _converge(options: Options) -> int:
    question = {**_settings(options), "items": _items(options.items)}
    context = Context(options)
    client = context.client
    report = context.creating_project(lambda: client.post(context.route("convergences"), question))
    try:
        report = _follow(client, report, quietly=options.json)
    except KeyboardInterrupt:
        # No later command could take it up, so its calls would be paid for in vain.
        client.post(route("convergences", report["convergence"], "cancel"))
        warn(f"\nCancelled {report['url']}")
        raise
    if options.json:
        print_json(report)
    else:
        say_all(view.outcome_lines(report))
    if report["status"] != "JUDGED":
        return exits.ERROR
    return exits.UNSATISFIED if report["surviving_findings"] else exits.OK


def _settings(options: Options) -> dict[str, object]:
    given = {name: value for name in _FLAGS if (value := getattr(options, name)) is not None}
    try:
        return read_settings(given).as_json()
    except InvalidSettings as error:
        by_flag = {_FLAGS.get(name, name): why for name, why in error.problems.items()}
        raise InvalidSettings(by_flag) from None


def _items(path: str) -> list[object]:
    try:
        with open(path, "rb") as file:
            content = file.read(MOST_FILE_BYTES + 1)
    except OSError as error:
        raise Refusal(f"Cannot read {path}: {error.strerror}.") from None
    return [item.value for item in read_items(path, content)]


def _follow(client: Client, report: ConvergenceReport, *, quietly: bool) -> ConvergenceReport:
    wait, path, told = Wait(client, None), route("convergences", report["convergence"]), 0
    if not quietly:
        say_all([view.opening_line(report)])
    while True:
        if not quietly:
            say_all(map(view.round_line, report["round_stats"][told:]))
            told = max(told, len(report["round_stats"]))  # A restart replays earlier rounds.
        if report["ended_at"]:
            return report
        report = wait.poll(path, after=None if quietly else report["revision"])
