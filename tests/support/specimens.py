"""One of everything in a Project, for the tests that walk every route or model."""

import re
from types import SimpleNamespace

from django.urls import reverse

from runs.convergence.actions import dismiss_finding, start_convergence
from runs.convergence.models import Convergence
from runs.iterations.sharing import pin_baseline, share_iteration
from runs.projects.access import Actor
from tests.support import iterations, panel_models
from tests.support.declarations import artf, command, review, signoff
from tests.support.models import verdict

GUIDE = {
    "guide/index.artf": artf(
        "guide", {"spelling": command("echo", "<b>fine</b>"), "tone": signoff()}
    ),
    "guide/page.md": "Welcome.",
}


def specimens(engine, provider, project, member, maintainer):
    def respond(request):
        reviews = "submit_verdict" in request.tool_names
        return verdict("GREEN") if reviews else panel_models.attentive(request)

    provider.respond = respond
    reviewed = {"notes/index.artf": artf("notes", {"clarity": review()}), "notes/a.md": "Clear."}
    engine.verify(member, project, reviewed | panel_models.app({"a.py": "BUG\nBUG_TOO\nNOISE"}))
    convergence = Convergence.objects.get(project=project)
    finding, dismissed = convergence.state["surviving_findings"]
    dismiss_finding(Actor(maintainer), convergence, dismissed, "It is meant.")

    files = iterations.matrix(iterations.CLEAN, variants=iterations.VARIANTS)
    iteration = iterations.played(member, project, files)
    pin_baseline(Actor(maintainer), iteration)
    run = engine.verify(member, project, GUIDE, lane="main")
    return SimpleNamespace(
        run=run,
        signoff=run.requests.deferred().get(),
        receipt=run.receipts.get(),
        convergence=convergence,
        finding=finding,
        open_convergence=start_convergence(Actor(member), project, ["x"], {"model": "fake/x"}),
        iteration=iteration,
        open_iteration=iterations.start(member, project, files),
        share=share_iteration(Actor(member), iteration).share,
    )


def api_names(things):
    """A real value for each parameter of an API path."""
    named = {
        "project": things.run.project.name,
        "run": things.run.pk,
        "snapshot": things.run.snapshot.digest,
        "path": "guide/page.md",
        "request": things.signoff.pk,
        "receipt": things.receipt.pk,
        "convergence": things.convergence.pk,
        "finding": things.finding,
        "number": 1,
        "iteration": things.iteration.pk,
        "position": 0,
        "share": things.share.pk,
    }
    return {name: str(value) for name, value in named.items()}


def template_of(path):
    """A path of the OpenAPI document, with each `{id}` called after what it names."""
    return re.sub(r"(\w+)s/\{id\}", r"\1s/{\1}", path.removeprefix("/api/v1/"))


def page_addresses(things, routes):
    """Each route's address, and whether it names something of the Project's."""
    named = api_names(things)
    named |= {f"{name}_id": value for name, value in named.items()}
    named |= {"name": named["project"], "baseline_id": named["iteration"], "baseline_position": 0}
    return {
        reverse(route.name, kwargs={name: named[name] for name in names}): bool(names)
        for route in routes
        for names in [route.pattern.converters]
    }
