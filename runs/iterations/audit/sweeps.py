from collections.abc import Sequence

from runs.iterations.audit.events import Event


def repeat(events: Sequence[Event], sweeps: int, backoff_ms: int) -> list[Event]:
    raise NotImplementedError
