"""After any history and a prune, all that is kept reads as it did. `SEEDS=100` tries more."""

import os
import random
from contextlib import suppress
from unittest.mock import patch

import pytest
from django.apps import apps
from django.urls import get_resolver
from django.utils import timezone

from reviews.actions import claim, submit
from reviews.answers import Comment
from reviews.drafts import edit_draft
from runs.actions.lanes import end_lane
from runs.actions.receipts import revoke_receipt
from runs.actions.repeats import run_again
from runs.actions.runs import cancel_run
from runs.actions.savings import tally_savings
from runs.actions.waivers import waive
from runs.errors import Refusal
from runs.iterations.models import Iteration
from runs.iterations.reading import report_of, transcript_of
from runs.iterations.sharing import pin_baseline
from runs.lookups import request_for
from runs.models import Lane, Notice, Receipt, Request, Run
from runs.options import Selection
from runs.planning import forget_planners, plan_selection
from runs.projects.access import Actor
from runs.reports.forecast import forecast
from runs.reports.gate import gate_of
from runs.reports.receipts import report_receipt
from runs.reports.runs import report_run
from runs.reports.trends import trends_of
from runs.retention import actions
from runs.snapshots.models import Blob, Snapshot
from runs.snapshots.store import Store
from runs.states import Verdict
from runs.trees.tree import digest_of
from tests.runs.retention.inventory import FATES
from tests.runs.retention.support import Killed, assert_whole, before_step, kill, pass_days, prune
from tests.runs.views.pages import client_of
from tests.support import iterations
from tests.support.api import Api
from tests.support.declarations import artf, command, signoff
from tests.support.routes import api_routes, openapi_document, private_routes
from tests.support.specimens import api_names, page_address

CHECK = """cat ../words; tr a-z A-Z < a | tee "$ARTIFACTIZE_OUTPUT_DIR/loud"
case $(cat a) in red*) exit 1;; crash*) kill -9 $$;; esac"""
UNTOUCHED = [apps.get_model(name) for name in FATES["never touched"].split()]


class History:
    def __init__(self, seed, team, engine):
        self.random, self.team, self.engine = random.Random(seed), team, engine
        self.signer = Actor(team.maintainer)
        self.files = {
            "code/index.artf": artf("code", {"test": command("sh", "-c", CHECK)}),
            "docs/index.artf": artf("docs", {"read": signoff()}),
            "docs/part/index.artf": artf("part", {"read": signoff("code")}),
            **dict.fromkeys(("code/a", "docs/a", "docs/part/a", "words", "other/a"), "first"),
        }

    def go_on(self):
        deeds = [self.verify] * 6 + [self.sign] * 2 + [self.draft, self.waive, self.revoke]
        deeds += [self.again, self.close, self.iterate, self.wait]
        with suppress(Refusal, IndexError):
            self.random.choice(deeds)()
        self.engine.settle()

    def one(self, rows):
        return self.random.choice(list(rows))

    def request(self, **such):
        rows = Request.objects.filter(**such).order_by("run__created_at", "position")
        return request_for(self.signer, self.one(rows).pk)

    def verify(self):
        choose = self.random.choice
        for path in self.random.sample([each for each in self.files if "." not in each], 2):
            if choose([True, False]):
                self.files[path] = choose(["red", "crash", "crash", "good"]) + choose("123")
        for _ in range(choose([1, 1, 2])):  # The second joins the first's work.
            options = choose([{}, {}, {"reuse_only": ["runtime"]}, {"selectors": ["docs"]}])
            lane = choose(["main", "main", "main", "topic", None])
            run = self.engine.submit(
                self.team.member, self.team.project, self.files, lane=lane, **options
            )
        if choose([True, False, False, False]):
            cancel_run(self.signer, run)

    def comment(self):
        blob = digest_of(self.files["docs/a"].encode())
        return Comment(path="docs/a", text="Why?", line=1, blob=blob)

    def sign(self):
        claim(self.signer, located := self.request(status="DEFERRED"))
        submit(self.signer, located, self.one(Verdict), {}, "Read.", [self.comment()])

    def draft(self):
        said = self.comment().model_dump()
        edit_draft(self.signer, self.request(kind="human"), lambda it: it.comments.append(said))

    def waive(self):
        waive(self.signer, self.request(status__in=["ERROR", "RED"], kind="runtime"), "Known.")

    def revoke(self):
        revoke_receipt(self.signer, self.one(Receipt.objects.order_by("pk")), "A mistake.")

    def again(self):
        run_again(self.signer, self.one(Run.objects.all()))

    def close(self):
        end_lane(self.one(Lane.objects.open().order_by("pk")))

    def iterate(self):
        files = iterations.matrix(iterations.with_usage(input_tokens=self.random.randrange(3)))
        iteration = iterations.played(self.team.member, self.team.project, files)
        if self.random.random() < 0.3:
            pin_baseline(self.signer, iteration)

    def wait(self):
        tally_savings(timezone.now())
        pass_days(self.random.choice([2, 8, 40]))


def readings(project):
    """By what it is about, all that users can ask for."""
    forget_planners(unused_seconds=0)
    store, read = Store(project.pk), {"charts": trends_of(project, timezone.now())}
    for model in UNTOUCHED:
        rows = model.objects.order_by("pk")
        read[model] = list(
            (rows.exclude(event="server.pruned") if hasattr(model, "event") else rows).values()
        )
    for receipt in Receipt.objects.all():
        report, execution = report_receipt(receipt), receipt.execution
        blobs = [each.digest for each in execution.evidence.all()]
        blobs += store.sizes(each["blob"] for each in report["comments"])
        waived = receipt.request.execution if receipt.waiver else None
        read[receipt] = report, execution.log(), store.blobs(blobs), waived and waived.log()
    for run in Run.objects.all():
        read[run] = report_run(run), gate_of(run)
    for snapshot in Snapshot.objects.filter(runs__isnull=False).distinct():
        planned = plan_selection(snapshot, Selection(), protect=False)
        read[snapshot] = forecast(snapshot, planned, Selection(), {}, trusted=False)
    for iteration in Iteration.objects.all():
        read[iteration] = report_of(iteration), list(map(transcript_of, iteration.cells.all()))
    return read


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", "3"))))
@patch.object(Notice, "await_effects", lambda _: None)  # The test itself steps the leader.
def test_what_is_kept_is_whole_and_reads_as_before(seed, team, engine):
    history = History(seed, team, engine)
    actions.set_period(7)
    dropped = 0
    for days in (8, 40):
        for _ in range(20):
            history.go_on()
        tally_savings(timezone.now())
        pass_days(days)
        before = readings(team.project)
        with before_step(history.random.randrange(6), kill), suppress(Killed):
            actions.prune()
        assert_whole()
        prune()
        assert_whole()
        after = readings(team.project)
        assert after == {about: before[about] for about in after}
        assert {type(each) for each in before.keys() - after.keys()} <= {Run, Snapshot, Iteration}
        assert not any(prune()["dropped"].values())
        dropped += len(before) - len(after)
    assert dropped


@pytest.mark.slow
def test_every_page_and_route_answers_as_before_or_says_what_was_pruned(team, things):
    client, api = client_of(team.owner), Api(team.owner, team.project, can_sign=True)
    routes = [each for each in api_routes(openapi_document(), things) if each.method == "GET"]
    pages = [page_address(things, route) for route in private_routes(get_resolver())]
    pages += [each.get_absolute_url() for m in (Run, Request, Receipt) for each in m.objects.all()]
    names = api_names(things)

    def answers():
        found = {each: client.get(each).status_code for each in pages}
        return found | {repr(each): each.call(api, names).status_code for each in routes}

    pass_days(2)
    before, blobs = answers(), Blob.objects.count()
    things.webhook.deliveries.update(due_at=None)
    prune(1)
    changed = {each for each, status in answers().items() if status != before[each]}
    assert all("deliver" in each for each in changed), changed
    assert Blob.objects.count() == blobs
