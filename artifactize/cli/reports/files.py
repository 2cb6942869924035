"""Writing the files, so that none that an earlier command left can pass for this one's."""

import os
from collections.abc import Mapping

from artifactize.cli.reports import junit, markdown, sarif
from artifactize.cli.reports.cases import Report
from runs.errors import Refusal

_RENDERERS = {"junit": junit.render, "sarif": sarif.render, "markdown": markdown.render}
_DEVICES = "/dev/std", "/dev/fd/", "/dev/null", "/dev/tty"


def discard(paths: Mapping[str, str]) -> None:
    """Before the scan, so that they are in no Snapshot, and are gone even if this is killed."""
    problems = []
    for path in paths.values():
        try:
            # A link goes too: a pull request could aim one at any file of the runner.
            if os.path.lexists(path) and not os.path.abspath(path).startswith(_DEVICES):
                os.unlink(path)
        except OSError as error:
            problems.append(f"Cannot replace {path}: {error.strerror}.")
    if len(set(map(os.path.realpath, paths.values()))) < len(paths):
        problems.append("Give each report a file of its own.")
    if problems:
        raise Refusal(" ".join(problems), code="usage")


def write(paths: Mapping[str, str], report: Report) -> None:
    problems = []
    for name, path in paths.items():
        try:
            os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
            _write(path, _RENDERERS[name](report))
        except OSError as error:
            problems.append(f"Cannot write {path}: {error.strerror}.")
    if problems:
        raise Refusal(" ".join(problems))


def _write(path: str, text: str) -> None:
    with open(path, "w", encoding="utf-8", errors="replace", newline="\n") as file:
        file.write(text)
