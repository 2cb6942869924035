"""Which kind plays a cell."""

from runs.iterations.live.cases import CasePlay
from runs.iterations.live.play import Kind
from runs.iterations.manifests.manifest import CASE, Scenario, Variant

_KINDS: dict[str, Kind] = {CASE: CasePlay}


def kind_of(scenario: Scenario, variant: Variant) -> Kind:
    return _KINDS[scenario.kind]
