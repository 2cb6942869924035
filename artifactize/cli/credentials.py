"""Which server a command talks to, and with which token."""

import json
import os
from typing import NamedTuple
from urllib.parse import urlsplit

from platformdirs import user_config_dir

from artifactize import state
from runs.errors import Refusal, Unavailable

URL_VARIABLE = "ARTIFACTIZE_URL"
TOKEN_VARIABLE = "ARTIFACTIZE_TOKEN"


class Credentials(NamedTuple):
    url: str
    token: str
    source: str
    """Where they came from, for messages."""


def find_credentials(state_dir: str | None) -> Credentials:
    """A stored token goes only to the address that it was stored with."""
    url, token = (os.environ.get(name, "").strip() for name in (URL_VARIABLE, TOKEN_VARIABLE))
    if url and token:
        return checked(url, token, f"{URL_VARIABLE} and {TOKEN_VARIABLE}")
    login = saved_login()
    if url:
        if login and login.url == checked_url(url):
            return login
        raise Refusal(
            f"{URL_VARIABLE} is set, but {TOKEN_VARIABLE} is not. "
            f"Set it, or run `artifactize login {url}`.",
            code="unauthenticated",
        )
    # `--state-dir` has no other meaning here than "the server that runs on that folder".
    found = (_left_by_serve(state_dir) or login) if state_dir else (login or _left_by_serve(None))
    if found is None:
        raise Unavailable(
            f"No server has run on {state.state_folder(state_dir)}. "
            "Start one with `artifactize serve`, or use your team's with `artifactize login URL`.",
            code="unreachable",
        )
    return checked(found.url, token, f"{found.source} and {TOKEN_VARIABLE}") if token else found


def checked(url: str, token: str, source: str) -> Credentials:
    if not (token and _is_one_word(token)):
        raise Refusal(f"The token from {source} is not one. A token is one word, artf_….")
    return Credentials(checked_url(url), token, source)


def checked_url(url: str) -> str:
    try:
        parts = urlsplit(url)
        has_host = parts.hostname and parts.hostname.encode("idna") and parts.port != 0
        is_plain = _is_one_word(url) and not (parts.username or parts.query or parts.fragment)
        if parts.scheme in ("http", "https") and has_host and is_plain:
            return url.rstrip("/")
    except ValueError:
        pass
    raise Refusal(f"A server's address looks like https://review.example.com, not {url!r}.")


def saved_login() -> Credentials | None:
    file = _login_file()
    try:
        with open(file, "rb") as stream:
            saved = json.load(stream)
        return checked(saved["url"], saved["token"], file)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        raise Refusal(f"Cannot read {file}. Delete it, or run `artifactize login URL`.") from None


def save_login(credentials: Credentials) -> str:
    """Returns the file's path."""
    file = _login_file()
    try:
        os.makedirs(os.path.dirname(file), mode=0o700, exist_ok=True)
        state.write_private(file, json.dumps({"url": credentials.url, "token": credentials.token}))
    except OSError as error:
        raise Refusal(f"Cannot write {file}: {error.strerror}.") from None
    return file


def _left_by_serve(state_dir: str | None) -> Credentials | None:
    folder = state.state_folder(state_dir)
    left = state.read_server(folder)
    return Credentials(left["url"], left["token"], folder) if left else None


def _login_file() -> str:
    return os.path.join(user_config_dir("artifactize", appauthor=False), "login.json")


def _is_one_word(text: str) -> bool:
    return text.isascii() and text.isprintable() and " " not in text
