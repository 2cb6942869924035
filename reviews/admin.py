"""Adds the release of a claim to the admin's Executions. The engine knows nothing of reviews."""

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from reviews.actions import unclaim
from runs.admin.runs import ExecutionAdmin
from runs.lookups import request_for
from runs.models import Execution
from runs.projects.access import Actor
from runs.states import ExecutionState

admin.site.unregister(Execution)


@admin.register(Execution)
class ClaimableExecutionAdmin(ExecutionAdmin):
    actions = ["release_claims"]

    def offers_actions(self, obj: Execution) -> bool:
        return obj.state == ExecutionState.WAITING_HUMAN and obj.claimant_id is not None

    @admin.action(description="Release the claim")
    def release_claims(self, request: HttpRequest, executions: QuerySet[Execution]) -> None:
        claimed = executions & Execution.objects.waiting_for_people().exclude(claimant=None)
        self.act_on_each(request, claimed, _release, "Released the claim on")


def _release(actor: Actor, execution: Execution) -> None:
    # The Request that began it may have been superseded while others still wait.
    waiting = execution.requests.deferred().values_list("pk", flat=True).first()
    unclaim(actor, request_for(actor, waiting or execution.origin_id))
