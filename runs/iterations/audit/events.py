"""Transcripts: one JSON event a line. An event keeps its type and its unknown keys."""

from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter
from typing import Any

import msgspec

from runs.artifacts.problems import quote
from runs.errors import Refusal
from runs.iterations.audit.documents import (
    LARGEST_NUMBER,
    check_size,
    is_whole_decimal,
    letters,
    mismatch,
    parse_json,
    read_text,
    why_invalid,
)

Event = dict[str, Any]

MAX_TRANSCRIPT_MIB = 256
MAX_TRANSCRIPT_BYTES = MAX_TRANSCRIPT_MIB * 1024**2

_ENVELOPE: dict[str, type] = {"index": int, "emitted_at_ms": int, "type": str}
_CALL: dict[str, type] = {"tool_call_id": str, "tool_name": str, "status": str}
_OWN_FIELDS: dict[str, dict[str, type]] = {
    "iteration_start": {"iteration": int},
    "iteration_end": {"iteration": int, "iteration_info": object},
    "agent_message_chunk": {"content": str},
    "agent_thought_chunk": {"content": str},
    "tool_call": _CALL | {"raw_input": object},
    "tool_call_update": _CALL,
    "orchestration_decision": {"decision": object},
    "feedback_injected": {"kind": str, "content": str},
    "handoff": {"artifact_id": str, "handoff": dict},
    "budget_exhausted": {"max_iterations": int},
    "loop_stuck": {"max_nudges": int, "last_iteration": int, "tail_excerpt": str},
    "loop_stuck_signal": {"payload": object},
}
_OLDER_TYPES = {
    "turn_start": "iteration_start",
    "turn_end": "iteration_end",
    "plan": "orchestration_decision",
}
_OLDER_FIELDS = {"iteration_info": "turn_info", "decision": "plan"}
_REQUIRED = {kind: _ENVELOPE | {"session_id": str} | own for kind, own in _OWN_FIELDS.items()}
_REQUIRED |= {older: _REQUIRED[kind] for older, kind in _OLDER_TYPES.items()}
_BY_LETTERS = {letters(kind): kind for kind in _REQUIRED}
_STATUSES = ("pending", "in_progress", "completed", "failed")
_ONE_A_LINE = "A transcript holds one JSON object a line."

KNOWN_KINDS = frozenset(_OWN_FIELDS)


def kind_of(event: Event) -> str:
    """The event's type, under its current name."""
    written: str = event["type"]
    return _OLDER_TYPES.get(written, written)


def plan_of(event: Event) -> Any:
    return event["decision"] if "decision" in event else event["plan"]


def info_of(event: Event) -> Any:
    return event["iteration_info"] if "iteration_info" in event else event["turn_info"]


def is_event_log(file_name: str) -> bool:
    """Whether a file belongs to the transcript that its folder holds."""
    return file_name.startswith("event_log") and file_name.endswith(".jsonl")


def read_transcript(parts: Sequence[tuple[str, bytes]]) -> list[Event]:
    """`parts` are the name and content of one file, or of each event log in a folder."""
    if not parts:
        raise Refusal("The folder holds no event_log*.jsonl file.")
    check_transcript_size(parts[0][0], sum(len(content) for _, content in parts))
    events = [event for part in sorted(parts) for event in _read_lines(*part)]
    events.sort(key=itemgetter("index"))
    return events


def read_printed(name: str, content: bytes, defaults: Event) -> list[Event]:
    """In the order of the lines, each of which may leave out the keys of `defaults`."""
    return list(_read_lines(name, content, defaults))


def check_transcript_size(name: str, size: int) -> None:
    check_size(name, size, "a transcript", MAX_TRANSCRIPT_MIB)


def write_transcript(events: Iterable[Event]) -> bytes:
    return msgspec.json.Encoder().encode_lines(events)


def _read_lines(name: str, content: bytes, defaults: Event | None = None) -> Iterator[Event]:
    # str.splitlines would also break at characters that a JSON string may hold.
    lines = read_text(name, content).replace("\r\n", "\n").replace("\r", "\n").split("\n")
    for number, line in enumerate(lines, 1):
        if not line or line.isspace():
            continue
        try:
            event = parse_json(line)
        except ValueError as error:
            raise Refusal(f"{name}:{number}: {why_invalid(error)} {_ONE_A_LINE}") from None
        if defaults and type(event) is dict:
            event = defaults | event
        if fault := _tidy(event):
            raise Refusal(f"{name}:{number}: {fault}")
        yield event


def _tidy(event: Any) -> str | None:
    """Mend what has one meaning, such as 2.0 or "FAILED", and say what else is wrong."""
    if type(event) is not dict:
        return f"{mismatch(dict, event)} {_ONE_A_LINE}"
    kind = event.get("type")
    required = _REQUIRED.get(kind, _ENVELOPE) if type(kind) is str else _ENVELOPE
    for key, expected in required.items():
        if type(event.get(key)) is expected:
            continue
        if key not in event and _OLDER_FIELDS.get(key) not in event:
            return f"{key}: This key is required."
        if expected is int and is_whole_decimal(event[key]):
            event[key] = int(event[key])
        elif expected is not object:
            return f"{key}: {mismatch(expected, event[key])}"
    if not 0 <= event["index"] <= LARGEST_NUMBER:
        return f"index: This must be between 0 and {LARGEST_NUMBER:,}."
    if abs(event["emitted_at_ms"]) > LARGEST_NUMBER:
        return "emitted_at_ms: This is too large for a time in milliseconds."
    if "status" in required and event["status"] not in _STATUSES:
        if (status := event["status"].strip().lower()) not in _STATUSES:
            return f"status: {quote(event['status'])} is not one of {', '.join(_STATUSES)}."
        event["status"] = status
    # Passed over as unknown, a "toolCall" would hide a merge.
    if required is _ENVELOPE and (meant := _BY_LETTERS.get(letters(event["type"]))):
        return f"type: Write {quote(meant)}, not {quote(event['type'])}."
    return None
