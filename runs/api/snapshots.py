from django.http import HttpResponse, HttpResponseBase
from ninja import Field, Router, Schema
from typing_extensions import TypedDict

from runs.api.common import Call, Digest, answer, answers_with, bytes_of, raw_body
from runs.downloads import download
from runs.lookups import snapshot_in
from runs.projects.access import project_for
from runs.snapshots.actions import store_for_upload, upload_archive
from runs.snapshots.blobs import join_blobs, store_blobs
from runs.snapshots.folders import offer_folders
from runs.snapshots.models import SizeLimits
from runs.snapshots.store import Store
from runs.trees.packs import unpack

router = Router(tags=["Snapshots"])
PACK = "each as a 4-byte big-endian length and then its bytes"


class Uploaded(TypedDict):
    snapshot: str
    files: int
    size: int


class Lacking(TypedDict):
    missing_trees: list[str]
    missing_blobs: list[str]


class Pieces(Schema):
    pieces: list[Digest] = Field(max_length=100_000)


class Joined(TypedDict):
    blob: str


@router.post(
    "/projects/{project}/snapshots",
    response=Uploaded,
    openapi_extra=raw_body("A tar, tar.gz or zip of up to 64 MiB."),
)
def upload_snapshot(request: Call, project: str) -> Uploaded:
    snapshot = upload_archive(request.auth, project_for(request.auth, project), bytes_of(request))
    return {"snapshot": snapshot.digest, "files": snapshot.files, "size": snapshot.size}


@router.get(
    "/projects/{project}/snapshots/{snapshot}/files/{path:path}",
    openapi_extra=answers_with("application/octet-stream", partly=True),
)
def download_file(request: Call, project: str, snapshot: str, path: str) -> HttpResponseBase:
    """A file's bytes, or with `Range: bytes=FIRST-LAST` some of them."""
    return download(request, snapshot_in(project_for(request.auth, project), snapshot), path)


@router.post(
    "/projects/{project}/trees",
    response=Lacking,
    openapi_extra=raw_body(f"Encoded folders, children first, {PACK}."),
)
def offer_trees(request: Call, project: str) -> HttpResponse:
    """Stores the folders that are complete. Upload what is missing, then offer them again.

    Once a folder is stored, its digest can be verified as a Snapshot.
    """
    missing = offer_folders(
        _store(request, project), unpack(bytes_of(request)), SizeLimits.current()
    )
    return answer({"missing_trees": missing.trees, "missing_blobs": missing.blobs})


@router.post(
    "/projects/{project}/blobs",
    response={204: None},
    openapi_extra=raw_body(f"Files, or pieces of 8 MiB of larger ones, {PACK}."),
)
def upload_blobs(request: Call, project: str) -> HttpResponse:
    store_blobs(_store(request, project), unpack(bytes_of(request)))
    return HttpResponse(status=204)


@router.post("/projects/{project}/blobs/join", response=Joined)
def join_pieces(request: Call, project: str, body: Pieces) -> Joined:
    """Make one file of pieces that have been uploaded, given by their SHA-256."""
    return {"blob": join_blobs(_store(request, project), body.pieces, SizeLimits.current())}


def _store(request: Call, project: str) -> Store:
    return store_for_upload(request.auth, project_for(request.auth, project))
