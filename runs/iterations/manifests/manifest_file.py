"""Reading a manifest, in TOML or JSON, so that every fault is found in one pass."""

import posixpath
from collections.abc import Iterator, Sequence
from typing import Any
from uuid import uuid4

from runs.artifacts.documents import Document, Fault, dotted
from runs.artifacts.problems import quote
from runs.artifacts.tables import Table, any_text, one_of
from runs.errors import LimitExceeded, Refusal
from runs.iterations.audit.documents import read_json
from runs.iterations.manifests.manifest import (
    MANIFEST_TYPE,
    MAX_CELLS,
    MOCK,
    REPLAY,
    Backend,
    Budget,
    Manifest,
    Variant,
)
from runs.trees.limits import MIB

MAX_BYTES = MIB
MAX_SWEEPS = 1000
_LONGEST_LABEL = 1000
_LARGEST_NUMBER = 10**12
_MOST_SHOWN = 100
_VARIANT_KEYS = Variant._fields[: Variant._fields.index("folder")]
_LABELS = "model_route", "timeout_tier", "package_revision", "prompt_asset_revision"
_COUNTS = "max_model_calls", "max_tool_calls", "max_latency_ms", "timeout_ms", "watch_backoff_ms"


class InvalidManifest(Refusal):
    code = "invalid_manifest"

    def __init__(self, name: str, faults: Sequence[Fault]) -> None:
        self.problems = [
            ": ".join(filter(None, [f"{name}:{line}" if line else name, dotted(key), message]))
            for key, message, line in sorted(faults, key=lambda fault: fault.line or 0)
        ]
        if (more := len(self.problems) - _MOST_SHOWN) > 0:
            self.problems[_MOST_SHOWN:] = [f"There are {more:,} more problems."]
        super().__init__("\n".join(self.problems))

    def extra(self) -> dict[str, object]:
        return {"problems": self.problems}


class Draft:
    """As much of a manifest as could be read. Others may add to `faults` before `finish`."""

    def __init__(self, name: str, content: bytes) -> None:
        check_size(name, len(content))
        self._name = name
        is_json = name.lower().endswith(".json")
        self._toml = None if is_json else Document(content, dates_as_text=True)
        self.faults = self._toml.faults if self._toml else []
        data = self._toml.data if self._toml else _parse_json(name, content)
        if data is None:
            raise self._refusal()
        self.manifest = _manifest(_Table(data, self.faults))
        if self.manifest.total > MAX_CELLS:
            raise LimitExceeded(
                f"{name} is past the limit iteration_cells: its scenarios by its variants make "
                f"{self.manifest.total:,} cells, which is more than {MAX_CELLS:,}."
            )

    def finish(self) -> Manifest:
        if self.faults:
            raise self._refusal()
        return self.manifest

    def _refusal(self) -> InvalidManifest:
        if toml := self._toml:
            placed = [f._replace(line=f.line or toml.line_of(f.key)) for f in self.faults]
            return InvalidManifest(self._name, placed)
        return InvalidManifest(self._name, self.faults)


def read_manifest(name: str, content: bytes) -> Manifest:
    return Draft(name, content).finish()


def check_size(name: str, size: int) -> None:
    if size > MAX_BYTES:
        raise LimitExceeded(f"{name} is past the limit manifest_bytes, 1 MiB.")


def stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path.rstrip("/")))[0]


def _parse_json(name: str, content: bytes) -> dict[str, Any]:
    if isinstance(data := read_json(name, content), dict):
        return data
    raise Refusal(f"{name}: A manifest is a JSON object that has `scenarios`.")


class _Table(Table):
    """Any key may be written with `-` in place of `_`."""

    def allow_keys(self, *known: str) -> None:
        spelt = [self._spelling(key) for key in known]
        twice = {key: f"This is also set as {self._spelling(key)}." for key in known}
        self.allow(spelt, retired=twice)

    def label(self, key: str) -> str | None:
        return self.text(self._spelling(key), _short)

    def name(self, key: str) -> str | None:
        """A blank one counts as absent."""
        label = self.label(key)
        return label if label and label.strip() else None

    def whole(self, key: str, most: int = _LARGEST_NUMBER) -> int | None:
        return self.count(self._spelling(key), most, least=0)

    def dollars(self, key: str) -> float | None:
        key = self._spelling(key)
        amount = self.data.get(key)
        amount = amount if type(amount) is int else self.value(key, float)
        if amount is None or 0 <= amount <= _LARGEST_NUMBER:
            return None if amount is None else float(amount)
        self.fault(f"This must be between 0 and {_LARGEST_NUMBER:,}.", key)
        return None

    def part(self, key: str) -> "_Table":
        return _Table(self.value(key, dict) or {}, self._faults, (*self._path, key))

    def parts(self, key: str) -> Iterator["_Table"]:
        for index, item in enumerate(self.value(key, list) or ()):
            if not isinstance(item, dict):
                self.fault("Expected a table.", key, index)
                item = {}
            yield _Table(item, self._faults, (*self._path, key, index))

    def _spelling(self, key: str) -> str:
        kebab = key.replace("_", "-")
        return kebab if kebab in self.data else key


def _short(text: str) -> str | None:
    is_long = len(text) > _LONGEST_LABEL
    return f"This may have {_LONGEST_LABEL:,} characters at most." if is_long else None


def _manifest(table: _Table) -> Manifest:
    table.allow_keys("_type", "version", *Manifest._fields[:9])
    if table.data.get("_type"):
        table.text("_type", one_of(MANIFEST_TYPE))
    if (table.whole("version") or 1) != 1:
        table.fault("Only version 1 is known.", "version")
    if table.data.get("scenarios") in (None, []):
        table.fault("Declare at least one scenario.", "scenarios")
    scenarios = [_scenario(each, n) for n, each in enumerate(table.parts("scenarios"), 1)]
    variants = [_variant(each, n) for n, each in enumerate(table.parts("variants"), 1)]
    _refuse_duplicates(table, "scenarios", scenarios)
    _refuse_duplicates(table, "variants", variants)
    name = table.name("name")
    return Manifest.from_json(
        {
            "id": table.name("id") or name or f"merge_captain_iteration_{uuid4()}",
            "name": name,
            "description": table.text("description", any_text),
            "base_dir": table.label("base_dir"),
            "artifact_root": table.name("artifact_root"),
            "scenarios": scenarios,
            "variants": variants or [{"id": "default"}],
            "budget": _budget(table.part("budget")),
            "metadata": table.part("metadata").data,
        }
    )


def _scenario(table: _Table, number: int) -> dict[str, Any]:
    table.allow_keys("id", "description", "backend", "metadata")
    backend = _backend(table.part("backend"))
    implied = backend.scenario or stem(backend.path or "") or f"scenario_{number}"
    return {
        "id": table.name("id") or implied,
        "description": table.text("description", any_text),
        "backend": backend._asdict(),
        "metadata": table.part("metadata").data,
    }


def _backend(table: _Table) -> Backend:
    table.allow_keys(*Backend._fields)
    kind = (table.name("kind") or REPLAY).strip().lower()
    backend = Backend(kind, table.name("path"), table.name("scenario"))
    if fault := one_of(REPLAY, MOCK)(kind):
        table.fault(fault, "kind")
    elif kind == REPLAY and not backend.path:
        hint = ' For a built-in scenario, add kind = "mock".' if backend.scenario else ""
        table.fault(f"A replay backend needs the path of a transcript.{hint}", "path")
    return backend


def _variant(table: _Table, number: int) -> dict[str, Any]:
    table.allow_keys(*_VARIANT_KEYS)
    return {
        "id": table.name("id") or f"variant_{number}",
        **{key: table.label(key) for key in _LABELS},
        **{key: table.whole(key) for key in _COUNTS},
        "max_cost_usd": table.dollars("max_cost_usd"),
        "max_sweeps": table.whole("max_sweeps", MAX_SWEEPS),
        "metadata": table.part("metadata").data,
    }


def _budget(table: _Table) -> dict[str, Any]:
    table.allow_keys(*Budget._fields)
    return {
        "max_cost_usd": table.dollars("max_cost_usd"),
        "max_wallclock_ms": table.whole("max_wallclock_ms"),
        "max_runs": table.whole("max_runs"),
    }


def _refuse_duplicates(table: _Table, key: str, items: list[dict[str, Any]]) -> None:
    first: dict[str, int] = {}
    for index, item in enumerate(items):
        if (earlier := first.setdefault(item["id"], index)) != index:
            message = f"Duplicate id {quote(item['id'])}: {key}[{earlier}] has it too."
            table.fault(f"{message} Give each an id of its own.", key, index, "id")
