"""Telling the reader of a log that a denial may be the confinement's."""

import re

from runs.workspaces.confinement.grants import is_within

_DENIALS = ("ermission denied", "EACCES", "peration not permitted")
_ABSOLUTE_PATH = re.compile(r"""(?<![\w./:~-])/[^\s'"`‘’:,;()]+""")  # noqa: RUF001
_NAMED_PATHS = 5
_LONGEST_LINE = 1000


def hint(log: str, workspace: str, *, failed: bool) -> str:
    """A line to add to the log, or nothing."""
    if not any(words in log for words in _DENIALS):
        return ""
    lines = [line for line in log.splitlines() if any(words in line for words in _DENIALS)]
    # A line often starts with the program's own path.
    last_paths = [_ABSOLUTE_PATH.findall(line[-_LONGEST_LINE:])[-1:] for line in lines]
    outside = [path for paths in last_paths for path in paths if not is_within(path, [workspace])]
    if outside:
        denied = ", ".join(list(dict.fromkeys(outside))[:_NAMED_PATHS])
    elif failed and not all(last_paths):
        denied = "a path, a socket or a port"
    else:
        return ""
    return (
        f"\n[artifactize: commands are confined, which may be why this one was denied {denied}. "
        "Write to the workspace, $TMPDIR or $HOME, or ask an admin to grant the path.]\n"
    )
