"""One record as one line: JSON for a collector, or text for a terminal."""

import json
import logging
import socket
from collections.abc import Mapping
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

from runs.redaction import redact

subject: ContextVar[Mapping[str, str]] = ContextVar("subject")
"""The ids that every line has while one HTTP request is handled."""

_EXTRAS = ("run", "request", "execution", "worker", "method", "path", "status", "milliseconds")
_IDS = ("http_id", "run", "request", "execution")


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return json.dumps(self.fields(record))

    def fields(self, record: logging.LogRecord) -> dict[str, Any]:
        # Django attaches its whole HttpRequest as `request`.
        extras = ((name, getattr(record, name, None)) for name in _EXTRAS)
        said = {
            "message": record.getMessage(),
            **subject.get({}),
            **{name: value for name, value in extras if isinstance(value, str | int | float)},
        }
        if record.exc_info:
            said["traceback"] = self.formatException(record.exc_info)
        return {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat("T", "milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            **{name: redact(it) if isinstance(it, str) else it for name, it in said.items()},
            "host": socket.gethostname(),
            "pid": record.process,
        }


class TextLines(JsonLines):
    def format(self, record: logging.LogRecord) -> str:
        fields = self.fields(record)
        ids = "".join(f" {name}={fields[name]}" for name in _IDS if name in fields)
        text = f"{self.formatTime(record)} {record.levelname} {record.name}: {fields['message']}"
        lines = [*f"{text}{ids}".split("\n"), *fields.get("traceback", "").splitlines()]
        # Indented, so that text from elsewhere cannot pose as a record.
        return "\n    ".join(map(_printable, lines))


def _printable(line: str) -> str:
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in line)
