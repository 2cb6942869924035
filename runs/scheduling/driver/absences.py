"""A trace cannot see that a command looked for a missing file, but earlier ones can tell.

Otherwise a pass on a branch that lacks a file would overrule the RED of the branch that has it.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from runs.database import Row, batches
from runs.models import Receipt, Run, TracedInputs
from runs.models.receipts import Judgement
from runs.snapshots.store import Store
from runs.traces import Layout, Trace

MOST_CONSULTED = 10
"""Of a Key's newest Traces. Each passes on the absences that it was given."""
_Key = tuple[int, str]


def with_absences(
    judgements: Sequence[Judgement], origins: Mapping[str, Row]
) -> Iterator[Judgement]:
    """Add to each Trace what its Key has read before and its Snapshot lacks."""
    keys = [
        (origins[each.request]["run__project"], origins[each.request]["key"]) for each in judgements
    ]
    earlier = _earlier_traces([key for key in keys if key[1]])

    @cache
    def ground(run_id: str) -> tuple[Run, Layout]:
        run = Run.objects.select_related("agenda", "snapshot").defer("reused").get(pk=run_id)
        return run, Layout(Store(run.project_id), run.snapshot.digest)

    for each, key in zip(judgements, keys, strict=True):
        trace, origin = each.trace, origins[each.request]
        if key[1] and earlier[key]:
            run, layout = ground(origin["run"])
            home = run.agenda.home(origin["position"]) or ""
            trace = layout.with_absences(trace, home, earlier[key])
        if trace:
            earlier[key].append(trace)
        yield each._replace(trace=trace)


def _earlier_traces(keys: Sequence[_Key]) -> defaultdict[_Key, list[Trace]]:
    digests: defaultdict[_Key, list[str]] = defaultdict(list)
    for batch in batches(keys):
        receipts = Receipt.objects.filter(
            project__in={project for project, _ in batch},
            key__in={key for _, key in batch},
            trace__isnull=False,
        )
        for _, project, key, digest in sorted(
            receipts.values_list("pk", "project", "key", "trace")
        ):
            digests[project, key].append(digest)
    newest = {key: set(listed[-MOST_CONSULTED:]) for key, listed in digests.items()}
    traces = TracedInputs.load(digest for listed in newest.values() for digest in listed)
    return defaultdict(list, {key: [*map(traces.__getitem__, own)] for key, own in newest.items()})
