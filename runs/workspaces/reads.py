"""What a command read of its Snapshot."""

from enum import StrEnum
from typing import NamedTuple


class Extent(StrEnum):
    EXACT = "exact"
    UNTRACED = "untraced"
    """The system could not trace, so the Eval's transitive dependencies count."""
    WHOLE = "whole"
    """Events were lost, so the whole Snapshot counts."""


class Reads(NamedTuple):
    """In Snapshot paths. A kept cache remembers paths that this Snapshot may no longer have."""

    files: frozenset[str] = frozenset()
    """The files that were opened, and the links that lead to anything read."""
    folders: frozenset[str] = frozenset()
    """The folders that were listed: their names count, not their files' content."""
    extent: Extent = Extent.EXACT

    def union(self, other: "Reads") -> "Reads":
        extent = max(self.extent, other.extent, key=list(Extent).index)
        return Reads(self.files | other.files, self.folders | other.folders, extent)


UNTRACED = Reads(extent=Extent.UNTRACED)
