"""Places in a file, their ids on a page, and what a page attaches to them."""

from hashlib import sha256
from typing import NamedTuple

OLD = "old"
NEW = "new"


class Note(NamedTuple):
    """At a line, at a point of an image, or with neither on the whole file."""

    path: str
    """That of the `Change`, on either side."""
    html: str
    """It is escaped unless it is marked as safe, as a rendered template is."""
    side: str = NEW
    line: int | None = None
    point: tuple[float, float] | None = None
    """Fractions of the image's width and height, from its top left corner."""


def file_anchor(path: str) -> str:
    return f"f{sha256(path.encode()).hexdigest()[:12]}"


def line_anchor(path: str, side: str, line: int) -> str:
    return f"{file_anchor(path)}-{side}-{line}"
