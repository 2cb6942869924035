from collections.abc import Iterable, Sequence
from typing import Any

Event = dict[str, Any]
MAX_TRANSCRIPT_BYTES = 256 * 1024**2


def read_transcript(parts: Sequence[tuple[str, bytes]]) -> list[Event]:
    raise NotImplementedError


def write_transcript(events: Iterable[Event]) -> bytes:
    raise NotImplementedError


def is_event_log(file_name: str) -> bool:
    return file_name.startswith("event_log") and file_name.endswith(".jsonl")
