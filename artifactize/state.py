"""The state folder: the database, the content store and the secrets of one installation."""

import json
import os

from runs.errors import Refusal, Unavailable

STATE_VARIABLE = "ARTIFACTIZE_STATE_DIR"
KEY_VARIABLE = "ARTIFACTIZE_SECRET_KEY"
URL_VARIABLE = "ARTIFACTIZE_PUBLIC_URL"
SHORTEST_KEY = 32
DATABASE_FILE = "artifactize.sqlite3"
_SERVER_FILE = "server.json"
_POSTGRESQL_FILE = "on_postgresql"


class NoInstallation(Refusal):
    code = "no_installation"
    fix = "Give the server's --state-dir and environment, or start one with `artifactize serve`."

    def __init__(self, place: str) -> None:
        self.cause = f"There is no installation in {place}."
        super().__init__(f"{self.cause} {self.fix}")


def state_folder(chosen: str | None = None) -> str:
    if chosen := chosen or os.environ.get(STATE_VARIABLE):
        return os.path.abspath(chosen)
    from platformdirs import user_data_dir

    return user_data_dir("artifactize", appauthor=False)


def create(folder: str) -> None:
    os.makedirs(folder, mode=0o700, exist_ok=True)
    # A state folder inside a checkout must never become part of a Snapshot or a commit.
    write_private(os.path.join(folder, ".gitignore"), "*\n", replace=False)


def note_database(folder: str) -> None:
    """Once the folder has joined an installation."""
    if os.environ.get("DATABASE_URL"):
        text = "No command uses this folder without DATABASE_URL.\n"
        write_private(os.path.join(folder, _POSTGRESQL_FILE), text, replace=False)


def check_database(folder: str) -> None:
    """Else a nightly backup that lacks the variable would save an old or empty SQLite database."""
    note = os.path.join(folder, _POSTGRESQL_FILE)
    if not os.environ.get("DATABASE_URL") and os.path.exists(note):
        raise Unavailable(
            f"The installation in {folder} is on PostgreSQL, and DATABASE_URL is not set. Set it. "
            f"To go back to SQLite, delete {note} and run `artifactize doctor --adopt`."
        )


def check_installation(folder: str) -> None:
    """Before anything is written, so that a mistyped folder does not become an installation."""
    check_database(folder)
    if not (os.environ.get("DATABASE_URL") or os.path.exists(os.path.join(folder, DATABASE_FILE))):
        raise NoInstallation(f"{folder}, and DATABASE_URL is not set")


def read_server(folder: str) -> dict[str, str]:
    """The `url`, `public_url` and owner's `token` that the last `serve` left, if there was one."""
    try:
        with open(os.path.join(folder, _SERVER_FILE)) as file:
            return dict(json.load(file))
    except (OSError, ValueError):
        return {}


def write_server(folder: str, *, url: str, public_url: str, token: str) -> None:
    server = {"url": url, "public_url": public_url, "token": token}
    write_private(os.path.join(folder, _SERVER_FILE), json.dumps(server))


def secret_key(folder: str) -> str:
    """From the environment, else from the folder, where the first start puts one."""
    from secrets import token_urlsafe

    if KEY_VARIABLE in os.environ:
        if len(key := os.environ[KEY_VARIABLE].strip()) < SHORTEST_KEY:
            raise Refusal(
                f"{KEY_VARIABLE} needs {SHORTEST_KEY} characters or more. "
                "For a new installation, `openssl rand -hex 32` makes one."
            )
        return key
    path = os.path.join(folder, "secret_key")
    write_private(path, token_urlsafe(50), replace=False)
    with open(path) as file:
        return file.read().strip()


def write_private(path: str, text: str, *, replace: bool = True) -> None:
    """Write a file that only its owner can read. No reader ever sees it half written."""
    from contextlib import suppress
    from tempfile import mkstemp

    if not replace and os.path.exists(path):
        return
    descriptor, draft = mkstemp(dir=os.path.dirname(path))
    with open(descriptor, "w") as file:
        file.write(text)
        file.flush()
        os.fsync(descriptor)
    if replace:
        os.replace(draft, path)
        return
    with suppress(FileExistsError):  # Another process got there first, and its text stands.
        os.link(draft, path)
    os.unlink(draft)
