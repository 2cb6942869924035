"""The proxy and package-index settings of the worker's account, for setups.

Any member can write a setup, so only known settings are taken, and never a credential.
"""

import configparser
import json
import logging
import os
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

logger = logging.getLogger(__name__)

_PIP = "index.url|extra.index.url|find.links|no.index|trusted.host|proxy|cert|(default.)?timeout"
_NPM = "(@[^:]+:)?registry|proxy|https.proxy|noproxy|cafile|strict.ssl"
_CARGO = r"source\..+|registries\..+\.index|http\.(proxy|cainfo)|net\.(offline|retry)"
_CARGO_SHAREABLE = rf"{_CARGO}|(alias|build|net|profile|resolver|target|term)\..+|.+\.protocol"
_VARIABLES = re.compile(
    rf"""
      (HTTPS?|ALL|NO)_PROXY
    | SSL_CERT_(FILE|DIR) | (REQUESTS|CURL)_CA_BUNDLE | NODE_EXTRA_CA_CERTS | GIT_SSL_CAINFO
    | PIP_({_PIP})
    | UV_((DEFAULT_)?INDEX|(EXTRA_)?INDEX_URL|FIND_LINKS|NATIVE_TLS)
    | NPM_CONFIG_({_NPM}) | YARN_NPM_REGISTRY_SERVER | COREPACK_NPM_REGISTRY
    | CARGO_(REGISTRIES_\w+_INDEX|HTTP_(PROXY|CAINFO)|NET_(OFFLINE|RETRY))
    | GO(PROXY|SUMDB|NOSUMDB|NOPROXY|PRIVATE)
    """,
    re.VERBOSE | re.IGNORECASE,
)
# A proxy is often written without its scheme.
_LOGIN = re.compile(r"""(?<=://)[^/\s"]*@|(?<![^\s=",])[^/\s=",:]+:[^/\s"]*@""")
_PATH = re.compile(r"""(?:(?<![^\s="])|(?<=file://))/[^\s"]+""")
_BESIDE_THE_INDEX = re.compile(r"""href=["']\.\./\.\./(\w[\w.-]*)/""")


class Indexes(NamedTuple):
    environment: dict[str, str]
    home_files: dict[str, bytes]
    """By their paths from a workspace's home."""
    paths: list[str]
    """The certificates and local mirrors that the settings name."""


def index_settings(environment: Mapping[str, str], home: Path) -> Indexes:
    variables = {
        name: _without_logins(value, name)
        for name, value in environment.items()
        if _VARIABLES.fullmatch(name)
    }
    cargo = Path(environment.get("CARGO_HOME") or home / ".cargo")
    config = Path(environment.get("XDG_CONFIG_HOME") or home / ".config")
    files = {
        ".npmrc": _taken(home / ".npmrc", _npm_lines),
        ".pip/pip.conf": _taken(home / ".pip/pip.conf", _pip_lines),
        ".config/pip/pip.conf": _taken(config / "pip/pip.conf", _pip_lines),
        ".cargo/config.toml": _taken(cargo / "config.toml", _cargo_lines),
    }
    named = {
        path for text in (*variables.values(), *files.values()) for path in _PATH.findall(text)
    }
    named |= {store for each in named for store in _stores_of(Path(each))}
    # A folder of wheels may be the home itself, which must not be opened for that.
    paths = [each for each in named if not home.resolve().is_relative_to(Path(each).resolve())]
    home_files = {path: text.encode() for path, text in files.items() if text}
    return Indexes(variables, home_files, sorted(filter(os.path.exists, paths)))


def _stores_of(index: Path) -> set[str]:
    """A mirror of PyPI keeps its files beside its pages, which say where."""
    try:
        page = next(index.glob("*/index.html"), None) if index.name == "simple" else None
        text = page.read_text(errors="replace") if page else ""
    except OSError:
        return set()
    return {str(index.parent / name) for name in _BESIDE_THE_INDEX.findall(text)}


def cargo_settings_above(folder: Path) -> Iterator[str]:
    """Those that commands may read. cargo looks in every folder above it, and fails if denied."""
    for parent in folder.parents:
        files = parent / ".cargo/config", parent / ".cargo/config.toml"
        for file in filter(os.path.isfile, files):
            if _is_shareable(file):
                yield str(file)
            else:
                logger.warning(
                    "cargo will fail in workspaces, because %s lies above them and may hold a "
                    "credential. Move the state folder out of %s, or grant it with --allow-read.",
                    file,
                    parent,
                )


def _is_shareable(file: Path) -> bool:
    try:
        text = file.read_text("utf-8-sig")
        keys = [".".join(keys) for keys, _ in _leaves(tomllib.loads(text))]
    except (OSError, ValueError):
        return False
    is_known = all(re.fullmatch(_CARGO_SHAREABLE, key) for key in keys)
    return is_known and not _LOGIN.search(text) and "token" not in text.lower()


def _taken(file: Path, lines_of: Callable[[str], Iterator[str]]) -> str:
    try:
        lines = list(lines_of(file.read_text("utf-8-sig")))
    except (FileNotFoundError, NotADirectoryError):
        return ""
    except (OSError, ValueError, configparser.Error) as error:
        # Only the kind of error: its message may quote a credential.
        logger.warning("Setups go without %s: %s.", file, type(error).__name__)
        return ""
    return _without_logins("".join(f"{line}\n" for line in lines), file)


def _without_logins(text: str, source: object) -> str:
    public, count = _LOGIN.subn("", text)
    if count:
        logger.warning("Setups get the addresses in %s without their logins.", source)
    return public


def _npm_lines(text: str) -> Iterator[str]:
    for line in text.splitlines():
        if re.fullmatch(_NPM, line.partition("=")[0].strip()):
            yield line


def _pip_lines(text: str) -> Iterator[str]:
    parser = configparser.RawConfigParser()
    parser.read_string(text)
    for section in parser.sections():
        if kept := [each for each in parser.items(section) if re.fullmatch(_PIP, each[0])]:
            yield f"[{section}]"
            yield from (f"{key} = {' '.join(value.split())}" for key, value in kept)


def _cargo_lines(text: str) -> Iterator[str]:
    for keys, value in _leaves(tomllib.loads(text)):
        if re.fullmatch(_CARGO, ".".join(keys)):
            yield f"{'.'.join(map(json.dumps, keys))} = {json.dumps(value, default=str)}"


def _leaves(table: Mapping[str, Any], *keys: str) -> Iterator[tuple[tuple[str, ...], object]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _leaves(value, *keys, key)
        else:
            yield (*keys, key), value
