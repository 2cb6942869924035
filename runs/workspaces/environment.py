"""The little that commands inherit from the worker's environment."""

import os
import re
import sys

MARKER = "ARTIFACTIZE_LAUNCHER"
"""Names the workspace of a launcher and of all that it starts, so that orphans can be found."""

# Version managers' shims look for their toolchains under HOME, which commands do not share.
_TOOLCHAIN_HOMES = {
    "ASDF_DATA_DIR": "~/.asdf",
    "MISE_DATA_DIR": "~/.local/share/mise",
    "PYENV_ROOT": "~/.pyenv",
    "RBENV_ROOT": "~/.rbenv",
    "RUSTUP_HOME": "~/.rustup",
    "VOLTA_HOME": "~/.volta",
}
_TOOLCHAIN_SETTINGS = ("PYENV_VERSION", "RBENV_VERSION", "RUSTUP_TOOLCHAIN")
_URL_PASSWORD = re.compile(r"://(?:[^/\s:@]*:)?([^/\s]+)@")


def search_path() -> str:
    return os.environ.get("PATH", os.defpath)


def toolchain_homes() -> dict[str, str]:
    usual = {name: os.path.expanduser(home) for name, home in _TOOLCHAIN_HOMES.items()}
    found = {name: home for name, home in usual.items() if os.path.isdir(home)}
    return found | _inherit(*_TOOLCHAIN_HOMES, "JAVA_HOME")


def passwords_in(setting: str) -> list[str]:
    """Or tokens, of the URLs that it names."""
    return _URL_PASSWORD.findall(setting)


def for_commands(workspace: str) -> dict[str, str]:
    return {
        **toolchain_homes(),
        **_inherit(*_TOOLCHAIN_SETTINGS),
        "PATH": search_path(),
        "LANG": "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8",
        "HOME": f"{workspace}/home",
        **dict.fromkeys(("TMPDIR", "TMP", "TEMP", "ARTIFACTIZE_TMP_DIR"), f"{workspace}/tmp"),
        "ARTIFACTIZE_WORKSPACE_DIR": f"{workspace}/tree",
        "ARTIFACTIZE_OUTPUT_DIR": f"{workspace}/output",
    }


def for_launcher(workspace: str) -> dict[str, str]:
    """Enough to start the worker's Python. It holds no secret, since commands descend from it."""
    installation = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
    return {
        **_inherit("LD_LIBRARY_PATH"),
        "PYTHONPATH": os.pathsep.join([*map(os.path.abspath, sys.path), installation]),
        "TMPDIR": f"{workspace}/tmp",
        MARKER: workspace,
    }


def _inherit(*names: str) -> dict[str, str]:
    return {name: os.environ[name] for name in names if name in os.environ}
