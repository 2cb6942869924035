"""Sending a Snapshot's file. Daphne would buffer a whole response, so large ones go by Range."""

import json
import re
from collections.abc import Iterable, Iterator

from django.http import HttpRequest, HttpResponse
from django.utils.http import content_disposition_header

from runs.errors import LimitExceeded, NotFound, Refusal
from runs.snapshots.models import Snapshot
from runs.snapshots.store import Store
from runs.trees.limits import MIB, PIECE_BYTES
from runs.trees.tree import Entry, find

LARGEST_RESPONSE = 64 * MIB
_RANGE = re.compile(r"bytes=(\d{1,18})-(\d{0,18})")


class BadRange(Refusal):
    status = 416
    code = "bad_range"


def file_in(snapshot: Snapshot, path: str) -> Entry:
    entry = find(Store(snapshot.project_id), snapshot.digest, path)
    if entry is None or not entry.is_file:
        raise NotFound(f"The Snapshot has no file {path!r}.")
    return entry


def download(request: HttpRequest, snapshot: Snapshot, path: str) -> HttpResponse:
    """Always as an attachment that a browser will not run."""
    entry = file_in(snapshot, path)
    start, end = 0, entry.size
    if asked := _RANGE.fullmatch(request.headers.get("Range", "")):
        start = int(asked[1])
        end = min(int(asked[2]) + 1 if asked[2] else end, end, start + LARGEST_RESPONSE)
        if start >= end:
            raise BadRange(f"{path} has {entry.size:,} bytes.")
    elif end > LARGEST_RESPONSE:
        raise LimitExceeded(f"{path} has more than {LARGEST_RESPONSE:,} bytes. Ask for a Range.")
    content = b"".join(_between(Store(snapshot.project_id), entry.ref, start, end))
    response = HttpResponse(content, "application/octet-stream", 206 if asked else 200)
    if asked:
        response["Content-Range"] = f"bytes {start}-{end - 1}/{entry.size}"
    response["Accept-Ranges"] = "bytes"
    response["Content-Disposition"] = content_disposition_header(True, path.split("/")[-1]) or ""
    response["Content-Security-Policy"] = "sandbox; default-src 'none'"
    return response


def transcript_file(request_id: str, events: Iterable[object]) -> HttpResponse:
    lines = "".join(f"{json.dumps(event)}\n" for event in events)
    disposition = content_disposition_header(True, f"event_log-{request_id}.jsonl")
    return HttpResponse(lines, "application/x-ndjson", headers={"Content-Disposition": disposition})


def _between(store: Store, digest: str, start: int, end: int) -> Iterator[bytes]:
    first = start // PIECE_BYTES
    offsets = range(first * PIECE_BYTES, end, PIECE_BYTES)
    for offset, piece in zip(offsets, store.pieces(digest, first), strict=False):
        yield piece[max(start - offset, 0) : end - offset]
