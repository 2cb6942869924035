"""Forecasting and starting a calibration. Its manifest is stored as a Snapshot, like any other."""

from typing import NamedTuple

from typing_extensions import TypedDict

from runs.errors import Refusal
from runs.iterations.actions import forecast_iteration, start_iteration
from runs.iterations.calibration.manifest import Calibration, manifest_of
from runs.iterations.calibration.signoffs import Past, playable, standing_signoffs
from runs.iterations.forecasts import Forecast
from runs.iterations.manifests.files import Place
from runs.iterations.manifests.manifest_file import InvalidManifest
from runs.iterations.manifests.writing import write_manifest
from runs.iterations.models import Iteration
from runs.projects.access import Actor
from runs.projects.models import Project, Role
from runs.snapshots.blobs import store_blobs
from runs.snapshots.folders import store_folders
from runs.snapshots.store import Store
from runs.trees.tree import FILE, Entry, build, digest_of

MANIFEST = "calibration.toml"


class Prepared(NamedTuple):
    past: Past
    manifest: str
    snapshot: str


class CalibrationForecast(TypedDict):
    signoffs: int
    failed: int
    """By people."""
    left_out: dict[str, int]
    summary: str
    manifest: str
    snapshot: str
    """It holds the manifest alone. Starting an Iteration on it plays just what was forecast."""
    forecast: Forecast


def prepare_calibration(actor: Actor, project: Project, calibration: Calibration) -> Prepared:
    actor.require(project, Role.MEMBER, "calibrate a reviewer")
    past = playable(standing_signoffs(project, calibration.selector), calibration.limit)
    if not past.signoffs:
        where = f"{calibration.selector}: " if calibration.selector else ""
        raise Refusal(where + past.in_words(), code="no_signoffs")
    manifest = write_manifest(manifest_of(calibration, past))
    store, content = Store(project.pk), manifest.encode()
    root, trees = build({MANIFEST: Entry(FILE, digest_of(content), len(content))})
    store_blobs(store, [content])
    store_folders(store, trees)
    return Prepared(past, manifest, root)


def forecast_calibration(
    actor: Actor, project: Project, prepared: Prepared, *, force: bool = False
) -> CalibrationForecast:
    past, manifest, snapshot = prepared
    try:
        forecast = forecast_iteration(actor, project, snapshot, Place(MANIFEST), force=force)
    except InvalidManifest as invalid:
        raise _in_its_own_terms(invalid) from None
    return {
        "signoffs": len(past.signoffs),
        "failed": past.failed,
        "left_out": {why.value: count for why, count in past.left_out.items()},
        "summary": past.in_words(),
        "manifest": manifest,
        "snapshot": snapshot,
        "forecast": forecast,
    }


def start_calibration(
    actor: Actor, project: Project, prepared: Prepared, *, force: bool = False
) -> Iteration:
    """A second click does not pay for it again."""
    running = project.iterations.running().filter(snapshot__digest=prepared.snapshot)
    try:
        return running.first() or start_iteration(
            actor, project, prepared.snapshot, Place(MANIFEST), force=force
        )
    except InvalidManifest as invalid:
        raise _in_its_own_terms(invalid) from None


def _in_its_own_terms(invalid: InvalidManifest) -> Refusal:
    """The lines of a manifest that nobody wrote would help nobody."""
    return Refusal("\n".join(dict.fromkeys(fault.message for fault in invalid.faults)))
