"""What all the cells of a live Iteration share."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from typing import Any, TypeVar

from runs.agents.conversation import Failure, Model, Usage
from runs.agents.prices import cost_of, is_priced
from runs.agents.providers import find_model
from runs.errors import Refusal
from runs.iterations.manifests.files import SnapshotFiles
from runs.iterations.manifests.fixtures import Fixture
from runs.iterations.manifests.manifest import Manifest, Variant, split_route
from runs.iterations.models import Iteration
from runs.models import ModelTerms
from runs.projects.access import Rights
from runs.snapshots.store import Store

T = TypeVar("T")
_MUCH = Usage(input_tokens=1_000_000, output_tokens=100_000)


@dataclass(frozen=True, eq=False)
class Seat:
    """A model that answers or judges, and its price."""

    model: Model
    terms: ModelTerms | None

    def __str__(self) -> str:
        return f"{self.model.provider}/{self.model.name}"

    @cached_property
    def identity(self) -> tuple[str | None, ...]:
        model = self.model
        return model.provider, model.protocol, model.base_url, model.name, model.reasoning

    @cached_property
    def is_priced(self) -> bool:
        return is_priced(self.model, self.terms)

    def cost_of(self, usage: Usage) -> Decimal | None:
        return cost_of(usage, self.model, self.terms) if self.is_priced else None


@dataclass
class Setting:
    manifest: Manifest
    fixtures: Sequence[Fixture]
    """One for each scenario."""
    files: SnapshotFiles
    snapshot: str
    rights: Rights
    """The submitter's."""
    will_call: bool = False
    """Only a worker calls models, and only a worker need have their keys."""
    _shared: dict[Hashable, Any] = field(default_factory=dict)

    @property
    def project_id(self) -> int:
        return self.rights.project

    def once(self, make: Callable[..., T], *arguments: Hashable) -> T:
        """`make(setting, *arguments)`, made for the first cell that needs it."""
        if (key := (make, arguments)) not in self._shared:
            self._shared[key] = make(self, *arguments)
        made: T = self._shared[key]
        return made

    def seat_of(self, variant: Variant) -> Seat | None:
        """None for a command, which calls whatever it likes."""
        if variant.command or not variant.model_route:
            return None
        return self.once(_seat, variant.model_route, variant.reasoning)

    @property
    def judge(self) -> Seat | None:
        judge = self.manifest.judge
        return self.once(_seat, *judge) if judge else None

    def seats(self) -> list[Seat]:
        return list(filter(None, [self.judge, *map(self.seat_of, self.manifest.variants)]))

    def dear_sample_usd(self) -> float:
        """More than nearly any sample costs."""
        return float(max((seat.cost_of(_MUCH) or 0 for seat in self.seats()), default=0))

    def load_prices(self) -> None:
        """The first look at the published list is slow, and must not be left to the event loop."""
        for seat in self.seats():
            is_priced(seat.model, seat.terms)


def setting_of(iteration: Iteration, *, will_call: bool = False) -> Setting:
    assert iteration.snapshot
    root = iteration.snapshot.digest
    return Setting(
        Manifest.from_json(iteration.manifest),
        [Fixture(*each) for each in iteration.fixtures],
        SnapshotFiles(Store(iteration.project_id), root),
        root,
        iteration.rights,
        will_call,
    )


def _seat(setting: Setting, model_route: str, reasoning: str | None) -> Seat:
    try:
        return Seat(*find_model(*split_route(model_route), reasoning, keyed=setting.will_call))
    except Failure as failure:
        raise Refusal(failure.message, code="no_provider") from None
