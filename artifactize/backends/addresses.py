"""From the variables that name a database and a storage to settings. No error repeats them."""

from importlib.util import find_spec
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from runs.errors import Refusal

_CONNECTION_DEFAULTS = {
    "application_name": "artifactize",
    # A database that vanishes without a word is noticed in half a minute, not in hours.
    "connect_timeout": "10",
    "keepalives_idle": "15",
    "keepalives_interval": "5",
    "keepalives_count": "3",
}
_STORAGE_OPTIONS = {"endpoint": "endpoint_url", "region": "region_name"}


def connection_parameters(url: str) -> dict[str, Any]:
    """As libpq reads it, so that it means the same to Django, to Huey and to psql."""
    from psycopg import ProgrammingError
    from psycopg.conninfo import conninfo_to_dict

    try:
        if url.startswith(("postgres://", "postgresql://")):
            given = conninfo_to_dict(url)
            # libpq takes what follows an unescaped @ for the host, and would print it.
            if given.get("dbname") and "@" not in f"{given.get('host')}{given['dbname']}":
                return _CONNECTION_DEFAULTS | given
    except ProgrammingError:
        pass
    raise Refusal(
        "DATABASE_URL looks like postgres://USER:PASSWORD@HOST:5432/NAME?sslmode=require, with "
        "libpq's options only. Percent-encode any of @ / % in the password."
    )


def postgres_database(parameters: dict[str, Any]) -> dict[str, Any]:
    options = dict(parameters)
    return {
        "ENGINE": "artifactize.backends.postgres",
        "NAME": options.pop("dbname"),
        **{name.upper(): options.pop(name, "") for name in ("user", "password", "host", "port")},
        "OPTIONS": options,
    }


def s3_storage(url: str) -> dict[str, Any]:
    options = _s3_options(url)
    if not (find_spec("storages") and find_spec("boto3")):
        raise Refusal(
            "ARTIFACTIZE_STORAGE_URL needs the extra s3: `pip install 'artifactize[s3]'`."
        )
    return {"BACKEND": "artifactize.backends.s3.BucketStorage", "OPTIONS": options}


def _s3_options(url: str) -> dict[str, str]:
    try:
        parts = urlsplit(url)
        login, _, bucket = parts.netloc.rpartition("@")
        key, _, secret = login.partition(":")
        query = {_STORAGE_OPTIONS[name]: value for name, value in parse_qsl(parts.query, True)}
        is_whole = bucket and ":" not in bucket and "@" not in parts.path and not parts.fragment
        is_web = query.get("endpoint_url", "https://").startswith(("http://", "https://"))
        if parts.scheme == "s3" and is_whole and is_web and bool(key) == bool(secret):
            keys = {"access_key": unquote(key), "secret_key": unquote(secret)} if key else {}
            place = {"bucket_name": bucket, "location": unquote(parts.path).strip("/")}
            return place | keys | query
    except (KeyError, ValueError):
        pass
    raise Refusal(
        "ARTIFACTIZE_STORAGE_URL looks like "
        "s3://KEY_ID:SECRET@BUCKET/PREFIX?region=REGION&endpoint=https://HOST, "
        "where only the bucket is required. Percent-encode any of @ / ? # % in the secret."
    )
