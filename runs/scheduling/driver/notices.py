"""Notices as the scheduler's events, and back."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from runs.models import Notice
from runs.models.workers import News
from runs.scheduling.machine import events
from runs.states import ErrorCode, Verdict
from runs.workspaces.reads import Extent, Reads


def post_endings(ended: Iterable[events.AttemptEnded]) -> None:
    Notice.objects.bulk_create(
        Notice(news=News.ATTEMPT_ENDED, details=_details_of(each)) for each in ended
    )


def _details_of(ended: events.AttemptEnded) -> dict[str, Any]:
    details = asdict(ended)
    if reads := ended.result.reads:
        details["result"]["reads"] = list(reads.files), list(reads.folders), reads.extent
    return details


def event_of(notice: Notice) -> events.Event:
    details = notice.details
    match News(notice.news):
        case News.RUN_CANCELLED:
            return events.RunCancelled(**details)
        case News.LANE_CLOSED:
            return events.LaneClosed(**details)
        case News.CLAIM_CHANGED:
            return events.ClaimChanged(**details)
        case News.SIGNED:
            return events.Signed(**details | {"verdict": Verdict(details["verdict"])})
        case News.ATTEMPT_ENDED:
            result = details["result"]
            result["verdict"] = result["verdict"] and Verdict(result["verdict"])
            result["error_code"] = result["error_code"] and ErrorCode(result["error_code"])
            if result.get("reads"):
                files, folders, extent = result["reads"]
                result["reads"] = Reads(frozenset(files), frozenset(folders), Extent(extent))
            return events.AttemptEnded(**details | {"result": events.Result(**result)})
        case News.RUN_OPENED | News.WAIVED | News.WORKER_DRAINING:
            raise ValueError("The leader has to look up what it concerns.")
