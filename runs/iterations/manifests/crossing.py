"""Whether every variant of a live manifest can play every scenario."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from runs.artifacts.documents import Fault
from runs.errors import Refusal
from runs.iterations.cases.case import DEFAULT_PROMPT, INPUT
from runs.iterations.cases.slots import fill, slots_in
from runs.iterations.manifests.live import unfilled
from runs.iterations.manifests.manifest import CASE, EVAL, PLAYGROUND, Scenario, Variant

_MOST_FAULTS = 200


class _Alike(NamedTuple):
    """Scenarios of one kind with the same columns."""

    kind: str
    example: str
    longest: dict[str, str]
    """The longest value of each column."""


def crossing_faults(
    groups: Mapping[str, list[Scenario]], variants: Mapping[int, Variant]
) -> list[Fault]:
    """`groups` are by the name that a message gives them, and `variants` by their index."""
    alike: dict[tuple[str, frozenset[str]], _Alike] = {}
    for name, scenarios in groups.items():
        for scenario in scenarios:
            kind, values = scenario.kind, scenario.case.values if scenario.case else {}
            longest = alike.setdefault((kind, frozenset(values)), _Alike(kind, name, {})).longest
            for column, value in values.items():
                longest[column] = max(longest.get(column, ""), value, key=len)
    faults: dict[Fault, None] = {}
    for index, variant in variants.items():
        for scenarios_alike in alike.values():
            for key, message in _misfits(variant, scenarios_alike):
                faults[Fault(("variants", index, key), message)] = None
                if len(faults) == _MOST_FAULTS:
                    return list(faults)
    return list(faults)


def _misfits(variant: Variant, alike: _Alike) -> Iterator[tuple[str, str]]:
    kind, example, values = alike
    if kind == EVAL:  # Its braces name Artifacts.
        if variant.command:
            yield "command", f"A command cannot play an Eval, which {example} is."
        return
    if kind == PLAYGROUND:  # Without an input, it has the captain's usual orders.
        values = {INPUT: ""} | values
    asks_a_model = kind == CASE and not variant.command
    prompt = variant.prompt or (DEFAULT_PROMPT if asks_a_model else "")
    texts = {"system": variant.system or "", "prompt": prompt}
    if asks_a_model and not any(map(slots_in, texts.values())):
        slot = next(iter(values), "input")
        yield "prompt", f"This has no slot, so every case would be asked the same. Add {{{slot}}}."
    for key, text in texts.items():
        lacking = [slot for slot in slots_in(text) if slot not in values]
        if lacking and key == "prompt" and not variant.prompt:
            names = ", ".join(f"{{{name}}}" for name in list(values)[:20])
            yield key, f"There is no input in {example}. Add one, or write a prompt with {names}."
            continue
        for slot in lacking:
            yield key, unfilled(slot, values, f" of {example}")
        try:
            fill(text, values)
        except Refusal as refusal:
            yield key, refusal.detail
