"""What an Iteration is to play: scenarios by variants, within a budget."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self, TypeVar

from runs.iterations.cases.case import Case
from runs.iterations.manifests.names import folder_names

MANIFEST_TYPE = "merge_captain_iteration_manifest"
MAX_CELLS = 100_000
"""Each repeat counts."""
CONCURRENCY = 8
REPLAY, MOCK, LIVE = "replay", "mock", "live"
CASE, PLAYGROUND, EVAL = "case", "playground", "eval"
"""The kinds of live scenario. A variant's command can play the first two."""
LIVE_KEYS = "concurrency", "repeats", "min_pass_rate", "judge"
LIVE_VARIANT_KEYS = "system", "prompt", "reasoning", "command"


class Backend(NamedTuple):
    kind: str = REPLAY
    path: str | None = None
    scenario: str | None = None
    """The name of a built-in playground scenario."""


class Review(NamedTuple):
    """One of the Project's Evals on a stored Snapshot, and the verdict that it should get."""

    eval: str
    snapshot: str
    expected_verdict: str


class Scenario(NamedTuple):
    id: str
    description: str | None = None
    backend: Backend = Backend()
    metadata: Mapping[str, Any] = {}
    folder: str = ""
    """A name for it on disk that no other scenario of the manifest has."""
    case: Case | None = None
    """A live playground has one too, which may be empty."""
    review: Review | None = None

    @property
    def kind(self) -> str:
        """REPLAY, MOCK, CASE, PLAYGROUND or EVAL."""
        if self.backend.kind != LIVE:
            return self.backend.kind
        if self.review:
            return EVAL
        return PLAYGROUND if self.backend.path or self.backend.scenario else CASE


class Program(NamedTuple):
    """The user's own agent."""

    argv: tuple[str, ...]
    files: tuple[str, ...] = ()
    """Files and folders that it needs beside those among its arguments, as they were written."""
    secrets: tuple[str, ...] = ()
    cwd: str = ""
    """The Snapshot path of the folder where the manifest's paths start."""
    paths: tuple[str, ...] = ()
    """The Snapshot path of every file that it may read, sorted."""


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
    system: str | None = None
    prompt: str | None = None
    """Both are text with slots, even if they were written as files."""
    reasoning: str | None = None
    command: Program | None = None

    @property
    def sweeps(self) -> int:
        return self.max_sweeps or 1

    @property
    def backoff_ms(self) -> int:
        """A single sweep never waits, so variants that differ only in this play alike."""
        return (self.watch_backoff_ms or 0) if self.sweeps > 1 else 0


class Judge(NamedTuple):
    """The model that applies rubrics."""

    model_route: str
    reasoning: str | None = None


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
    """The rows of datasets come last."""
    variants: tuple[Variant, ...]
    budget: Budget
    metadata: Mapping[str, Any]
    concurrency: int = CONCURRENCY
    repeats: int = 1
    min_pass_rate: float | None = None
    """Between 0 and 1."""
    judge: Judge | None = None

    @property
    def total(self) -> int:
        """Cells are in serial order: each scenario in turn, with every variant."""
        return len(self.scenarios) * len(self.variants)

    @property
    def samples(self) -> int:
        return self.total * self.repeats

    @property
    def is_live(self) -> bool:
        """Either every scenario is live, or none is."""
        return bool(self.scenarios) and self.scenarios[0].backend.kind == LIVE

    def as_json(self) -> dict[str, Any]:
        """With every default filled in and every file read. It is itself a valid manifest."""
        live = self.is_live
        data = {
            "_type": MANIFEST_TYPE,
            "version": 1,
            **self._asdict(),
            "scenarios": [_scenario_json(each) for each in self.scenarios],
            "variants": [_variant_json(each, live) for each in self.variants],
            "budget": self.budget._asdict(),
            "judge": self.judge and self.judge._asdict(),
        }
        return data if live else _without(data, *LIVE_KEYS)

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        """The inverse of `as_json`. It checks nothing: users' files go to `read_manifest`."""
        given = {key: data[key] for key in cls._fields if key not in cls._field_defaults}
        given |= {key: data[key] for key in LIVE_KEYS if data.get(key) is not None}
        return cls(**given)._replace(
            scenarios=with_folders([_scenario(each) for each in data["scenarios"]]),
            variants=with_folders([_variant(each) for each in data["variants"]]),
            budget=Budget(**data["budget"]),
            judge=Judge(**data["judge"]) if data.get("judge") else None,
        )


Named = TypeVar("Named", Scenario, Variant)


def with_folders(items: list[Named]) -> tuple[Named, ...]:
    folders = folder_names([each.id for each in items])
    return tuple(each._replace(folder=name) for each, name in zip(items, folders, strict=True))


def split_route(model_route: str) -> tuple[str, str]:
    """A provider's name and its model's, which may have slashes of its own."""
    provider, _, model = model_route.partition("/")
    return provider, model


def _scenario_json(scenario: Scenario) -> dict[str, Any]:
    return {
        "id": scenario.id,
        "description": scenario.description,
        "backend": scenario.backend._asdict(),
        "metadata": scenario.metadata,
        **(scenario.case.as_json() if scenario.case else {}),
        **(scenario.review._asdict() if scenario.review else {}),
    }


def _scenario(data: dict[str, Any]) -> Scenario:
    return Scenario(
        data["id"],
        data.get("description"),
        Backend(**data["backend"]),
        data.get("metadata", {}),
        case=Case.from_json(data) if "expect" in data else None,
        review=Review(*(data[key] for key in Review._fields)) if "eval" in data else None,
    )


def _variant_json(variant: Variant, live: bool) -> dict[str, Any]:
    data = _without(variant._asdict(), "folder", *(() if live else LIVE_VARIANT_KEYS))
    if program := variant.command:
        data["command"], data["files"], data["secrets"] = map(list, program[:3])
        data["_located"] = {"cwd": program.cwd, "paths": list(program.paths)}
    return data


def _variant(data: dict[str, Any]) -> Variant:
    variant = Variant(**_without(data, "command", "files", "secrets", "_located"))
    if not data.get("command"):
        return variant
    located = data.get("_located", {})
    argv, files, secrets = (tuple(data.get(key, ())) for key in ("command", "files", "secrets"))
    paths = tuple(located.get("paths", ()))
    return variant._replace(command=Program(argv, files, secrets, located.get("cwd", ""), paths))


def _without(data: Mapping[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in data.items() if key not in keys}
