"""Sending a Snapshot's file. A large one goes a piece at a time, as its reader takes it."""

import json
import re
from collections.abc import AsyncIterator, Iterable, Iterator

from asgiref.sync import sync_to_async
from django.db import connection
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.utils.http import content_disposition_header

from runs.errors import NotFound, Refusal
from runs.snapshots.models import Snapshot
from runs.snapshots.store import Store
from runs.trees.limits import PIECE_BYTES
from runs.trees.tree import Entry, find
from runs.viewers.contents import MEDIA_TYPES, suffix_of

_STREAMED_BYTES = 2 * PIECE_BYTES
_RANGE = re.compile(r"bytes=(\d{1,18})-(\d{0,18})")
# Never a script's type: the portal's own pages may run any script of their origin.
_EMBEDDED = MEDIA_TYPES | {
    **dict.fromkeys(("html", "htm"), "text/html; charset=utf-8"),
    **{name: f"font/{name}" for name in ("woff", "woff2", "ttf", "otf")},
    "css": "text/css; charset=utf-8",
    "svg": "image/svg+xml",
}


class BadRange(Refusal):
    status = 416
    code = "bad_range"


def file_in(snapshot: Snapshot, path: str) -> Entry:
    entry = find(Store(snapshot.project_id), snapshot.digest, path)
    if entry is None or not entry.is_file:
        raise NotFound(f"The Snapshot has no file {path!r}.")
    return entry


def download(request: HttpRequest, snapshot: Snapshot, path: str) -> HttpResponseBase:
    return attachment(request, Store(snapshot.project_id), file_in(snapshot, path), path)


def attachment(
    request: HttpRequest, store: Store, entry: Entry, path: str, longest_range: int | None = None
) -> HttpResponseBase:
    """As a file that a browser saves, and will not run."""
    start, end = 0, entry.size
    if asked := _RANGE.fullmatch(request.headers.get("Range", "")):
        start = int(asked[1])
        longest = longest_range or entry.size
        end = min(int(asked[2]) + 1 if asked[2] else end, end, start + longest)
        if start >= end:
            raise BadRange(f"{path} has {entry.size:,} bytes.")
    response = response_of(_between(store, entry.ref, start, end), end - start)
    response.status_code = 206 if asked else 200
    response["Content-Type"] = "application/octet-stream"
    if asked:
        response["Content-Range"] = f"bytes {start}-{end - 1}/{entry.size}"
    response["Accept-Ranges"] = "bytes"
    response["Content-Disposition"] = content_disposition_header(True, path.split("/")[-1]) or ""
    response["Content-Security-Policy"] = "sandbox; default-src 'none'"
    return response


def embeddable(
    request: HttpRequest, store: Store, entry: Entry, path: str, neighbours: str = ""
) -> HttpResponseBase:
    """For a page to show. It runs no script, and loads only from the address `neighbours`."""
    suffix = suffix_of(path)
    if suffix not in _EMBEDDED:
        return attachment(request, store, entry, path)
    # A player asks for all the rest of a recording, and comes back for what it did not get.
    is_recording = _EMBEDDED[suffix].startswith(("audio/", "video/"))
    response = attachment(request, store, entry, path, PIECE_BYTES if is_recording else None)
    response["Content-Type"] = _EMBEDDED[suffix]
    del response["Content-Disposition"]
    policy = [
        "default-src 'none'",
        f"style-src 'unsafe-inline' {neighbours}",
        *(f"{kind}-src data: {neighbours}" for kind in ("img", "font", "media")),
        "form-action 'none'",
        "base-uri 'none'",
        "frame-ancestors 'self'",
    ]
    # Browsers show no PDF in a sandbox; their readers are apart from the page's origin anyway.
    # The origin is kept so that a page's images are asked for with the session's cookie.
    if suffix != "pdf":
        policy.append("sandbox allow-same-origin" if neighbours else "sandbox")
    response["Content-Security-Policy"] = "; ".join(map(str.strip, policy))
    response["X-Frame-Options"] = "SAMEORIGIN"
    response["X-DNS-Prefetch-Control"] = "off"
    return response


def response_of(parts: Iterator[bytes], size: int) -> HttpResponseBase:
    if size <= _STREAMED_BYTES:
        return HttpResponse(b"".join(parts))
    headers = {"Content-Length": size, "X-Accel-Buffering": "no"}
    return StreamingHttpResponse(_streamed(next(parts), parts), headers=headers)


def transcript_file(request_id: str, events: Iterable[object]) -> HttpResponse:
    lines = "".join(f"{json.dumps(event)}\n" for event in events)
    disposition = content_disposition_header(True, f"event_log-{request_id}.jsonl")
    return HttpResponse(lines, "application/x-ndjson", headers={"Content-Disposition": disposition})


async def _streamed(part: bytes, rest: Iterator[bytes]) -> AsyncIterator[bytes]:
    """A fault in the first part was still told as an error. A later one cuts the answer short."""
    while part:
        yield part
        part = await sync_to_async(_next_of)(rest)


def _next_of(parts: Iterator[bytes]) -> bytes:
    try:
        return next(parts, b"")
    finally:
        connection.close()  # A slow reader should not hold one of PostgreSQL's few connections.


def _between(store: Store, digest: str, start: int, end: int) -> Iterator[bytes]:
    first = start // PIECE_BYTES
    offsets = range(first * PIECE_BYTES, end, PIECE_BYTES)
    for offset, piece in zip(offsets, store.pieces(digest, first), strict=False):
        yield piece[max(start - offset, 0) : end - offset]
