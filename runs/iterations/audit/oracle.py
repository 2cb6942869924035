from collections.abc import Sequence

from runs.iterations.audit.events import Event
from runs.iterations.audit.golden import Golden
from runs.iterations.audit.types import Audit


def audit(events: Sequence[Event], golden: Golden | None, source_path: str | None = None) -> Audit:
    raise NotImplementedError
