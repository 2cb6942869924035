"""Which Receipt applies to a Key, a Snapshot and a Run's trust.

Opening a Run, the scheduler, the Gate and `status` all ask here, and nowhere else.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self

from runs.models import Receipt, Run, TracedInputs
from runs.models.executions import shared_work
from runs.models.receipts import Stub, runs_commands
from runs.planning import Planned
from runs.snapshots.store import Store
from runs.traces import Layout, Trace, outdates

MOST_TRIED = 100
"""Of one Key's Receipts, newest first. Past them, executing is cheaper than searching."""


class Need(NamedTuple):
    """One obligation, as far as reuse is concerned."""

    key: str | None
    home: str | None
    taken: int | None = None
    """The Receipt that its Request has, if it has one. It keeps that one even if outdated."""
    forced_past: int | None = None
    """Only a Receipt newer than this one will do."""


def homes_of(planned: Planned) -> list[str]:
    """The folder of each obligation's target."""
    targets = (planned.plan.artifacts.get(each.artifact) for each in planned.scope.evals)
    return [target.folder if target else "" for target in targets]


def work_for(project_id: int, key: str, criteria: Mapping[str, Any], *, trusted: bool) -> str:
    """The work to join. A trusted Run never waits for the commands of an untrusted one."""
    work = shared_work(project_id, key)
    return trusted_twin(work) if trusted and runs_commands(criteria) else work


def trusted_twin(work: str) -> str:
    return f"{work}:trusted"


class Reuse:
    def __init__(self, project_id: int, snapshot: str, *, trusted: bool) -> None:
        self._project_id, self._trusted = project_id, trusted
        self.layout = Layout(Store(project_id), snapshot)
        self._traces: dict[str | None, Trace] = {}
        self.history: defaultdict[str | None, list[Stub]] = defaultdict(list)
        """All the Receipts of the Keys that were last asked about, newest first."""

    @classmethod
    def of(cls, run: Run) -> Self:
        return cls(run.project_id, run.snapshot.digest, trusted=run.trusted)

    def newest(self, needs: Sequence[Need]) -> list[Stub | None]:
        """For each, the newest Receipt that applies. If that is revoked, no older one counts."""
        self.history.clear()
        receipts = Receipt.objects.filter(project_id=self._project_id)
        keys = {need.key for need in needs if need.key}
        for stub in sorted(receipts.stubs("key", keys), reverse=True):
            self.history[stub.key].append(stub)
        # A result without a Key counts for its own Run alone.
        keyless = [need.taken for need in needs if need.taken and not need.key]
        own: dict[int | None, Stub] = {each.id: each for each in receipts.stubs("id", keyless)}
        candidates = [self.candidates(need) for need in needs]
        self._load(stubs[0] for stubs in candidates if stubs)
        return [
            self._choose(need, stubs) if need.key else own.get(need.taken)
            for need, stubs in zip(needs, candidates, strict=True)
        ]

    def candidates(self, need: Need) -> list[Stub]:
        """The Receipts of its Key that this Run may rely on, whatever they traced."""
        stubs = self.history.get(need.key, [])
        if self._trusted:
            stubs = [stub for stub in stubs if stub.trusted]
        if need.forced_past:
            stubs = [stub for stub in stubs if stub.id > need.forced_past]
        return stubs if need.taken else stubs[:MOST_TRIED]

    def trace_of(self, stub: Stub) -> Trace | None:
        if stub.trace is None:
            return None
        self._load([stub])
        return self._traces[stub.trace]

    def _choose(self, need: Need, candidates: list[Stub]) -> Stub | None:
        if candidates and candidates[0].trace is None:
            return candidates[0]
        for at, stub in enumerate(candidates):
            if at % MOST_TRIED == 1:
                self._load(candidates[at : at + MOST_TRIED])
            if self.layout.holds(trace := self.trace_of(stub), need.home):
                outdated = any(outdates(self.trace_of(newer), trace) for newer in candidates[:at])
                return None if outdated and stub.id != need.taken else stub
        return None

    def _load(self, stubs: Iterable[Stub]) -> None:
        if wanted := {stub.trace for stub in stubs if stub.trace} - self._traces.keys():
            loaded = TracedInputs.load(wanted)
            self.layout.fetch(read for trace in loaded.values() for read in trace.found)
            self._traces |= loaded
