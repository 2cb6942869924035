"""The files of a Run's Snapshot. None of them ever runs in the portal's origin."""

from itertools import accumulate

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from runs.downloads import download
from runs.errors import NotFound
from runs.lookups import run_for
from runs.projects.access import Actor
from runs.snapshots.store import Store
from runs.trees.limits import MIB
from runs.trees.tree import FOLDER, find, join
from runs.views.common import page, paginate
from runs.views.previews import image_type, previews

LARGEST_TEXT = MIB


@page
def show_file(request: HttpRequest, actor: Actor, run_id: str, path: str = "") -> HttpResponse:
    """A file, a link or a folder."""
    run = run_for(actor, run_id)
    store = Store(run.project_id)
    entry = find(store, run.snapshot.digest, path)
    if entry is None:
        raise NotFound(f"The Snapshot has no file {path!r}.")
    tree = store.trees([entry.ref])[entry.ref] if entry.kind == FOLDER else {}
    children = [(name, join(path, name), child) for name, child in tree.items()]
    children.sort(key=lambda child: child[2].kind != FOLDER)
    names = path.split("/")
    context = {
        "project": run.project,
        "run": run,
        "name": names[-1],
        "folders": zip(names[:-1], accumulate(names, join), strict=False),
        "file": previews(store, [(path, entry)], LARGEST_TEXT)[0],
        "children": paginate(request, children),
    }
    return render(request, "files/file.html", context)


@page
def download_file(request: HttpRequest, actor: Actor, run_id: str, path: str) -> HttpResponse:
    return download(request, run_for(actor, run_id).snapshot, path)


@page
def show_image(request: HttpRequest, actor: Actor, run_id: str, path: str) -> HttpResponse:
    """Its bytes decide what it is, not its name. Anything else stays a download."""
    response = download(request, run_for(actor, run_id).snapshot, path)
    if response.status_code == 200 and (content_type := image_type(response.content)):
        response["Content-Type"] = content_type
        del response["Content-Disposition"]
    return response
