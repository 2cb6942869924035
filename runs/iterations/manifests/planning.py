"""A manifest together with its files, all checked before anything runs."""

from contextlib import suppress
from typing import NamedTuple

from runs.artifacts.documents import Fault
from runs.artifacts.problems import quote
from runs.errors import Refusal
from runs.iterations.manifests.files import Files, Place, SnapshotFiles
from runs.iterations.manifests.fixtures import Fixture, Locator
from runs.iterations.manifests.manifest import Manifest
from runs.iterations.manifests.manifest_file import MAX_BYTES, Draft, InvalidManifest, check_size

_MOST_LISTED = 10


class Plan(NamedTuple):
    manifest: Manifest
    fixtures: list[Fixture]
    """One for each scenario."""


def read_plan(files: Files, place: Place, name: str | None = None) -> Plan:
    """Every fault of the manifest and every missing file is in one Refusal, under `name`."""
    name = name or place.manifest
    if (size := files.size(place.manifest)) is None:
        raise Refusal(f"There is no manifest file {quote(name)}.")
    check_size(name, size)
    draft = Draft(name, files.read(place.manifest))
    fixtures = Locator(files, place, draft.faults).locate(draft.manifest)
    return Plan(draft.finish(), fixtures)


def locate(manifest: Manifest, files: Files, place: Place) -> Plan:
    """For a manifest that has been read already."""
    faults: list[Fault] = []
    fixtures = Locator(files, place, faults).locate(manifest)
    if faults:
        raise InvalidManifest(place.manifest, faults)
    return Plan(manifest, fixtures)


def find_manifest(files: SnapshotFiles) -> str:
    """The path of the only file that declares scenarios."""
    candidates = [
        path
        for path in files.visible_files()
        if path.lower().endswith((".toml", ".json")) and (files.size(path) or 0) <= MAX_BYTES
    ]
    files.read_ahead(candidates)
    mentions = sorted(path for path in candidates if b"scenarios" in files.read(path))
    # If none can be read, the reader's message about a likely one helps more than "none found".
    found = [path for path in mentions if _declares_scenarios(files, path)] or mentions
    if len(found) == 1:
        return found[0]
    if not found:
        raise Refusal("There is no manifest: no .toml or .json file declares `scenarios`.")
    listed = ", ".join(map(quote, found[:_MOST_LISTED]))
    raise Refusal(f"{len(found):,} files could be the manifest. Name one: {listed}.")


def _declares_scenarios(files: Files, path: str) -> bool:
    with suppress(Refusal):
        return bool(Draft(path, files.read(path)).manifest.scenarios)
    return False
