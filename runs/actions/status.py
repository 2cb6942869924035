"""`status`. It changes nothing, but fingerprint scripts have to run on a worker."""

from runs.actions.commands import printed_for_status
from runs.options import Selection
from runs.planning import plan_selection
from runs.projects.access import Actor
from runs.projects.models import Project
from runs.reports.forecast import forecast
from runs.reports.types import Forecast
from runs.snapshots.actions import ensure_snapshot


def status_of(actor: Actor, project: Project, digest: str, selection: Selection) -> Forecast:
    snapshot = ensure_snapshot(actor, project, digest)
    planned = plan_selection(snapshot, selection, protect=project.protect_criteria)
    printed = printed_for_status(actor, snapshot, planned)
    trusted = actor.rights_in(project).trusted
    return forecast(snapshot, planned, selection, printed, trusted=trusted)
