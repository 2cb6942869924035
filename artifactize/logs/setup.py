"""Sending all that a process has to say through one formatter, so that none of it leaks."""

import logging
import logging.config
import os
import re
import sys
import threading
from collections.abc import Collection
from typing import Any
from urllib.parse import unquote

from django.conf import settings

from artifactize.logs.lines import JsonLines, TextLines
from runs.errors import Refusal
from runs.redaction import never_log

logger = logging.getLogger("artifactize")
_FORMATS = {"json": JsonLines, "text": TextLines}
_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD)$")
_URL_PASSWORD = re.compile(r"://[^/\s:@]*:(\S+)@")


def logging_settings() -> dict[str, Any]:
    usual = "text" if sys.stderr.isatty() else "json"
    lines = _FORMATS[_choice("ARTIFACTIZE_LOG_FORMAT", _FORMATS, usual)]
    level = _choice("ARTIFACTIZE_LOG_LEVEL", ("info", "warning", "error"), "warning").upper()
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"lines": {"()": lines}},
        "handlers": {
            "stderr": {"class": "logging.StreamHandler", "formatter": "lines", "level": level}
        },
        "root": {"handlers": ["stderr"], "level": "WARNING"},
        "loggers": {
            **{package: {"level": level} for package in ("artifactize", "reviews", "runs")},
            # A refused request is routine, and its sender has been told why.
            "django.request": {"level": "ERROR"},
        },
    }


def configure(config: dict[str, Any]) -> None:
    logging.config.dictConfig(config)
    logging.captureWarnings(True)
    sys.excepthook = lambda _, error, __: logger.critical("The process failed.", exc_info=error)
    threading.excepthook = lambda it: logger.error("A thread failed.", exc_info=it.exc_value)
    never_log(settings.SECRET_KEY)
    for name, value in os.environ.items():
        if _SECRET_NAME.search(name):
            never_log(value)
        for password in _URL_PASSWORD.findall(value):
            never_log(unquote(password))


def _choice(variable: str, choices: Collection[str], default: str) -> str:
    if (chosen := os.environ.get(variable, "").lower() or default) not in choices:
        raise Refusal(f"{variable} is one of {', '.join(choices)}, not {chosen!r}.")
    return chosen
