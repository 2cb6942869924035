"""What kind of thing a file is, and what sets two versions apart beside their lines."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from runs.trees.tree import EXECUTABLE, FILE, LINK, Entry
from runs.viewers.characters import BIDI, HIDDEN, UNDECODED

MEDIA_TYPES = {
    **{name: f"image/{name}" for name in ("png", "jpeg", "gif", "webp", "avif", "bmp")},
    **{name: f"audio/{name}" for name in ("wav", "ogg", "flac", "aac")},
    **{name: f"video/{name}" for name in ("mp4", "webm")},
    "jpg": "image/jpeg",
    "ico": "image/x-icon",
    "mp3": "audio/mpeg",
    "m4a": "audio/mp4",
    "opus": "audio/ogg",
    "m4v": "video/mp4",
    "mov": "video/quicktime",
    "ogv": "video/ogg",
    "pdf": "application/pdf",
}
MOST_LINES = 200_000
_MOST_HIDDEN = 20_000
_SIGNATURE = re.compile(
    rb"(?P<png>\x89PNG\r\n\x1a\n)|(?P<jpeg>\xff\xd8\xff)|(?P<gif>GIF8[79]a)"
    rb"|(?P<webp>RIFF....WEBP)|(?P<pdf>%PDF-)",
    re.DOTALL,
)
_RENDERINGS = {
    **dict.fromkeys(("md", "markdown"), "markdown"),
    **dict.fromkeys(("csv", "tsv"), "table"),
    **dict.fromkeys(("html", "htm"), "page"),
    "svg": "image",
}
_KINDS = {FILE: "a plain file", EXECUTABLE: "an executable file", LINK: "a symbolic link"}


@dataclass(frozen=True)
class Content:
    path: str
    entry: Entry
    form: str
    """text, image, audio, video, pdf, binary, or large for one that was not read."""
    suffix: str
    text: str = ""
    """Every byte of it can be had back. A link's text is its target."""

    @cached_property
    def lines(self) -> list[str]:
        """With their endings. As in git and in editors, only a line feed ends one."""
        return io.StringIO(self.text, newline="\n").readlines()

    @cached_property
    def endings(self) -> str:
        feeds, pairs = self.text.count("\n"), self.text.count("\r\n")
        return "" if not feeds else "LF" if not pairs else "CRLF" if pairs == feeds else "mixed"

    @property
    def rendering(self) -> str | None:
        """How else than as lines it can be shown."""
        if self.form == "text":
            return _RENDERINGS.get(self.suffix) if self.entry.is_file and self.text else None
        return None if self.form in ("binary", "large") else self.form


def suffix_of(path: str) -> str:
    _, dot, suffix = path.rpartition("/")[2].rpartition(".")
    return suffix.lower() if dot else ""


def content_of(path: str, entry: Entry, data: bytes | None) -> Content:
    """`data` is None if the file was not read. Its bytes count for more than its name."""
    if entry.kind == LINK:
        return Content(path, entry, "text", "", entry.ref)
    suffix = suffix_of(path)
    if data is not None:
        signature = _SIGNATURE.match(data)
        # A script can start like a GIF or a PDF, and must not be hidden behind a broken picture.
        nameless = not suffix and entry.kind == FILE and b"\0" in data
        if signature and (suffix in MEDIA_TYPES or nameless):
            suffix = str(signature.lastgroup)
        elif b"\0" not in data:
            if data.count(b"\n") > MOST_LINES:
                return Content(path, entry, "large", suffix)
            text = data.decode(errors="surrogateescape")
            if len(text) <= _MOST_HIDDEN or _hidden_in(text) <= _MOST_HIDDEN:
                return Content(path, entry, "text", suffix, text)
    if suffix in MEDIA_TYPES:
        form = "pdf" if suffix == "pdf" else MEDIA_TYPES[suffix].partition("/")[0]
        return Content(path, entry, form, suffix)
    return Content(path, entry, "large" if data is None else "binary", suffix)


def _hidden_in(text: str) -> int:
    return len(text) - len(HIDDEN.sub("", text)) - text.count("\r\n")


def remarks(old: Content | None, new: Content | None) -> Iterator[str]:
    """What a reader of the lines alone could miss."""
    if old and new and old.entry.kind != new.entry.kind:
        yield f"It was {_KINDS[old.entry.kind]}, and is now {_KINDS[new.entry.kind]}."
    elif (only := new or old) and only.entry.kind == LINK:
        yield "It is a symbolic link. The line below is where it leads."
    elif new and new.entry.kind == EXECUTABLE and (not old or old == new):
        yield "It is an executable file."
    if old and new and old.endings and new.endings and old.endings != new.endings:
        yield f"Its line endings were {old.endings}, and are now {new.endings}."
    if not new or new.text.isascii():
        return
    if BIDI.search(new.text):
        yield "It has characters that reorder text. They are marked, and have no effect here."
    if UNDECODED.search(new.text):
        yield "It is not UTF-8. Bytes that cannot be read as such are shown by their values."
