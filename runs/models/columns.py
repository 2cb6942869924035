"""Ids and columns that several models share."""

from enum import StrEnum
from secrets import token_hex
from typing import Any

from django.db import models


def new_id(prefix: str) -> str:
    return f"{prefix}-{token_hex(6)}"


def state_field(states: type[StrEnum], **options: Any) -> "models.CharField[str, str]":
    return models.CharField(max_length=32, choices=[(s.value, s.value) for s in states], **options)


def key_field() -> "models.CharField[str, str]":
    """Blank for an Eval that covers an Artifact without a fingerprint."""
    return models.CharField(max_length=64, blank=True)
