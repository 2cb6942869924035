"""Playing one Batch: loading each scenario, auditing it, and scoring it under each variant."""

import logging
from collections.abc import Callable, Collection, Iterator
from functools import cache, partial
from typing import Any, NamedTuple, TypeVar

from django.db import DatabaseError
from django.utils import timezone

from runs.agents.strict_json import storable
from runs.errors import Refusal
from runs.iterations.audit.driver import Driven, drive
from runs.iterations.audit.events import write_transcript
from runs.iterations.cells import Recording, Spot, columns_of
from runs.iterations.manifests.files import SnapshotFiles
from runs.iterations.manifests.fixtures import Fixture, Loaded, load
from runs.iterations.manifests.manifest import Manifest
from runs.iterations.models import Batch, Iteration
from runs.iterations.playing.prices import PriceList
from runs.iterations.reports.budget import exhausted
from runs.iterations.reports.scoring import broken_row, judged_row, skipped_row
from runs.snapshots.store import DamagedContent, Store
from runs.trees.limits import MIB
from runs.trees.packs import by_size
from runs.trees.tree import Tree, digest_of

logger = logging.getLogger(__name__)
T = TypeVar("T")


class Broken(NamedTuple):
    error: str


class Audited(NamedTuple):
    driven: Driven
    recording: Recording


Audit = Callable[[int, int], Audited | Broken]
"""Of one scenario, given a variant's sweeps and backoff."""


class Stage(Store):
    """What the Batches of one Iteration share, so that a worker reads it once. It never changes."""

    def __init__(self, iteration: Iteration) -> None:
        assert iteration.snapshot
        assert iteration.started_at
        super().__init__(iteration.project_id)
        self.iteration_id, self.started_at = iteration.pk, iteration.started_at
        self.root = iteration.snapshot.digest
        self.manifest = Manifest.from_json(iteration.manifest)
        self._trees: dict[str, Tree] = {}

    def trees(self, digests: Collection[str]) -> dict[str, Tree]:
        self._trees |= super().trees([each for each in digests if each not in self._trees])
        return {digest: self._trees[digest] for digest in digests}


class Player:
    def __init__(self, stage: Stage) -> None:
        self._stage, self._manifest = stage, stage.manifest
        self._files = SnapshotFiles(stage, stage.root)
        self._price = PriceList()
        self.new_blobs: set[bytes] = set()
        """The transcripts of playgrounds, which no Snapshot holds."""

    def play(self, batch: Batch) -> Iterator[dict[str, Any]]:
        """The columns of its Cells. It stops after the first that the budget skips."""
        scenarios, variants = self._manifest.scenarios, self._manifest.variants
        fixtures = [Fixture(*each) for each in batch.fixtures]
        # What cannot be read now is tried again by itself, and breaks only its own cells.
        _guarded(partial(self._files.read_ahead, [p for each in fixtures for p in each.paths]))
        audit = None
        for position in range(batch.start, batch.stop):
            spot = Spot(position, *divmod(position, len(variants)))
            scenario, variant = scenarios[spot.scenario_position], variants[spot.variant_position]
            cell = partial(columns_of, self._stage.iteration_id, spot)
            if reason := self._out_of_budget(position):
                yield cell(skipped_row(scenario, variant, reason))
                return
            fixture = fixtures[spot.scenario_position - batch.start // len(variants)]
            if audit is None or spot.variant_position == 0:
                audit = self._auditor(fixture)
            match audit(variant.sweeps, variant.backoff_ms):
                case Broken(error):
                    yield cell(broken_row(scenario, variant, fixture, error))
                case Audited(driven, recording):
                    yield cell(judged_row(scenario, variant, fixture, driven), recording)

    def _out_of_budget(self, position: int) -> str | None:
        """Of runs or time. What earlier cells cost is known only once they are all stored."""
        elapsed_ms = (timezone.now() - self._stage.started_at).total_seconds() * 1000
        return exhausted(self._manifest.budget, position, 0, max(elapsed_ms, 0))

    def _auditor(self, fixture: Fixture) -> Audit:
        """One audit serves all the variants that sweep alike."""
        loaded = _guarded(partial(load, fixture, self._files))
        if isinstance(loaded, Broken):
            return lambda *_: loaded
        blobs = self._blobs_of(fixture, loaded)

        def audit(sweeps: int, backoff_ms: int) -> Audited:
            driven = drive(
                loaded.events,
                loaded.golden,
                sweeps=sweeps,
                backoff_ms=backoff_ms,
                scenario=loaded.label,
                price=self._price,
            )
            return Audited(driven, Recording(blobs, sweeps, backoff_ms))

        return cache(lambda *watch: _guarded(partial(audit, *watch)))

    def _blobs_of(self, fixture: Fixture, loaded: Loaded) -> list[str]:
        if fixture.transcripts:
            return [self._files.digest(path) for path in fixture.transcripts]
        lines = write_transcript(loaded.events).splitlines(keepends=True)
        parts = [b"".join(part) for part in by_size(lines, MIB)]
        self.new_blobs.update(parts)
        return [digest_of(part) for part in parts]


def _guarded(step: Callable[[], T]) -> T | Broken:
    """Whatever one scenario holds, the others still run."""
    try:
        return step()
    except (Refusal, DamagedContent) as error:
        return Broken(storable(str(error)))
    except DatabaseError:
        raise
    except Exception:
        logger.exception("A cell could not be played.")
        return Broken("The worker failed to play it. Its log says why.")
