"""What the keys of a manifest declare. A wrong value is a fault, and reading goes on."""

from collections.abc import Iterator, Sequence
from typing import Any
from uuid import uuid4

from runs.artifacts.documents import Fault
from runs.artifacts.problems import quote
from runs.artifacts.tables import any_text, one_of
from runs.iterations.cases.case import Case
from runs.iterations.cases.grid import check_size
from runs.iterations.cases.slots import slots_in
from runs.iterations.manifests import live
from runs.iterations.manifests.crossing import crossing_faults
from runs.iterations.manifests.finder import Finder
from runs.iterations.manifests.keys import Keys
from runs.iterations.manifests.manifest import (
    CASE,
    LIVE,
    LIVE_KEYS,
    MANIFEST_TYPE,
    MAX_CELLS,
    MOCK,
    REPLAY,
    Backend,
    Budget,
    Manifest,
    Review,
    Scenario,
    Variant,
    with_folders,
)
from runs.iterations.manifests.names import stem
from runs.iterations.playground.scenario import BUILTINS

MAX_SWEEPS = 1000
SOURCES = "scenarios", "datasets"
_ONLY_LIVE = "This is for live scenarios. No model runs in a replay or a mock."
_LIVE_BACKEND = Backend(LIVE)
_VARIANT_KEYS = Variant._fields[: Variant._fields.index("folder")]
_LABELS = "model_route", "timeout_tier", "package_revision", "prompt_asset_revision"
_COUNTS = "max_model_calls", "max_tool_calls", "max_latency_ms", "timeout_ms", "watch_backoff_ms"


def declared_manifest(table: Keys, finder: Finder, faults: list[Fault]) -> Manifest:
    table.allow_keys("_type", "version", *Manifest._fields, "datasets", "backend")
    if table.data.get("_type"):
        table.text("_type", one_of(MANIFEST_TYPE))
    if (table.whole("version") or 1) != 1:
        table.fault("Only version 1 is known.", "version")
    if all(table.data.get(key) in (None, []) for key in SOURCES):
        table.fault("Declare at least one scenario or dataset.", "scenarios")
    usual = LIVE if _says_live(table) else REPLAY
    scenarios = [_scenario(each, n, usual) for n, each in enumerate(table.parts("scenarios"), 1)]
    is_live = bool(table.data.get("datasets")) or any(s.backend.kind == LIVE for s in scenarios)
    variants, sound = [], {}
    for index, each in enumerate(table.parts("variants")):
        before = len(faults)
        variants.append(_variant(each, index + 1, finder if is_live else None))
        if not any(fault.key[2:3] in (("system",), ("prompt",)) for fault in faults[before:]):
            sound[index] = variants[-1]
    _refuse_duplicates(table, "scenarios", scenarios)
    _refuse_duplicates(table, "variants", variants)
    if is_live:
        groups = {f"the scenario {quote(each.id)}": [each] for each in _live(table, scenarios)}
        for path, rows in _datasets(table, finder, variants, scenarios):
            groups.setdefault(path, []).extend(rows)
            scenarios += rows
        faults += crossing_faults(groups, sound)
        if not variants:
            table.fault('Declare a variant with model_route = "PROVIDER/MODEL".', "variants")
        if not table.has("judge") and any(s.case and s.case.rubrics for s in scenarios):
            table.fault('A rubric needs judge = "PROVIDER/MODEL", above the first table.', "judge")
    else:
        table.refuse(LIVE_KEYS, _ONLY_LIVE)
    name = table.name("name")
    fallback = stem(finder.manifest) if is_live else f"merge_captain_iteration_{uuid4()}"
    return Manifest(
        table.name("id") or name or fallback,
        name,
        table.text("description", any_text),
        table.label("base_dir"),
        table.name("artifact_root"),
        with_folders(scenarios),
        with_folders(variants or [Variant("default")]),
        _budget(table.part("budget")),
        table.part("metadata").data,
        **(live.read_settings(table) if is_live else {}),
    )


def _live(table: Keys, scenarios: list[Scenario]) -> Iterator[Scenario]:
    for index, each in enumerate(scenarios):
        if each.kind == MOCK or (each.kind == REPLAY and each.backend.path):
            message = f"A {each.kind} cannot be ranked with live scenarios. Use two manifests."
            table.fault(message, "scenarios", index, "backend")
        elif each.backend.kind == LIVE and (each.kind != CASE or (each.case and each.case.values)):
            yield each


def _datasets(
    table: Keys, finder: Finder, variants: list[Variant], scenarios: list[Scenario]
) -> Iterator[tuple[str, list[Scenario]]]:
    """Each with its path."""
    slots = {slot for each in variants for slot in slots_in(f"{each.system}\n{each.prompt}")}
    places = {each.id: f"scenarios[{index}]" for index, each in enumerate(scenarios)}
    size = 0
    for index, dataset in enumerate(table.parts("datasets")):
        if index == live.MAX_DATASETS:
            dataset.fault(f"A manifest may have {live.MAX_DATASETS} datasets at most.")
        if index == live.MAX_DATASETS or len(places) > MAX_CELLS:
            return
        _says_live(dataset)
        rows = []
        for id, place, case in live.read_rows(dataset, finder, slots):
            if id in places:
                twin = f"Duplicate id {quote(id)}: {places[id]} has it too."
                dataset.fault(f"{place}: {twin} Give each an id of its own.", "path")
            places.setdefault(id, place)
            rows.append(Scenario(id, place, _LIVE_BACKEND, case=case))
            size += case.size
        check_size("The text of the datasets", size)
        yield str(dataset.data.get("path")), rows


def _says_live(table: Keys) -> bool:
    """A manifest or a dataset may say it once for all its scenarios."""
    backend = table.part("backend")
    backend.allow_keys("kind")
    return backend.text("kind", one_of(LIVE)) == LIVE


def _scenario(table: Keys, number: int, usual: str) -> Scenario:
    live_keys = *Case._fields, *Review._fields
    table.allow_keys("id", "description", "backend", "metadata", *live_keys)
    id, case, review = table.name("id"), None, None
    backend = _backend(table.part("backend"), LIVE if table.has(*live_keys) else usual)
    if backend.kind != LIVE:
        table.refuse(live_keys, _ONLY_LIVE)
    elif table.has(*Review._fields):
        review = live.read_review(table)
        if backend != _LIVE_BACKEND or table.has(*Case._fields):
            table.fault("An Eval has no playground, input, columns or expect.", "eval")
    else:
        case = live.read_case(table)
        if backend == _LIVE_BACKEND and not case.values:
            if id not in BUILTINS:
                table.fault("A live scenario needs an input, an eval, or a playground's name.")
            backend = backend._replace(scenario=id if id in BUILTINS else None)
        if backend != _LIVE_BACKEND and case.expect:
            table.fault("A playground is audited by what happens in it. Remove this.", "expect")
    return Scenario(
        id or backend.scenario or stem(backend.path or "") or f"scenario_{number}",
        table.text("description", any_text),
        backend,
        table.part("metadata").data,
        case=case,
        review=review,
    )


def _backend(table: Keys, usual: str) -> Backend:
    table.allow_keys(*Backend._fields)
    kind = (table.name("kind") or usual).strip().lower()
    backend = Backend(kind, table.name("path"), table.name("scenario"))
    if fault := one_of(REPLAY, MOCK, LIVE)(kind):
        table.fault(fault, "kind")
    elif kind == REPLAY and not backend.path:
        hint = ' For a built-in scenario, add kind = "mock".' if backend.scenario else ""
        table.fault(f"A replay backend needs the path of a transcript.{hint}", "path")
    return backend


def _variant(table: Keys, number: int, finder: Finder | None) -> Variant:
    """Only a live one has a `finder`."""
    # `as_json` writes `_located`, and it is always worked out anew.
    table.allow_keys(*_VARIANT_KEYS, *live.VARIANT_KEYS, *{"_located"} & table.data.keys())
    if not finder:
        table.refuse(live.VARIANT_KEYS, _ONLY_LIVE)
    given: dict[str, Any] = {
        **{key: table.label(key) for key in _LABELS},
        **{key: table.whole(key) for key in _COUNTS},
        "max_cost_usd": table.amount("max_cost_usd"),
        "max_sweeps": table.whole("max_sweeps", MAX_SWEEPS),
        "metadata": table.part("metadata").data,
        **(live.read_variant(table, finder) if finder else {}),
    }
    return Variant(table.name("id") or f"variant_{number}", **given)


def _budget(table: Keys) -> Budget:
    table.allow_keys(*Budget._fields)
    return Budget(
        table.amount("max_cost_usd"), table.whole("max_wallclock_ms"), table.whole("max_runs")
    )


def _refuse_duplicates(table: Keys, key: str, items: Sequence[Scenario | Variant]) -> None:
    first: dict[str, int] = {}
    for index, item in enumerate(items):
        if (earlier := first.setdefault(item.id, index)) != index:
            message = f"Duplicate id {quote(item.id)}: {key}[{earlier}] has it too."
            table.fault(f"{message} Give each an id of its own.", key, index, "id")
