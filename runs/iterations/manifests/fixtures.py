"""Finding each scenario's files before anything runs, and loading them when it does."""

import posixpath
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from runs.artifacts.documents import Fault
from runs.artifacts.paths import parent
from runs.artifacts.tables import one_of
from runs.errors import LimitExceeded, Refusal
from runs.iterations.audit.documents import read_json
from runs.iterations.audit.events import MAX_TRANSCRIPT_BYTES, Event, is_event_log, read_transcript
from runs.iterations.audit.golden import Golden, read_golden
from runs.iterations.manifests.files import Files, Place
from runs.iterations.manifests.finder import Finder, named
from runs.iterations.manifests.manifest import LIVE, MOCK, REPLAY, Manifest, Scenario
from runs.iterations.manifests.names import stem
from runs.iterations.playground.forge import Forge
from runs.iterations.playground.scenario import BUILTINS, builtin, read_scenario
from runs.iterations.playground.sweep import sweep
from runs.trees.limits import MIB
from runs.trees.tree import join

_POINTER_NAMES = "merge_captain.scenario.json", "scenario.json", "harn.merge-captain.json"


class Fixture(NamedTuple):
    """One scenario's files, by Snapshot path. `Fixture(*json)` restores it from its JSON array."""

    backend: str
    source: str
    """The path that the manifest gives or, if there are no files, the name of a built-in."""
    transcripts: Sequence[str] = ()
    golden: str | None = None
    scenario: str | None = None
    """A playground's scenario."""
    state: str | None = None
    """The state.json of a playground that harn made."""
    label: str | None = None

    @property
    def paths(self) -> list[str]:
        return [*self.transcripts, *filter(None, [self.golden, self.scenario, self.state])]


class Loaded(NamedTuple):
    events: list[Event]
    golden: Golden | None
    label: str | None
    forge: Forge | None


def load(fixture: Fixture, files: Files) -> Loaded:
    """A Refusal from here breaks the scenario's cells, and no others."""
    golden = load_golden(fixture, files)
    if fixture.transcripts:
        events = read_transcript([(path, files.read(path)) for path in fixture.transcripts])
        return Loaded(events, golden, fixture.label, None)
    forge = load_forge(fixture, files)
    return Loaded(sweep(forge), golden, forge.name, forge)


def load_golden(fixture: Fixture, files: Files) -> Golden | None:
    return read_golden(fixture.golden, files.read(fixture.golden)) if fixture.golden else None


def load_forge(fixture: Fixture, files: Files) -> Forge:
    """A playground as it starts."""
    if fixture.state:
        return Forge.from_state(fixture.state, files.read(fixture.state))
    if fixture.scenario:
        return Forge.from_scenario(read_scenario(fixture.scenario, files.read(fixture.scenario)))
    return Forge.from_scenario(builtin(fixture.source))


class Locator:
    """Adds to `faults` whatever it cannot find, so that all of it is reported at once."""

    def __init__(self, files: Files, place: Place, finder: Finder, faults: list[Fault]) -> None:
        self._files = files
        self._place = place
        self._finder = finder
        self._faults = faults

    def locate(self, manifest: Manifest) -> list[Fixture]:
        paths = [self._finder.resolve(each.backend.path) for each in manifest.scenarios]
        self._files.look_ahead(filter(None, paths))
        fixtures: list[Fixture] = []
        for index, scenario in enumerate(manifest.scenarios):
            try:
                fixtures.extend(self._fixture(scenario))
            except Refusal as refusal:
                key = "scenario" if _builtin_of(scenario) else "path"
                self._faults.append(Fault(("scenarios", index, "backend", key), refusal.detail))
        return fixtures

    def _fixture(self, scenario: Scenario) -> Iterator[Fixture]:
        """Nothing for a backend that the manifest's reader has faulted."""
        kind, written, _ = scenario.backend
        if name := _builtin_of(scenario):
            if fault := one_of(*BUILTINS)(name):
                raise Refusal(f"{fault} For a scenario of your own, give its path.")
            yield Fixture(kind, name)
        elif kind == LIVE:
            yield self._live_playground(written) if written else Fixture(LIVE, scenario.kind)
        elif written and kind == MOCK:
            yield self._mock(self._finder.find(written), written)
        elif written and kind == REPLAY:
            path = self._finder.find(written)
            yield Fixture(REPLAY, written, self._transcripts(path), self._golden_for(path))

    def _live_playground(self, written: str) -> Fixture:
        """It is read now, so that a fault in it is found before anything is paid for."""
        fixture = self._mock(self._finder.find(written), written)._replace(backend=LIVE)
        if fixture.transcripts:
            raise Refusal("This names a recorded transcript. A live scenario needs a playground.")
        load_forge(fixture, self._files)
        load_golden(fixture, self._files)
        return fixture

    def _transcripts(self, path: str) -> list[str]:
        names = None if self._finder.is_file(path) else self._files.names(path)
        parts = (
            [path] if names is None else [join(path, n) for n in sorted(names) if is_event_log(n)]
        )
        sizes = {part: size for part in parts if (size := self._files.size(part)) is not None}
        if not sizes:
            raise Refusal("This folder has no event_log*.jsonl file.")
        if sum(sizes.values()) > MAX_TRANSCRIPT_BYTES:
            raise LimitExceeded("This transcript is past the limit transcript_bytes, 256 MiB.")
        return list(sizes)

    def _golden_for(self, transcript: str) -> str | None:
        folder, name = parent(transcript), stem(transcript)
        candidates = [join(folder, f"{name}.golden.json")]
        if posixpath.basename(folder) == "transcripts":
            candidates.append(join(parent(folder), f"goldens/{name}.json"))
        return self._first_file(*candidates)

    def _mock(self, path: str, written: str) -> Fixture:
        if self._finder.is_file(join(path, "playground.json")):
            state = self._finder.existing(join(path, "state.json"), join(written, "state.json"))
            return Fixture(
                MOCK, written, golden=self._first_file(join(path, "golden.json")), state=state
            )
        file = self._first_file(path, *(join(path, name) for name in _POINTER_NAMES))
        if file is None:
            raise Refusal(f"This folder has no playground.json, {' or '.join(_POINTER_NAMES)}.")
        pointer = self._pointer_in(file)
        if pointer is None:
            return Fixture(MOCK, written, scenario=file)
        transcript, golden = (
            self._pointed_to(file, key, pointer.get(key)) for key in ("transcript", "golden")
        )
        if golden and not self._finder.is_file(golden):
            raise Refusal(f"The golden that {posixpath.basename(file)} names is a folder.")
        label = pointer.get("scenario")
        parts = self._transcripts(transcript or "")
        return Fixture(
            MOCK, written, parts, golden, label=label if isinstance(label, str) else None
        )

    def _pointer_in(self, file: str) -> dict[str, object] | None:
        """harn's older kind of mock only names a transcript. Others are read when they play."""
        if file.endswith((".yaml", ".yml")) or (self._files.size(file) or 0) > MIB:
            return None
        try:
            data = read_json(file, self._files.read(file))
        except Refusal:
            return None
        return data if isinstance(data, dict) and data.get("transcript") is not None else None

    def _pointed_to(self, file: str, key: str, written: object) -> str | None:
        name = posixpath.basename(file)
        if written is None:
            return None
        if not isinstance(written, str):
            raise Refusal(f"The {key} in {name} must be a path.")
        path = self._place.resolve(parent(file), written)
        return self._finder.existing(path, written, f" It is the {key} that {name} names.")

    def _first_file(self, *paths: str) -> str | None:
        path = next(filter(self._finder.is_file, paths), None)
        # Its reader has a lower limit, but sees it only once all of it is in memory.
        if path and (self._files.size(path) or 0) > MAX_TRANSCRIPT_BYTES:
            raise LimitExceeded(f"{named(posixpath.basename(path))} is larger than 256 MiB.")
        return path


def _builtin_of(scenario: Scenario) -> str | None:
    kind, path, name = scenario.backend
    if kind == MOCK:
        return name or (None if path else scenario.id)
    return name if kind == LIVE else None
