"""The files of a Run's Snapshot. None of them ever runs in the portal's origin."""

from itertools import accumulate

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import render
from django.urls import register_converter, reverse
from django.urls.converters import PathConverter

from runs.downloads import attachment, download, embeddable, file_in
from runs.errors import NotFound
from runs.lookups import run_for
from runs.models import Run
from runs.projects.access import Actor, project_for
from runs.snapshots.store import Store
from runs.trees.tree import FILE, FOLDER, Entry, find, join
from runs.viewers.changes import Change, between
from runs.views.common import page, paginate
from runs.views.viewing import Viewer

CHANGES_A_PAGE = 500


class FilePath(PathConverter):
    regex = r"[\s\S]+"  # A file's name may hold a line break.


register_converter(FilePath, "file")


@page
def show_file(request: HttpRequest, actor: Actor, run_id: str, path: str = "") -> HttpResponseBase:
    """A file, a link or a folder."""
    run = run_for(actor, run_id)
    if since := request.GET.get("since"):
        return _show_changes(request, run, run_for(actor, since), path)
    store = Store(run.project_id)
    entry = find(store, run.snapshot.digest, path)
    if entry is None:
        raise NotFound(f"The Snapshot has no file {path!r}.")
    tree = store.trees([entry.ref])[entry.ref] if entry.kind == FOLDER else {}
    children = [(name, join(path, name), child) for name, child in tree.items()]
    children.sort(key=lambda child: child[2].kind != FOLDER)
    names = path.split("/")
    whole = Change.unchanged(path, entry)
    context = {
        "project": run.project,
        "run": run,
        "path": path,
        "name": names[-1],
        "folders": zip(names[:-1], accumulate(names, join), strict=False),
        "size": entry.size,
        "downloadable": entry.is_file,
        "shown": None if entry.kind == FOLDER else Viewer(request, run).show([whole])[0],
        "previous": _previous_in_lane(run),
        "children": paginate(request, children),
    }
    return render(request, "files/file.html", context)


@page
def download_file(request: HttpRequest, actor: Actor, run_id: str, path: str) -> HttpResponseBase:
    return download(request, run_for(actor, run_id).snapshot, path)


@page
def show_raw(request: HttpRequest, actor: Actor, run_id: str, path: str) -> HttpResponseBase:
    """By path, so that what a document names is found beside it."""
    run = run_for(actor, run_id)
    entry = file_in(run.snapshot, path)
    if request.GET.get("digest", entry.ref) != entry.ref:
        raise NotFound(f"The Snapshot has another version of {path!r}.")
    neighbours = request.build_absolute_uri(reverse("raw", args=[run.pk, "-"])[:-1])
    return embeddable(request, Store(run.project_id), entry, path, neighbours)


@page
def show_blob(
    request: HttpRequest, actor: Actor, name: str, digest: str, path: str
) -> HttpResponseBase:
    """By digest, so that it is the very content that a Key covers. `path` only names it."""
    store = Store(project_for(actor, name).pk)
    if (size := store.sizes([digest]).get(digest)) is None:
        raise NotFound(f"The Project has no file with the digest {digest}.")
    send = attachment if "download" in request.GET else embeddable
    return send(request, store, Entry(FILE, digest, size), path)


def _previous_in_lane(run: Run) -> str | None:
    """The id of the last Run before it that had other files."""
    if not run.lane_id:
        return None
    earlier = Run.objects.filter(lane=run.lane_id, created_at__lt=run.created_at)
    others = earlier.exclude(snapshot=run.snapshot_id).order_by("created_at")
    return others.values_list("pk", flat=True).last()


def _show_changes(request: HttpRequest, run: Run, since: Run, path: str) -> HttpResponseBase:
    if since.project_id != run.project_id:
        raise NotFound(f"{run.project} has no Run {since.pk}.")
    store = Store(run.project_id)
    changes = [
        change
        for change in between(store, since.snapshot.digest, run.snapshot.digest)
        if not path or any(f"{each}/".startswith(f"{path}/") for each in change[:2])
    ]
    viewer = Viewer(request, run, since)
    listed = Paginator(changes, CHANGES_A_PAGE).get_page(request.GET.get("page"))
    context = {
        "project": run.project,
        "run": run,
        "since": since,
        "path": path,
        "viewer": viewer,
        "listed": listed,
        "files": viewer.show(changes if viewer.alone else listed),
    }
    return render(request, "files/changes.html", context)
