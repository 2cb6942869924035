"""Watch mode plays a transcript several times over. It neither sleeps nor polls."""

from collections.abc import Sequence
from typing import NamedTuple

from runs.errors import LimitExceeded
from runs.iterations.audit.documents import LARGEST_NUMBER
from runs.iterations.audit.events import Event

MAX_SWEPT_EVENTS = 1_000_000


class Stride(NamedTuple):
    """How far each sweep lies after the one before."""

    indexes: int
    ms: int


def stride_of(events: Sequence[Event], sweeps: int, backoff_ms: int) -> Stride:
    if sweeps > 1 and sweeps * max(len(events), 1) > MAX_SWEPT_EVENTS:
        raise LimitExceeded(
            f"{sweeps:,} sweeps of {len(events):,} events are past the limit of "
            f"{MAX_SWEPT_EVENTS:,} events in all. Lower max_sweeps."
        )
    if sweeps <= 1 or not events:
        return Stride(0, 0)
    span = events[-1]["emitted_at_ms"] - events[0]["emitted_at_ms"]
    stride = Stride(max(event["index"] for event in events) + 1, max(span, 1) + backoff_ms)
    if max(stride) * sweeps > LARGEST_NUMBER:
        raise LimitExceeded(f"The indexes or times of {sweeps:,} sweeps would be too large.")
    return stride


def repeat(events: Sequence[Event], sweeps: int, backoff_ms: int) -> list[Event]:
    stride = stride_of(events, sweeps, backoff_ms)
    copies = [
        event
        | {
            "index": event["index"] + earlier * stride.indexes,
            "emitted_at_ms": event["emitted_at_ms"] + earlier * stride.ms,
        }
        for earlier in range(1, sweeps)
        for event in events
    ]
    return [*events, *copies]
