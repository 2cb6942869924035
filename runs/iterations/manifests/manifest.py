"""What an Iteration is to play: scenarios by variants, within a budget."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, Self

from runs.iterations.manifests.names import folder_names

MANIFEST_TYPE = "merge_captain_iteration_manifest"
MAX_CELLS = 100_000
REPLAY, MOCK = "replay", "mock"


class Backend(NamedTuple):
    kind: str = REPLAY
    path: str | None = None
    scenario: str | None = None
    """The name of a built-in playground scenario."""


class Scenario(NamedTuple):
    id: str
    description: str | None = None
    backend: Backend = Backend()
    metadata: Mapping[str, Any] = {}
    folder: str = ""
    """A name for it on disk that no other scenario of the manifest has."""


class Variant(NamedTuple):
    id: str
    model_route: str | None = None
    timeout_tier: str | None = None
    package_revision: str | None = None
    prompt_asset_revision: str | None = None
    max_cost_usd: float | None = None
    max_model_calls: int | None = None
    max_tool_calls: int | None = None
    max_latency_ms: int | None = None
    timeout_ms: int | None = None
    max_sweeps: int | None = None
    watch_backoff_ms: int | None = None
    metadata: Mapping[str, Any] = {}
    folder: str = ""

    @property
    def sweeps(self) -> int:
        return self.max_sweeps or 1

    @property
    def backoff_ms(self) -> int:
        """A single sweep never waits, so variants that differ only in this play alike."""
        return (self.watch_backoff_ms or 0) if self.sweeps > 1 else 0


class Budget(NamedTuple):
    max_cost_usd: float | None = None
    max_wallclock_ms: int | None = None
    max_runs: int | None = None


class Manifest(NamedTuple):
    id: str
    name: str | None
    description: str | None
    base_dir: str | None
    artifact_root: str | None
    scenarios: tuple[Scenario, ...]
    variants: tuple[Variant, ...]
    budget: Budget
    metadata: Mapping[str, Any]

    @property
    def total(self) -> int:
        """Cells are in serial order: each scenario in turn, with every variant."""
        return len(self.scenarios) * len(self.variants)

    def as_json(self) -> dict[str, Any]:
        """With every default filled in. It is itself a valid manifest."""
        return {
            "_type": MANIFEST_TYPE,
            "version": 1,
            **self._asdict(),
            "scenarios": [
                _declared(each) | {"backend": each.backend._asdict()} for each in self.scenarios
            ],
            "variants": [_declared(each) for each in self.variants],
            "budget": self.budget._asdict(),
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        """The inverse of `as_json`. It checks nothing: users' files go to `read_manifest`."""
        scenarios = tuple(
            Scenario(
                each["id"],
                each.get("description"),
                Backend(**each["backend"]),
                each.get("metadata", {}),
                folder,
            )
            for each, folder in _with_folders(data["scenarios"])
        )
        variants = tuple(
            Variant(**each, folder=folder) for each, folder in _with_folders(data["variants"])
        )
        as_written = cls(*(data[name] for name in cls._fields))
        return as_written._replace(
            scenarios=scenarios, variants=variants, budget=Budget(**data["budget"])
        )


def _declared(item: Scenario | Variant) -> dict[str, Any]:
    fields = item._asdict()
    del fields["folder"]
    return fields


def _with_folders(items: list[dict[str, Any]]) -> Iterator[tuple[dict[str, Any], str]]:
    return zip(items, folder_names([each["id"] for each in items]), strict=True)
