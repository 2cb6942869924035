"""One of everything in a Project, for the tests that walk every route or model."""

from contextlib import contextmanager
from types import SimpleNamespace
from unittest.mock import patch

from django.db import transaction
from django.test import override_settings
from django.urls import reverse
from django.utils import timezone

from reviews.actions import claim, submit
from reviews.drafts import edit_draft
from reviews.mail.models import Letter
from runs.accounts.members import invite
from runs.accounts.models import Failure
from runs.accounts.personal import create_token
from runs.actions.savings import tally_savings
from runs.convergence.actions import dismiss_finding, start_convergence
from runs.convergence.models import Convergence
from runs.forge.actions import turn_on
from runs.iterations.models import Answer
from runs.iterations.sharing import pin_baseline, share_iteration
from runs.lookups import request_for
from runs.projects.access import Actor
from runs.projects.models import Role
from runs.projects.secrets import set_secret
from runs.states import Verdict
from runs.trees.tree import digest_of
from runs.webhooks.actions import add_webhook, ping_webhook
from runs.webhooks.models import Event
from tests.support import iterations, panel_models
from tests.support.declarations import artf, command, review, signoff
from tests.support.models import verdict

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
    Answer.objects.create(id=iteration.pk, project=project, iteration=iteration, created_at=now)
    Failure.objects.create(origin="192.0.2.1", at=now)
    with override_settings(ALLOWED_TARGETS="127.0.0.1"):  # No worker is there to send anything.
        webhook = add_webhook(signer, project, "http://127.0.0.1/hook", Event.values).webhook
        turn_on(signer, project, "team/handbook", "http://127.0.0.1", "ghp_example")
    return SimpleNamespace(
        webhook=webhook,
        delivery=ping_webhook(signer, project, webhook.pk),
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
        "webhook": things.webhook.pk,
        "delivery": things.delivery.pk,
    }
    return {name: str(value) for name, value in named.items()}


def page_address(things, route):
    """A secret link gets a wrong secret."""
    if not route.name:
        return f"/{route.pattern}"
    named = api_names(things)
    named |= {f"{name}_id": value for name, value in named.items()}
    named |= {"name": named["project"], "baseline_id": named["iteration"], "baseline_position": 0}
    named |= {"uidb64": "MQ"}
    return reverse(route.name, kwargs={name: named[name] for name in route.pattern.converters})


@contextmanager
def undone():
    """What happens inside is rolled back, and starts no task, so the specimens serve again."""
    block = transaction.atomic()
    block._from_testcase = True  # As in Django's TestCase, durable blocks may nest in it.
    # A long poll gives its connection back, which would end the transaction.
    with block, patch.object(transaction.get_connection(), "close"):
        yield
        transaction.set_rollback(True)
