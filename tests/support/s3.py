"""One bucket on loopback, with the calls of the S3 API that a Django storage makes."""

import os
import threading
from contextlib import contextmanager
from datetime import UTC, datetime
from email.utils import format_datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest import mock
from urllib.parse import parse_qsl, quote, unquote, urlsplit

KEY_ID, SECRET, BUCKET = "sample-key-id", "sample/storage+secret", "content"
OFFLINE = {"AWS_EC2_METADATA_DISABLED": "true", "NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}


class FakeS3:
    def __init__(self):
        self.objects = {}
        self.modified = {}
        self.requests = []
        """The method and the key of each."""
        self.refusal = None
        """A status and a code for every request, such as `(403, "AccessDenied")`."""
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.bucket = self
        endpoint = f"http://127.0.0.1:{self._server.server_port}"
        login = f"{KEY_ID}:{quote(SECRET, safe='')}"
        self.url = f"s3://{login}@{BUCKET}?endpoint={endpoint}&region=us-east-1"
        self.env = {"ARTIFACTIZE_STORAGE_URL": self.url, **OFFLINE}
        """For a server or a worker."""

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    @contextmanager
    def as_default_storage(self):
        """In this process."""
        from django.conf import settings
        from django.test import override_settings

        from artifactize.backends.addresses import s3_storage

        storages = settings.STORAGES | {"default": s3_storage(self.url)}
        with mock.patch.dict(os.environ, OFFLINE), override_settings(STORAGES=storages):
            yield self


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def _serve(self):
        bucket, address = self.server.bucket, urlsplit(self.path)
        name, _, key = unquote(address.path)[1:].partition("/")
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        bucket.requests.append((self.command, key))
        if bucket.refusal:
            self._refuse(*bucket.refusal)
        elif f"Credential={KEY_ID}/" not in self.headers.get("Authorization", ""):
            self._refuse(403, "InvalidAccessKeyId")
        elif name != BUCKET:
            self._refuse(404, "NoSuchBucket")
        elif not key:
            self._list(dict(parse_qsl(address.query)).get("prefix", ""))
        elif self.command == "PUT":
            bucket.modified[key], bucket.objects[key] = datetime.now(UTC), body
            self._answer(200)
        elif self.command == "DELETE":
            bucket.objects.pop(key, None)
            self._answer(204)
        elif key in bucket.objects:
            self._answer(200, bucket.objects[key], bucket.modified.get(key))
        else:
            self._refuse(404, "NoSuchKey")

    do_GET = do_HEAD = do_PUT = do_DELETE = _serve  # noqa: N815

    def _list(self, prefix):
        keys = [key for key in list(self.server.bucket.objects) if key.startswith(prefix)]
        entries = {"".join(key.removeprefix(prefix).partition("/")[:2]) for key in keys}
        listing = "".join(
            f"<CommonPrefixes><Prefix>{prefix}{entry}</Prefix></CommonPrefixes>"
            if entry.endswith("/")
            else f"<Contents><Key>{prefix}{entry}</Key></Contents>"
            for entry in sorted(entries)
        )
        self._answer(200, f"<ListBucketResult>{listing}</ListBucketResult>".encode())

    def _refuse(self, status, code):
        self._answer(status, f"<Error><Code>{code}</Code><Message/></Error>".encode())

    def _answer(self, status, body=b"", modified=None):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Last-Modified", format_datetime(modified or datetime.now(UTC), True))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, *_):
        pass
