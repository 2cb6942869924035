"""What a page can safely show of a file: plain text, or an image that cannot hold a script."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from runs.downloads import LARGEST_RESPONSE
from runs.trees.tree import FOLDER, LINK, Entry, Source

_IMAGE_NAME = re.compile(r"\.(png|jpe?g|gif|webp)\Z", re.IGNORECASE)
_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
}


class Preview(NamedTuple):
    path: str
    entry: Entry
    form: str
    """text, image, link, folder, binary, or large for one that was not read."""
    text: str = ""

    @property
    def downloadable(self) -> bool:
        return self.entry.is_file and self.entry.size <= LARGEST_RESPONSE


def image_type(content: bytes) -> str | None:
    matching = (name for name, start in _SIGNATURES.items() if re.match(start, content, re.DOTALL))
    return next(matching, None)


def previews(source: Source, files: Sequence[tuple[str, Entry]], largest: int) -> list[Preview]:
    """Only files of up to `largest` bytes are read."""
    small = {entry.ref for _, entry in files if entry.is_file and entry.size <= largest}
    contents = source.blobs(small)
    return [_preview(path, entry, contents.get(entry.ref)) for path, entry in files]


def _preview(path: str, entry: Entry, content: bytes | None) -> Preview:
    if entry.kind in (FOLDER, LINK):
        return Preview(path, entry, "folder" if entry.kind == FOLDER else "link")
    if content is None:
        is_image = _IMAGE_NAME.search(path) and entry.size <= LARGEST_RESPONSE
        return Preview(path, entry, "image" if is_image else "large")
    if image_type(content):
        return Preview(path, entry, "image")
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        return Preview(path, entry, "binary")
    return Preview(path, entry, "binary") if "\0" in text else Preview(path, entry, "text", text)
