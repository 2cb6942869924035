"""Which Runs, logs, Iterations, Convergences and messages go, and which stay."""

from datetime import timedelta
from unittest.mock import patch

import pytest
from django.db.models import F
from django.urls import reverse
from django.utils import timezone

from reviews.drafts import discard_draft, edit_draft
from reviews.mail.models import Letter
from runs.actions import repeats
from runs.actions.lanes import end_lane
from runs.actions.repeats import run_again
from runs.actions.savings import tally_savings
from runs.actions.waivers import waive
from runs.artifacts.model import PROTECTED_CRITERIA
from runs.auditlog.models import Entry
from runs.convergence.actions import cancel_convergence, start_convergence
from runs.convergence.models import Convergence
from runs.errors import Conflict
from runs.forge import posting
from runs.forge.actions import turn_on
from runs.forge.models import CommitStatus
from runs.forge.reports import due_status
from runs.iterations.models import Answer, Cell, Iteration
from runs.iterations.sharing import pin_baseline, share_iteration
from runs.lookout import look_out, stirred_watches
from runs.lookups import request_for
from runs.models import Call, Evidence, Execution, Lane, Receipt, Run, Worker
from runs.projects.access import Actor
from runs.projects.models import Project
from runs.reports.money import spent_this_month
from runs.reports.trends import trends_of
from runs.retention import actions
from runs.retention.models import Retention
from runs.retention.records import PRUNED_LOG
from runs.retention.tasks import prune_if_due
from runs.webhooks import tasks as webhooks
from runs.webhooks.actions import add_webhook
from runs.webhooks.models import Delivery, Event
from tests.runs.retention.support import before_step, has_file, pass_days, prune, prune_later
from tests.runs.views.pages import client_of, words
from tests.support import iterations, live, panel_models
from tests.support.api import Api, answered, refused
from tests.support.checkouts import by_eval
from tests.support.declarations import artf, command, review, signoff
from tests.support.github import TOKEN
from tests.support.matrices import cases
from tests.support.models import http_error, says, verdict

LEAVING = 'echo "said $0"; echo "left $0" > "$ARTIFACTIZE_OUTPUT_DIR/a.txt"; '


def checked(text, **evals):
    return {"code/index.artf": artf("code", evals or {"test": command("true")}), "code/a": text}


def crashing(name):
    return command("sh", "-c", LEAVING + "kill -9 $$", name)


def signed(text):
    return checked(text, read=signoff())


def look(subscriber):
    for watch in stirred_watches([subscriber]):
        look_out(watch, [subscriber], timezone.now())


def test_nothing_goes_until_an_admin_sets_a_period_and_then_a_worker_prunes(team, engine):
    first, second = (engine.verify(team.member, team.project, checked("1")) for _ in range(2))
    pass_days(400)
    assert prune_if_due(timezone.now()) is None
    with pytest.raises(Conflict, match="No retention period"):
        actions.prune()
    assert actions.forecast_prune(30)["dropped"]["runs"] == 1

    admin, form = client_of(team.owner), reverse("admin:retention_retention_change", args=[1])
    assert "greater than or equal to 1" in admin.post(form, {"days": 0}).text
    admin.post(form, {"days": 30})
    assert prune_if_due(timezone.now()) is None  # There is time to notice a mistake.
    prune_if_due(later := timezone.now() + timedelta(hours=1)).join()
    assert prune_if_due(later + timedelta(hours=12)) is None
    assert list(Run.objects.all()) == [first]
    assert "1 Runs that made a Receipt" in words(admin.get(form))
    pruned, changed = Entry.objects.order_by("-pk")[:2]
    assert (changed.user, pruned.details) == (team.owner, {"runs": 1})

    for address in (f"runs/{second}", f"runs/{second}/gate", f"requests/{second}-1"):
        said = refused(Api(team.viewer, team.project).get(address), 404, "pruned")
    assert said in words(client_of(team.viewer).get(second.get_absolute_url()))
    assert "pruned" not in words(client_of(team.outsider).get(second.get_absolute_url()))
    admin.post(form, {"days": ""})
    assert Retention.current().days is None
    assert prune_if_due(later + timedelta(days=9)) is None


def test_a_failure_loses_its_log_and_files_unless_it_was_waived_or_is_a_lanes_newest(team, engine):
    def verify(name, **options):
        files = checked(name, a=crashing(name), b=command("sh", "-c", LEAVING, f"{name} well"))
        return engine.verify(team.member, team.project, files, **options).request_id

    old, waived, newest = verify("old"), verify("waived"), verify("newest", lane="main")
    Evidence.objects.bulk_create(  # A command that is killed leaves no files of its own.
        Evidence(execution=each, attempt=each.attempt, path="b", digest="0" * 64, size=1)
        for each in Execution.objects.filter(origin=old(0))
    )
    Worker.objects.all().delete()  # Nobody to wait for.
    waive(signer := Actor(team.maintainer), request_for(signer, waived(0)), "Known.")
    prune_later(10)
    api = Api(team.viewer, team.project)
    for request, log in {old(0): PRUNED_LOG, old(1): "old well", newest(0): "said new"}.items():
        assert log.strip() in api.get(f"requests/{request}/logs").text
    assert "said waived" in words(client_of(team.viewer).get(reverse("request", args=[waived(0)])))
    assert answered(api.get(f"requests/{old(0)}"))["evidence"] == []
    assert has_file(team.project, "left old well\n")
    assert prune()["dropped"]["logs"] == 0


def test_sign_offs_drafts_and_lanes_keep_their_runs(team, engine):
    def verify(text, lane):
        return engine.verify(team.member, team.project, signed(text), lane=lane)

    superseded, drafted, waiting = (verify(text, "main") for text in ("one", "two", "three"))
    joining = verify("three", "main")
    located = request_for(signer := Actor(team.maintainer), drafted.request_id(0))
    edit_draft(signer, located, lambda draft: None)
    closed = verify("four", "topic")
    end_lane(closed.lane)
    engine.settle()
    assert prune_later(10) == {drafted.pk, waiting.pk, joining.pk}
    assert [has_file(team.project, each) for each in ("one", "two", "four")] == [False, True, False]
    assert list(Lane.objects.values_list("name", flat=True)) == ["main"]
    answered(
        Api(team.maintainer, team.project, can_sign=True).sign({"id": f"{joining}-1"}, "GREEN")
    )
    engine.settle()
    discard_draft(signer, located)
    assert prune_later(1) == {waiting.pk, joining.pk}
    assert superseded.pk not in client_of(team.viewer).get(joining.get_absolute_url()).text


def test_who_asked_for_a_sign_off_long_ago_still_may_not_approve_it(team, engine):
    Project.objects.update(forbid_self_approval=True)
    for text in ("mine", "other"):
        engine.verify(team.maintainer, team.project, signed(text), lane="own")
    prune_later()
    run = engine.verify(team.member, team.project, signed("mine"))
    api = Api(team.maintainer, team.project, can_sign=True)
    refused(api.post(f"requests/{run}-1/claim"), 403, "self_approval")


def test_a_commit_keeps_the_runs_that_decide_its_status(team, engine, settings):
    settings.ALLOWED_TARGETS = "127.0.0.1"  # No worker is there to post anything.
    turn_on(Actor(team.maintainer), team.project, "team/handbook", "http://127.0.0.1", TOKEN)
    ci = Api(team.member, team.project, ci=True)
    failing = checked("1", test=command("false"))
    criteria = by_eval(ci.verify(engine, failing))[PROTECTED_CRITERIA]
    answered(Api(team.maintainer, team.project, can_sign=True).sign(criteria, "GREEN"))

    def verify(files, **origin):
        return ci.verify(engine, files, origin={"commit": "a" * 40, "clean": True, **origin})["run"]

    replaced, merge = (verify(failing, pull_request=1) for _ in range(2))
    verify(checked("2"))
    look(posting.SUBSCRIBER)
    left = prune_later()
    assert merge in left
    assert replaced not in left
    assert due_status(CommitStatus.objects.get())[::2] == ("failure", merge)


def test_a_watched_gate_and_unsent_messages_keep_their_runs(team, engine, settings):
    settings.ALLOWED_TARGETS = "127.0.0.1"
    add_webhook(Actor(team.maintainer), team.project, "http://127.0.0.1/hook", [Event.RUN_ENDED])
    made, undelivered, unmailed, told = (
        engine.verify(team.member, team.project, checked("1")).pk for _ in range(4)
    )
    look(webhooks.SUBSCRIBER)
    unseen = engine.verify(team.member, team.project, checked("1")).pk
    Delivery.objects.exclude(subject=undelivered).update(due_at=None)
    now = timezone.now()
    Letter.objects.create(run_id=unmailed, user=team.member, text="Soon.", due_at=now)
    Letter.objects.create(run_id=made, user=team.member, text="Sent.", sent_at=now)
    assert told in prune_later(10)
    assert prune_later(10) == {made, undelivered, unmailed, unseen}
    assert [each.text for each in Letter.objects.all()] == ["Soon."]
    assert Delivery.objects.last().subject == undelivered


def test_charts_and_caps_stay_as_they_were(team, engine, provider):
    files = checked("1", review=review())
    made, reusing = (engine.verify(team.member, team.project, files) for _ in range(2))
    provider.respond = lambda _: verdict("MAYBE")
    failed = engine.verify(team.member, team.project, checked("2", review=review()))
    Run.objects.update(ended_at=F("ended_at") - timedelta(days=8))
    assert prune()["kept"] == {"receipt": 1, "chart": 2}

    tally_savings(now := timezone.now())
    before = trends_of(team.project, now), spent_this_month(team.project)
    assert failed.calls.exists()
    assert prune()["dropped"]["runs"] == 2
    assert (trends_of(team.project, now), spent_this_month(team.project)) == before
    assert (before[0]["total"]["reused"], before[1]["calls"]) == (1, Call.objects.count())
    assert Receipt.objects.get().run == made != reusing


def test_a_run_that_comes_into_use_at_the_last_moment_stays(team, engine):
    _, old = (engine.verify(team.member, team.project, checked("1")) for _ in range(2))
    pass_days(40)
    actions.set_period(7)
    with before_step(0, lambda: run_again(Actor(team.member), old)):
        assert actions.prune()["dropped"]["runs"] == 0
    assert Run.objects.count() == 3
    pass_days(40)
    with before_step(0, lambda: actions.set_period(None)), pytest.raises(Conflict, match="stopped"):
        actions.prune()
    assert Run.objects.count() == 3
    assert prune()["dropped"]["runs"] == 2


@pytest.mark.parametrize("by", ["program", "person"])
def test_whoever_acts_on_a_run_as_it_goes_is_told_that_it_was_pruned(team, engine, by):
    made, old = (engine.verify(team.member, team.project, checked("1")) for _ in range(2))
    pass_days(40)
    opening_of = repeats.opening_of

    def too_late(*arguments):
        opening = opening_of(*arguments)
        prune()
        return opening

    with patch.object(repeats, "opening_of", too_late):
        if by == "program":
            answer = Api(team.member, team.project).post(f"runs/{old.pk}/again")
        else:
            answer = client_of(team.member).post(reverse("run-again", args=[old.pk]))
    assert answer.status_code == 404
    assert f"{old.pk} was pruned on" in answer.text
    assert Run.objects.get() == made


def test_iterations_go_unless_pinned_or_shared_and_paid_answers_stay(team, engine, provider):
    def played(**manifest):
        files = iterations.matrix(iterations.CLEAN, **manifest)
        return iterations.played(team.member, team.project, files)

    def played_live():
        return live.play_live(engine, live.start_live(team.member, team.project, cases("a")))

    provider.respond = lambda _: says("pong")
    pinned, shared, lapsed, paying = played(name="p"), played(name="s"), played(), played_live()
    pin_baseline(Actor(team.maintainer), pinned)
    link = share_iteration(Actor(team.member), shared, 60).url
    share_iteration(Actor(team.member), lapsed, 5)
    pass_days(40)
    reusing = played_live()
    assert prune()["kept"] == {"pinned": 1, "share_link": 1}
    assert set(Iteration.objects.all()) == {pinned, shared, reusing}
    assert set(Cell.objects.values_list("iteration", flat=True)) == {
        pinned.pk,
        shared.pk,
        reusing.pk,
    }
    api = Api(team.viewer, team.project)
    refused(api.get(f"iterations/{paying}"), 404, "pruned")
    for each in (pinned, reusing):
        assert api.get(f"iterations/{each}/cells/0/transcript").status_code == 200
    assert client_of(team.outsider).get(link).status_code == 200
    assert played_live().status == "PASSED"
    assert Answer.objects.count() == Call.objects.count() == 1


def test_the_findings_of_a_panel_that_never_finished_are_remembered(team, engine, provider):
    def verify(text):
        files = panel_models.app({"a.py": text, "b.py": "fine"})
        return engine.verify(team.member, team.project, files)

    provider.respond = panel_models.sitting(
        lambda asked: (
            http_error(400) if "File: b.py" in asked.text else panel_models.attentive(asked)
        )
    )
    finding, _ = verify("BUG"), verify("nothing")
    alone = start_convergence(Actor(team.member), team.project, ["x"], {"model": "fake/x"})
    cancel_convergence(Actor(team.member), alone)
    assert prune_later() == {finding.pk}
    assert Convergence.objects.count() == 1
    refused(Api(team.viewer, team.project).get(f"convergences/{alone}"), 404, "pruned")
    provider.respond = panel_models.sitting(lambda _: panel_models.reports())
    assert (finding.status, verify("BUG").status) == ("ERROR", "RED")
