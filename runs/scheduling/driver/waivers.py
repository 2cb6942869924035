"""What a waiver changes in a Run that is still open."""

from typing import NamedTuple

from runs.models import Receipt, Run
from runs.reports.gate import receipts_now
from runs.reports.requests import requests_of
from runs.scheduling.machine.decisions import RequestUpdate
from runs.states import RequestStatus

_PASSED = (RequestStatus.GREEN, RequestStatus.PROVISIONAL)


class Revision(NamedTuple):
    requests: list[RequestUpdate]
    reused: list[int]


def revision_by(waiver: Receipt, run: Run) -> Revision | None:
    requests = requests_of(run)
    unmet = [
        position
        for position, each in enumerate(requests)
        if each["key"] == waiver.key and each["status"] not in _PASSED
    ]
    stubs = receipts_now(run, [requests[position] for position in unmet])
    waived = {
        position
        for position, stub in zip(unmet, stubs, strict=True)
        if stub and stub.id == waiver.pk and not stub.revocation
    }
    if not waived:
        return None
    updates, reused = [], list(run.reused)
    for position, each in enumerate(requests):
        if position in waived and reused[position]:
            reused[position] = waiver.pk
        elif position in waived:
            updates.append(
                RequestUpdate(each["id"], run.id, RequestStatus.GREEN, waiver.execution_id)
            )
        elif each["status"] == RequestStatus.BLOCKED:
            # The scheduler blocks it again if something else is in its way.
            updates.append(RequestUpdate(each["id"], run.id, RequestStatus.WAIT_DEPENDENCY))
    return Revision(updates, reused)
