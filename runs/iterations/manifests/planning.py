"""A manifest together with its files, all checked before anything runs."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from runs.artifacts.documents import Fault
from runs.artifacts.problems import quote
from runs.errors import Refusal
from runs.iterations.manifests.files import Files, NoFiles, Place, SnapshotFiles
from runs.iterations.manifests.finder import Finder
from runs.iterations.manifests.fixtures import Fixture, Locator
from runs.iterations.manifests.manifest import Manifest
from runs.iterations.manifests.manifest_file import MAX_BYTES, Draft, InvalidManifest, check_size

_MOST_LISTED = 10
_MENTION = re.compile(b"scenarios|datasets")


class Plan(NamedTuple):
    manifest: Manifest
    fixtures: list[Fixture]
    """One for each scenario."""
    sources: Sequence[str] = ()
    """The paths of its datasets and prompts, as they were written."""


def read_plan(files: Files, place: Place, name: str | None = None) -> Plan:
    """Every fault of the manifest and every missing file is in one Refusal, under `name`."""
    name = name or place.manifest
    if (size := files.size(place.manifest)) is None:
        raise Refusal(f"There is no manifest file {quote(name)}.")
    check_size(name, size)
    draft = Draft(name, files.read(place.manifest), files, place)
    fixtures = Locator(files, place, draft.finder, draft.faults).locate(draft.manifest)
    return Plan(draft.finish(), fixtures, draft.finder.were_read)


def locate(plan: Plan, files: Files, place: Place) -> Plan:
    """The same Plan where its files have other paths. No dataset is read again."""
    manifest, faults = plan.manifest, list[Fault]()
    finder = Finder(files, place, manifest.base_dir, faults)
    fixtures = Locator(files, place, finder, faults).locate(manifest)
    if faults:
        raise InvalidManifest(place.manifest, faults)
    for written in plan.sources:
        finder.find(written)
    variants = tuple(
        each._replace(command=each.command and finder.located(each.command))
        for each in manifest.variants
    )
    return Plan(manifest._replace(variants=variants), fixtures, plan.sources)


def find_manifest(files: SnapshotFiles) -> str:
    """The path of the only file that declares scenarios."""
    named = (path for path in files.visible_files() if path.lower().endswith((".toml", ".json")))
    sizes = {path: files.size(path) or 0 for path in named}
    candidates = [path for path, size in sizes.items() if size <= MAX_BYTES]
    files.read_ahead(candidates)
    mentions = sorted(path for path in candidates if _MENTION.search(files.read(path)))
    # If none can be read, the reader's message about a likely one helps more than "none found".
    found = [path for path in mentions if _declares_scenarios(files, path)] or mentions
    if len(found) == 1:
        return found[0]
    if not found:
        for path, size in sizes.items():
            check_size(path, size)
        raise Refusal("There is no manifest: no .toml or .json file has scenarios or datasets.")
    listed = ", ".join(map(quote, found[:_MOST_LISTED]))
    raise Refusal(f"{len(found):,} files could be the manifest. Name one: {listed}.")


def _declares_scenarios(files: Files, path: str) -> bool:
    with suppress(Refusal):
        return Draft(path, files.read(path), NoFiles(), Place(path)).has_scenarios
    return False
