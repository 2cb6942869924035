from django.http import HttpResponse, HttpResponseBase
from ninja import Query, Router
from typing_extensions import TypedDict

from runs.api.common import Call, Page, Paging, Text, answers_with, page_of
from runs.downloads import attachment
from runs.lookups import request_for, the_one
from runs.models.evidence import Evidence
from runs.reports.receipts import execution_of
from runs.snapshots.store import Store
from runs.trees.tree import FILE, Entry

router = Router(tags=["Requests"])


class EvidenceReport(TypedDict):
    path: str
    digest: str
    size: int


@router.get("/requests/{id}/evidence", response=Page[EvidenceReport])
def list_evidence(request: Call, id: str, paging: Query[Paging]) -> HttpResponse:
    """What its command left in the output folder. A reused result has that of its first Run."""
    found = Evidence.objects.of(execution_of(*request_for(request.auth, id)))
    return page_of(found, paging, lambda shown: shown.values("path", "digest", "size"))


@router.get(
    "/requests/{id}/evidence/{path:path}",
    openapi_extra=answers_with("application/octet-stream", partly=True),
)
def download_evidence(request: Call, id: str, path: Text) -> HttpResponseBase:
    located = request_for(request.auth, id)
    files = Evidence.objects.of(execution_of(*located))
    found = the_one(files.filter(path=path), f"evidence {path!r} of {id}")
    entry = Entry(FILE, found.digest, found.size)
    return attachment(request, Store(located.run.project_id), entry, path)
