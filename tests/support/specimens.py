"""One of everything in a Project, for the tests that walk every route or model."""

import re
from types import SimpleNamespace

from django.urls import URLResolver, reverse
from django.utils import timezone

from reviews.actions import claim, submit
from reviews.drafts import edit_draft
from reviews.mail.models import Letter
from runs.accounts.members import invite
from runs.accounts.personal import create_token
from runs.actions.savings import tally_savings
from runs.convergence.actions import dismiss_finding, start_convergence
from runs.convergence.models import Convergence
from runs.iterations.sharing import pin_baseline, share_iteration
from runs.lookups import request_for
from runs.projects.access import Actor
from runs.projects.models import Role
from runs.projects.secrets import set_secret
from runs.states import Verdict
from runs.trees.tree import digest_of
from tests.support import iterations, panel_models
from tests.support.declarations import artf, command, review, signoff
from tests.support.models import verdict

PUBLIC = {"login", "login/<secret>", "logout", "healthz", "favicon.ico"}
PUBLIC |= {"password/forgotten", "password/reset/<uidb64>/<token>", "invitations/<secret>"}
PUBLIC |= {"shared/<secret>", "shared/<secret>/cells/<int:position>"}
WITH_CHECKS_OF_THEIR_OWN = ("api/", "^api/", "admin/")

SPELLING = """
cat ../words.txt
mkdir "$ARTIFACTIZE_OUTPUT_DIR/guide" && cp page.md "$ARTIFACTIZE_OUTPUT_DIR/guide"
"""
READER = {"human_tools": {"page": {"builtin": "read", "args": ["page.md"]}}}
GUIDE = {
    "guide/index.artf": artf(
        "guide", {"spelling": command("sh", "-c", SPELLING), "tone": signoff()}, views=READER
    ),
    "guide/page.md": "Welcome.",
    "words.txt": "<b>fine</b>",
}


def specimens(engine, provider, project, member, maintainer):
    def respond(request):
        reviews = "submit_verdict" in request.tool_names
        return verdict("GREEN") if reviews else panel_models.attentive(request)

    provider.respond = respond
    notes = artf("notes", {"clarity": review(), "facts": signoff()})
    reviewed = {"notes/index.artf": notes, "notes/a.md": "Clear."}
    earlier = engine.verify(
        member, project, reviewed | panel_models.app({"a.py": "BUG\nBUG_TOO\nNOISE"})
    )
    located = request_for(signer := Actor(maintainer), earlier.requests.deferred().get().pk)
    claim(signer, located)
    submit(signer, located, Verdict.GREEN, {}, "Checked.")
    convergence = Convergence.objects.get(project=project)
    finding, dismissed = convergence.state["surviving_findings"]
    dismiss_finding(Actor(maintainer), convergence, dismissed, "It is meant.")

    files = iterations.matrix(iterations.CLEAN, variants=iterations.VARIANTS)
    iteration = iterations.played(member, project, files)
    pin_baseline(Actor(maintainer), iteration)
    run = engine.verify(member, project, GUIDE, lane="main")
    waiting = run.requests.deferred().get()
    edit_draft(signer, request_for(signer, waiting.pk), lambda draft: None)
    tally_savings(now := timezone.now())
    Letter.objects.create(run=run, user=maintainer, text="A sign-off waits.", due_at=now)
    return SimpleNamespace(
        run=run,
        signoff=waiting,
        secret=set_secret(signer, project, "DEPLOY_KEY", "hunter-two"),
        invitation=invite(signer, project, Role.MEMBER).invitation,
        token=create_token(signer, project, Role.VIEWER, can_sign=False, ci=False).token,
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
        "judged": things.receipt.request_id,
        "artifact": "guide",
        "tool": "page",
        "digest": digest_of(GUIDE["guide/page.md"].encode()),
        "name": things.secret.name,
        "secret": things.secret.name,
        "user": "viewer",
        "invitation": things.invitation.pk,
        "token": things.token.pk,
    }
    return {name: str(value) for name, value in named.items()}


def template_of(path):
    """A path of the OpenAPI document, with each `{id}` called after what it names."""
    path = path.replace("{id}/evidence", "{judged}/evidence")
    return re.sub(r"(\w+)s/\{id\}", r"\1s/{\1}", path.removeprefix("/api/v1/"))


def private_routes(resolver):
    for each in resolver.url_patterns:
        route = str(each.pattern)
        if route not in PUBLIC and not route.startswith(WITH_CHECKS_OF_THEIR_OWN):
            yield from private_routes(each) if isinstance(each, URLResolver) else [each]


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
