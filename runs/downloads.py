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
from runs.viewers.contents import MEDIA_TYPES, suffix_of

LARGEST_RESPONSE = 64 * MIB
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


def download(request: HttpRequest, snapshot: Snapshot, path: str) -> HttpResponse:
    return attachment(request, Store(snapshot.project_id), file_in(snapshot, path), path)


def attachment(
    request: HttpRequest, store: Store, entry: Entry, path: str, longest_range: int | None = None
) -> HttpResponse:
    """As a file that a browser saves, and will not run."""
    start, end = 0, entry.size
    if asked := _RANGE.fullmatch(request.headers.get("Range", "")):
        start = int(asked[1])
        longest = longest_range or LARGEST_RESPONSE
        end = min(int(asked[2]) + 1 if asked[2] else end, end, start + longest)
        if start >= end:
            raise BadRange(f"{path} has {entry.size:,} bytes.")
    elif end > LARGEST_RESPONSE:
        raise LimitExceeded(f"{path} has more than {LARGEST_RESPONSE:,} bytes. Ask for a Range.")
    content = b"".join(_between(store, entry.ref, start, end))
    response = HttpResponse(content, "application/octet-stream", 206 if asked else 200)
    if asked:
        response["Content-Range"] = f"bytes {start}-{end - 1}/{entry.size}"
    response["Accept-Ranges"] = "bytes"
    response["Content-Disposition"] = content_disposition_header(True, path.split("/")[-1]) or ""
    response["Content-Security-Policy"] = "sandbox; default-src 'none'"
    return response


def embeddable(
    request: HttpRequest, store: Store, entry: Entry, path: str, neighbours: str = ""
) -> HttpResponse:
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


def transcript_file(request_id: str, events: Iterable[object]) -> HttpResponse:
    lines = "".join(f"{json.dumps(event)}\n" for event in events)
    disposition = content_disposition_header(True, f"event_log-{request_id}.jsonl")
    return HttpResponse(lines, "application/x-ndjson", headers={"Content-Disposition": disposition})


def _between(store: Store, digest: str, start: int, end: int) -> Iterator[bytes]:
    first = start // PIECE_BYTES
    offsets = range(first * PIECE_BYTES, end, PIECE_BYTES)
    for offset, piece in zip(offsets, store.pieces(digest, first), strict=False):
        yield piece[max(start - offset, 0) : end - offset]
