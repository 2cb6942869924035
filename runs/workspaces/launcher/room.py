"""Noticing a full disk. What a command exits with then says nothing about what it judges."""

import errno
import os

_LEAST_BYTES = 8 * 1024 * 1024
"""Some file systems refuse writes while they still report a few megabytes."""
_LEAST_FILES = 16
_COMPLAINTS = [os.strerror(number).lower().encode() for number in (errno.ENOSPC, errno.EDQUOT)]


class Room:
    """Look often: a command that fills the disk may well clean up before it ends."""

    def __init__(self, workspace: str) -> None:
        self._disk = os.path.dirname(workspace)  # Out of its commands' reach.
        self._ran_out = False

    def look(self) -> None:
        disk = os.statvfs(self._disk)
        # A file system with no fixed number of blocks or files reports 0 of them.
        self._ran_out |= bool(disk.f_blocks) and disk.f_bavail * disk.f_frsize < _LEAST_BYTES
        self._ran_out |= bool(disk.f_files) and disk.f_favail < _LEAST_FILES

    def shortage(self, exit_code: int | None, output: bytes | bytearray) -> str | None:
        """Why the command's result does not count, if it does not."""
        self.look()
        if self._ran_out:
            return "The worker's disk was full while the command ran. Make room, and try again."
        # A quota, another disk or one large allocation shows only in what the command says.
        if exit_code and any(map(output.lower().__contains__, _COMPLAINTS)):
            return "The command failed, and its log says that a disk is full."
        return None
