"""Large content in a bucket. It fails as a folder does, with an OSError."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import cached_property
from typing import Any

from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from django.core.files.base import ContentFile, File
from storages.backends.s3 import S3Storage

_CLIENT = Config(
    connect_timeout=5,
    read_timeout=30,
    retries={"mode": "standard", "total_max_attempts": 3},
    max_pool_connections=32,
    # Many services that speak S3 lack Amazon's newer checksums, and each read checks its digest.
    request_checksum_calculation="when_required",
    response_checksum_validation="when_required",
)


@contextmanager
def _as_os_errors() -> Iterator[None]:
    try:
        yield
    except ClientError as error:
        # Only the code: the rest of an answer may quote the request's credentials.
        code = error.response.get("Error", {}).get("Code")
        kind = FileNotFoundError if code in ("NoSuchKey", "404") else OSError
        raise kind(f"the bucket answered {code}") from None
    except BotoCoreError as error:
        raise OSError(f"the bucket cannot be reached ({type(error).__name__})") from None


class BucketStorage(S3Storage):  # type: ignore[misc]
    """No file is larger than a piece, so each travels in one request."""

    client_config = _CLIENT

    @cached_property
    def connection(self) -> Any:
        """One for all threads, as clients allow: each request has a thread, and one is slow."""
        return super().connection

    @_as_os_errors()
    def _open(self, name: str, mode: str = "rb") -> "File[bytes]":
        return ContentFile(self._object(name).get()["Body"].read(), name)

    @_as_os_errors()
    def _save(self, name: str, content: "File[bytes]") -> str:
        self._object(name).put(Body=b"".join(content.chunks()))
        return name

    @_as_os_errors()
    def delete(self, name: str) -> None:
        super().delete(name)

    @_as_os_errors()
    def exists(self, name: str) -> bool:
        return bool(super().exists(name))

    @_as_os_errors()
    def listdir(self, name: str) -> tuple[list[str], list[str]]:
        folders, files = super().listdir(name)
        return folders, files

    @_as_os_errors()
    def size(self, name: str) -> int:
        return int(super().size(name))

    @_as_os_errors()
    def get_modified_time(self, name: str) -> datetime:
        modified: datetime = super().get_modified_time(name)
        return modified

    def _object(self, name: str) -> Any:
        return self.bucket.Object(self._normalize_name(name))
