"""How large a Snapshot and its declarations may be."""

from typing import NamedTuple

from runs.errors import LimitExceeded

MIB = 1024**2
GIB = 1024**3

PIECE_BYTES = 8 * MIB
"""A blob travels and is stored in pieces of exactly this size, but for the last."""


class Limits(NamedTuple):
    snapshot_files: int = 500_000
    snapshot_bytes: int = 20 * GIB
    file_bytes: int = 2 * GIB
    folder_depth: int = 256
    artifacts: int = 20_000
    declaration_bytes: int = MIB

    def check(self, name: str, amount: int, subject: str) -> None:
        """Refuse `subject` if `amount` is past the limit called `name`."""
        allowed = getattr(self, name)
        if amount > allowed:
            raise LimitExceeded(
                f"{subject} is past the limit {name}: {amount:,} is more than {allowed:,}."
            )
