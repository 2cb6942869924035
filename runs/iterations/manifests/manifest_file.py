"""Reading a manifest, in TOML or JSON, so that every fault is found in one pass."""

from collections.abc import Sequence
from typing import Any

from runs.artifacts.documents import Document, Fault, dotted
from runs.errors import LimitExceeded, Refusal
from runs.iterations.audit.documents import read_json
from runs.iterations.manifests.declared import SOURCES, declared_manifest
from runs.iterations.manifests.files import Files, NoFiles, Place
from runs.iterations.manifests.finder import Finder
from runs.iterations.manifests.keys import Keys
from runs.iterations.manifests.manifest import (
    MAX_CELLS,
    Manifest,
)
from runs.trees.limits import MIB

MAX_BYTES = MIB
_MOST_SHOWN = 100


class InvalidManifest(Refusal):
    code = "invalid_manifest"

    def __init__(self, name: str, faults: Sequence[Fault]) -> None:
        self.faults = faults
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

    def __init__(self, name: str, content: bytes, files: Files, place: Place) -> None:
        check_size(name, len(content))
        self._name = name
        is_json = name.lower().endswith(".json")
        self._toml = None if is_json else Document(content, dates_as_text=True)
        self.faults = self._toml.faults if self._toml else []
        data = self._toml.data if self._toml else _parse_json(name, content)
        if data is None:
            raise self._refusal()
        base_dir = Keys(data, []).label("base_dir")
        self.finder = Finder(files, place, base_dir, self.faults)
        self.manifest = declared_manifest(Keys(data, self.faults), self.finder, self.faults)
        self.has_scenarios = any(data.get(key) and isinstance(data[key], list) for key in SOURCES)
        if self.manifest.samples > MAX_CELLS:
            by = "its variants and repeats" if self.manifest.repeats > 1 else "its variants"
            raise LimitExceeded(
                f"{name} is past the limit iteration_cells: its scenarios by {by} make "
                f"{self.manifest.samples:,} cells, which is more than {MAX_CELLS:,}."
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
    """One that names no dataset, prompt or script. The others go to `read_plan`."""
    return Draft(name, content, NoFiles(), Place(name)).finish()


def check_size(name: str, size: int) -> None:
    if size > MAX_BYTES:
        raise LimitExceeded(f"{name} is past the limit manifest_bytes, 1 MiB.")


def _parse_json(name: str, content: bytes) -> dict[str, Any]:
    if isinstance(data := read_json(name, content), dict):
        return data
    raise Refusal(f"{name}: A manifest is a JSON object that has `scenarios`.")
