"""What `verify` would do."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import TYPE_CHECKING

from artifactize.cli.output import GREEN, YELLOW, Styled, dim, say_all
from artifactize.cli.views import lines
from artifactize.cli.views.families import folded
from artifactize.cli.views.lines import INDENT, Line
from artifactize.cli.views.words import count, dotted, duration
from runs.states import RequestStatus
from runs.wording import cost

if TYPE_CHECKING:
    from runs.reports.types import EvalForecast, Forecast, Outlook

_ACTIONS = {
    "execute": "to execute",
    "wait": "to wait for",
    "blocked": "blocked",
    "reuse": "to reuse",
}
_MOST_CHANGES = 10
_MOST_TRACED = 5
_MOST_PATHS = 4


def show_forecast(forecast: Forecast) -> None:
    say_all(forecast_lines(forecast))


def forecast_lines(forecast: Forecast) -> list[Line]:
    evals = forecast["evals"]
    unmet = [each for each in evals if each["state"] != RequestStatus.GREEN]
    results = [(each["id"], each["receipt"]) for each in evals if each["receipt"]]
    reused = [
        (each["id"], each["kind"], each["receipt"])
        for each in evals
        if each["receipt"] and each["state"] == RequestStatus.GREEN
    ]
    return [
        *(line for group in folded(unmet, itemgetter("id"), _fate) for line in _explain(*group)),
        *lines.unreviewed_lines(forecast["unreviewed"]),
        *lines.reuse_lines(reused),
        *lines.receipt_warnings(results),
        *_traced_lines(evals),
        *_outlook_lines(forecast["expected"]),
        _closing_line(forecast),
    ]


def _fate(each: EvalForecast) -> tuple[str, ...]:
    return each["state"], each["action"], each["reason"], *_changes(each)


def _changes(each: EvalForecast) -> list[str]:
    """Without the file that its id names anyway."""
    file = each["id"].partition(":")[2]
    return [change for change in each["changes"] if not (file and change.endswith(file))]


def _explain(name: str, each: EvalForecast) -> Iterator[Line]:
    yield lines.labelled(each["state"], name, dotted(each["action"], each["reason"]))
    yield from lines.at_most([[INDENT, dim(change)] for change in _changes(each)], _MOST_CHANGES)


def _traced_lines(evals: Sequence[EvalForecast]) -> Iterator[Line]:
    traced = [(each["id"], each["traced"]) for each in evals if each["traced"]]
    groups = folded(traced, itemgetter(0), lambda pair: str(pair[1]))
    for name, (_, inputs) in groups[:_MOST_TRACED]:
        paths = lines.traced_words({**inputs, "inputs": inputs["inputs"][:_MOST_PATHS]})
        yield lines.labelled(dim("Traced"), name, ", ".join(paths))
        if advice := lines.reference_advice(inputs):
            yield [INDENT, dim(advice)]
    if rest := groups[_MOST_TRACED:]:
        yield [INDENT, dim(f"and {count(len(rest), 'more Eval')}: see --json")]


def _outlook_lines(expected: Outlook) -> Iterator[Line]:
    """Nothing, if there is no earlier Receipt to go by and no model to pay."""
    untimed = expected["untimed"]
    timed = expected["executions"] > untimed
    if summary := dotted(
        f"cost {cost(expected)}" if expected["usd"] != 0 else None,
        f"about {duration(expected['duration_ms'] / 1000)} of work" if timed else None,
    ):
        unknown = f"{count(untimed, 'Eval')} with no earlier Receipt to go by" if untimed else None
        yield [dim("Expected".ljust(len(INDENT))), dotted(summary, unknown)]


def _closing_line(forecast: Forecast) -> Line:
    actions = Counter(each["action"] for each in forecast["evals"])
    summary = dotted(
        count(len(forecast["evals"]), "Eval"),
        *(f"{actions[name]:,} {words}" for name, words in _ACTIONS.items() if actions[name]),
    )
    label = Styled("Satisfied  ", GREEN) if forecast["satisfied"] else Styled("Unsatisfied", YELLOW)
    return [label, " ", summary]
