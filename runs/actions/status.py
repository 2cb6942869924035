"""`status`. It changes nothing, but fingerprint scripts have to run on a worker."""

from huey.exceptions import ResultTimeout

from runs.errors import Forbidden, Refusal, Unavailable
from runs.models import Worker
from runs.opening import NOT_TRUSTED
from runs.options import Selection
from runs.planning import plan_selection
from runs.projects.access import Actor
from runs.projects.models import Project
from runs.reports.forecast import forecast
from runs.reports.types import Forecast
from runs.snapshots.actions import ensure_snapshot
from runs.tasks import print_fingerprints

PATIENCE_SECONDS = 30
"""On top of the scripts' own timeouts."""


def status_of(actor: Actor, project: Project, digest: str, selection: Selection) -> Forecast:
    snapshot = ensure_snapshot(actor, project, digest)
    planned = plan_selection(snapshot, selection)
    printed: dict[str, str] | str = {}
    if scripts := planned.scope.scripts:
        if not actor.may_run_commands(project):
            raise Forbidden(f"This needs fingerprint scripts. {NOT_TRUSTED}", code="not_trusted")
        if not Worker.objects.alive().exists():
            raise Unavailable("Fingerprint scripts need a worker, and none is running.")
        patience = PATIENCE_SECONDS + sum(each.timeout_ms for each in scripts.values()) / 1000
        pending = print_fingerprints(snapshot.pk, selection.model_dump())
        try:
            printed = pending.get(blocking=True, timeout=patience, backoff=1, max_delay=0.05)
        except ResultTimeout:
            raise Unavailable("No worker finished the fingerprint scripts in time.") from None
    if isinstance(printed, str):
        raise Refusal(printed, code="fingerprint_failed")
    return forecast(snapshot, planned, selection, printed)
