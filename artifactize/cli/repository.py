"""Finding the project's root. A fragment of a project could be GREEN while the whole is not."""

import os
from collections.abc import Iterator

from artifactize.cli.output import warn
from runs.artifacts.settings import SETTINGS_FILE, Settings, read_settings
from runs.errors import Refusal

_ONLY_AT_A_ROOT = (SETTINGS_FILE, ".artf", ".artfignore")


def find_root(chosen: str | None) -> str:
    if chosen:
        if not os.path.isdir(chosen):
            raise Refusal(f"--repo {chosen!r} is not a folder.")
        return os.path.realpath(chosen)
    try:
        here = os.getcwd()
    except OSError as error:
        raise Refusal(f"Cannot use the current folder: {error.strerror}.") from None
    root = _root_around(here)
    if root != here:
        warn(f"Using the project in {root}.")
    return root


def settings_of(root: str) -> Settings:
    try:
        with open(os.path.join(root, SETTINGS_FILE), "rb") as file:
            return read_settings(file.read())
    except FileNotFoundError:
        return Settings()
    except OSError as error:
        raise Refusal(f"Cannot read {SETTINGS_FILE}: {error.strerror}.") from None


def _root_around(here: str) -> str:
    outermost = here
    for folder in _upwards(here):
        if _holds(folder, *_ONLY_AT_A_ROOT):
            return folder
        if _holds(folder, "index.artf"):
            outermost = folder
        if _holds(folder, ".git"):
            if folder == outermost:
                break
            # It may be the project, or a home folder under git that must not be uploaded.
            raise Refusal(
                f"This folder is inside the git checkout {folder}, and either could be the "
                f"project. Choose with --repo, or put an {SETTINGS_FILE} in the project's root; "
                "it may be empty.",
                code="ambiguous_root",
            )
    return outermost


def _upwards(folder: str) -> Iterator[str]:
    yield folder
    while folder != (folder := os.path.dirname(folder)):
        yield folder


def _holds(folder: str, *names: str) -> bool:
    return any(os.path.exists(os.path.join(folder, name)) for name in names)
