"""From what a command read to its Trace, and whether that holds for the Requests that joined it."""

from collections import defaultdict
from collections.abc import Collection, Container, Iterator
from dataclasses import replace
from functools import cached_property

from runs.artifacts.discovery import SUFFIX
from runs.artifacts.model import file_of
from runs.artifacts.paths import lineage, relative
from runs.errors import Refusal
from runs.models import Cover, Run
from runs.models.covers import Inputs
from runs.models.runs import place_of
from runs.planning import plan_run
from runs.reports.changes import Overlay
from runs.scheduling.machine.events import Result
from runs.snapshots.store import Store
from runs.traces import Layout, Read, Trace, Use
from runs.trees.tree import FOLDER, Source
from runs.workspaces.reads import Extent, Reads

_EVERYTHING = [Read("", Use.ASSUMED)]


class Tracer:
    def __init__(self) -> None:
        self._runs: dict[str, _TracedRun] = {}

    def traced(self, result: Result, request: str) -> Result:
        """The result of an attempt on this Request's Snapshot, with its reads as a Trace."""
        if result.reads is None or not (result.verdict or result.error_code):
            return result
        run_id, position = place_of(request)
        return replace(result, reads=None, trace=self._run(run_id).trace(position, result.reads))

    def holds(self, trace: Trace, request: str) -> bool:
        run_id, position = place_of(request)
        traced = self._run(run_id)
        return traced.layout.holds(trace, traced.run.agenda.home(position))

    def keep_only(self, runs: Container[str]) -> None:
        self._runs = {run_id: each for run_id, each in self._runs.items() if run_id in runs}

    def _run(self, run_id: str) -> "_TracedRun":
        if run_id not in self._runs:
            runs = Run.objects.select_related("agenda", "snapshot").defer("reused")
            self._runs[run_id] = _TracedRun(runs.get(pk=run_id))
        return self._runs[run_id]


class _Territory:
    """The paths that one Cover answers for.

    A folder Artifact answers for all that is in it: a narrower fingerprint is a promise.
    """

    def __init__(self, inputs: Inputs, source: Source, *, one_file: bool) -> None:
        self._folders: set[str] = set()
        self._selections: defaultdict[str, list[Layout]] = defaultdict(list)
        for kind, folder, _, files in inputs.values():
            if kind == "folder" and not one_file:
                self._folders.add(folder)
            elif files:
                self._selections[folder].append(Layout(source, files))

    def includes(self, path: str, snapshot: Layout) -> bool:
        above = list(lineage(path))
        # No fingerprint covers a declaration, and nothing was promised about one.
        if not self._folders.isdisjoint(above) and not path.endswith(SUFFIX):
            return True
        entries = (
            selection.entry(relative(path, folder))
            for folder in above
            for selection in self._selections.get(folder, ())
        )
        return any(
            each and (each.kind != FOLDER or each == snapshot.entry(path)) for each in entries
        )


class _TracedRun:
    """It goes by the stored Covers, since planning a large Snapshot would hold the leader up."""

    def __init__(self, run: Run) -> None:
        self.run, self._store = run, Store(run.project_id)
        self.layout = Layout(self._store, run.snapshot.digest)
        self._territories: dict[tuple[str, bool], _Territory] = {}

    def trace(self, position: int, reads: Reads) -> Trace | None:
        beyond = _EVERYTHING
        if reads.extent is Extent.EXACT:
            opened = [Read(path, Use.OPENED) for path in reads.files]
            listed = [Read(path, Use.LISTED) for path in reads.folders]
            beyond = self._beyond_key(position, [*opened, *listed])
        elif reads.extent is Extent.UNTRACED:
            beyond = self._dependencies(position)
        return self.layout.trace(self.run.agenda.home(position) or "", beyond)

    def _dependencies(self, position: int) -> list[Read]:
        try:
            scope = plan_run(self.run).scope
        except Refusal:  # An admin has lowered a limit meanwhile.
            return _EVERYTHING
        paths = scope.dependencies(scope.evals[position])
        return self._beyond_key(position, [Read(path, Use.ASSUMED) for path in paths])

    def _beyond_key(self, position: int, reads: Collection[Read]) -> list[Read]:
        covered = list(self._territories_of(position)) if reads else []
        return [
            read
            for read in reads
            if not any(each.includes(read.path, self.layout) for each in covered)
        ]

    def _territories_of(self, position: int) -> Iterator[_Territory]:
        of_each = bool(file_of(self.run.agenda.evals[position][0]))
        for at, digest in enumerate(self._covers_by_position[position]):
            one_file = of_each and at == 0  # The target comes first.
            if (digest, one_file) not in self._territories:
                territory = _Territory(self._covers[digest], self._source, one_file=one_file)
                self._territories[digest, one_file] = territory
            yield self._territories[digest, one_file]

    @cached_property
    def _covers_by_position(self) -> dict[int, list[str]]:
        return dict(self.run.requests.values_list("position", "covers"))

    @cached_property
    def _covers(self) -> dict[str, Inputs]:
        return Cover.load(each for covers in self._covers_by_position.values() for each in covers)

    @cached_property
    def _source(self) -> Source:
        """The trees that may be asked about are fetched in one query, not one for each Eval."""
        has_each = any(file_of(eval_id) for eval_id, *_ in self.run.agenda.evals)
        trees = {
            files
            for inputs in self._covers.values()
            for kind, _, _, files in inputs.values()
            if files and (has_each or kind != "folder")
        }
        return Overlay(self._store.trees(trees), self._store)
