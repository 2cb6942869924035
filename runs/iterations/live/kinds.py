"""Which kind plays a cell."""

from runs.iterations.live.cases import CasePlay
from runs.iterations.live.commands import CommandPlay
from runs.iterations.live.evals import EvalPlay
from runs.iterations.live.play import Kind
from runs.iterations.live.playgrounds import PlaygroundPlay
from runs.iterations.manifests.manifest import CASE, EVAL, PLAYGROUND, Scenario, Variant

_KINDS: dict[str, Kind] = {CASE: CasePlay, PLAYGROUND: PlaygroundPlay, EVAL: EvalPlay}


def kind_of(scenario: Scenario, variant: Variant) -> Kind:
    return CommandPlay if variant.command else _KINDS[scenario.kind]
