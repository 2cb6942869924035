"""Dropping a Project's Snapshots, Covers, folders and blobs that nothing needs."""

from collections.abc import Container, Iterable, Iterator
from contextlib import closing
from datetime import datetime
from typing import Any

from django.db.models import Case, Exists, F, OuterRef, Q, QuerySet, Value, When
from django.db.models.functions import Length

from runs.convergence.models import Convergence
from runs.database import batches
from runs.iterations.models import Cell, Iteration
from runs.models import Cover, Evidence, Request, Run, Submission
from runs.projects.models import Project
from runs.retention.marks import BLOBS, COVERS, FOLDERS, Marks, as_text, digests_in
from runs.retention.needs import Draft
from runs.retention.pruning import ROWS_A_STEP, Pruning, erase
from runs.retention.storage import remove_files
from runs.snapshots.models import Blob, Folder, Reservation
from runs.snapshots.reservations import RESERVED
from runs.snapshots.store import Store
from runs.trees.limits import MIB

BYTES_A_STEP = 16 * MIB
_Listed = tuple[object, str, int]


def drop_content(pruning: Pruning, project: Project) -> None:
    expired = expired_reservations(pruning.at).filter(project=project).values_list("pk", flat=True)
    with closing(marks := Marks(Store(project.pk), expired)):
        as_if_gone = _drop_snapshots(pruning, project)
        roots = project.snapshots.values_list("digest", flat=True).iterator()
        marks.add(FOLDERS, (each for each in roots if each not in as_if_gone))
        for kind, digests in _named(project, pruning.as_if_gone):
            marks.add(kind, digests)
        marks.catch_up()
        # From the top down, so that whatever is stored is whole wherever this is cut short.
        covers = Cover.objects.filter(project=project)
        _sweep(pruning, marks, COVERS, covers, Value(0), Length("inputs"))
        folders = Folder.objects.filter(project=project)
        _sweep(pruning, marks, FOLDERS, folders, F("depth"), Length("encoded"))
        blobs, in_pieces = Blob.objects.filter(project=project), Q(pieces__isnull=False)
        rank = Case(When(in_pieces, then=1), default=0)
        size = Case(When(~in_pieces, then="size"), default=0, output_field=Blob.size.field)
        _sweep(pruning, marks, BLOBS, blobs, rank, size)


def expired_reservations(at: datetime) -> QuerySet[Reservation]:
    """An Iteration relies on its own for as long as it runs."""
    running = Iteration.objects.running().filter(
        project=OuterRef("project"), created_at__lte=OuterRef("created_at")
    )
    return Reservation.objects.filter(~Exists(running), created_at__lt=at - RESERVED)


def _drop_snapshots(pruning: Pruning, project: Project) -> set[str]:
    """In a dry run, returns the digests of those that would go."""
    old = project.snapshots.filter(
        Q(used_at=None) | Q(used_at__lt=pruning.cutoff), created_at__lt=pruning.cutoff
    )
    live = project.iterations.filter(live=True)
    if played := set(_digests(live, "pk", "manifest", pruning.as_if_gone, at_once=10)):
        old = old.exclude(digest__among=played)
    if not pruning.dry_run:
        users = (
            Exists(model.objects.filter(snapshot=OuterRef("pk"))) for model in (Run, Iteration)
        )
        pruning.drop_in_steps(old.filter(*(~each for each in users)), "snapshots")
        return set()
    unused = dict(old.values_list("pk", "digest"))
    for model in (Run, Iteration):
        for name, snapshot in model.objects.filter(project=project).values_list("pk", "snapshot"):
            if name not in pruning.as_if_gone:
                unused.pop(snapshot, None)
    pruning.dropped["snapshots"] += len(unused)
    return set(unused.values())


def _named(project: Project, gone: set[str]) -> Iterator[tuple[str, Iterable[str]]]:
    """All that rows name by digest. What a row names after this has read it is reserved."""
    receipts, requests = project.receipts.all(), Request.objects.filter(run__project=project)
    yield COVERS, _digests(receipts, "run", "covers", ())
    yield COVERS, _digests(requests, "run", "covers", gone)
    evidence = Evidence.objects.filter(execution__project=project)
    yield BLOBS, _digests(evidence, "execution", "digest", gone)
    panels = Convergence.objects.filter(project=project).exclude(execution=None)
    yield BLOBS, _digests(panels, "execution", "items", gone, at_once=10)
    # Drafts first, since their comments move to Submissions.
    drafts = Draft.objects.filter(request__run__project=project)
    yield BLOBS, _digests(drafts, "pk", "comments", ())
    yield BLOBS, _digests(drafts, "pk", "viewed", ())
    yield BLOBS, _digests(Submission.objects.filter(project=project), "pk", "comments", ())
    cells = Cell.objects.filter(iteration__project=project, iteration__live=False)
    yield BLOBS, _digests(cells, "iteration", "transcript", gone)


def _digests(
    rows: QuerySet[Any], owner: str, column: str, gone: Container[str], at_once: int = 2000
) -> Iterator[str]:
    """Whatever looks like one, wherever it is in the JSON: to keep too much does no harm."""
    texts = rows.order_by().values_list(owner, as_text(column)).iterator(at_once)
    for some in batches(texts, at_once):
        yield from set(digests_in(" ".join({t for name, t in some if t and name not in gone})))


def _sweep(
    pruning: Pruning, marks: Marks, kind: str, rows: QuerySet[Any], rank: Any, size: Any
) -> None:
    listed = rows.annotate(rank=rank, bytes=size).values_list("rank", "pk", "digest", "bytes")
    for some in _in_steps(marks.unmarked(kind, listed.iterator())):
        locations: list[str] = []
        if not pruning.dry_run:
            marks.catch_up()  # So that little is left to do under the lock.
            with pruning.step():
                marks.catch_up(locked=True)
                unneeded = [name for name, digest, _ in some if not marks.has(kind, digest)]
                chosen = rows.model.objects.filter(pk__in=unneeded)
                present = set(chosen.values_list("pk", flat=True))
                some = [each for each in some if each[0] in present]
                if kind == BLOBS:
                    locations += chosen.exclude(location="").values_list("location", flat=True)
                erase(chosen)
            remove_files(pruning, locations)
        pruning.dropped[kind] += len(some)
        pruning.content_bytes += sum(size for *_, size in some)


def _in_steps(rows: Iterable[_Listed]) -> Iterator[list[_Listed]]:
    step: list[_Listed] = []
    size = 0
    for row in rows:
        step.append(row)
        size += row[2]
        if len(step) == ROWS_A_STEP or size >= BYTES_A_STEP:
            yield step
            step, size = [], 0
    if step:
        yield step
