"""What crosses between the scheduler and everything else that writes to the database."""

import pytest

from reviews import actions
from runs.actions.receipts import revoke_receipt
from runs.lookups import request_for
from runs.models import Agenda, Execution, Notice, Receipt, Run, Worker
from runs.projects.access import Actor
from runs.reports.gate import gate_of
from runs.reports.requests import requests_of
from runs.scheduling.driver.journal import LeaseLost
from runs.states import Verdict
from tests.support.declarations import artf, command, signoff

NOTES = {"index.artf": artf("notes", {"sign": signoff()})}


def sign(person, run, verdict=Verdict.GREEN):
    located = request_for(Actor(person), run.request_id(0))
    actions.claim(Actor(person), located)
    actions.submit(Actor(person), located, verdict, {}, "")


def shown(run):
    return [request["status"] for request in requests_of(Run.objects.get(pk=run.pk))]


def test_a_receipt_revoked_while_a_run_is_open_keeps_it_from_ending_green(engine, team):
    up = {"up/index.artf": artf("up", {"check": command("true")})}
    engine.verify(team.member, team.project, up)
    down = {"down/index.artf": artf("down", {"check": command("true", needs=["up"])})}
    run = engine.submit(team.member, team.project, up | down)

    revoke_receipt(Actor(team.maintainer), Receipt.objects.get(), "The check was too lax.")
    engine.settle()

    run.refresh_from_db()
    assert run.status == "INCOMPLETE"
    assert [each["eval"] for each in gate_of(run)["blocking"]] == ["up/check"]


def test_a_signoff_that_crosses_its_withdrawal_still_counts(engine, team):
    first = engine.verify(team.member, team.project, NOTES, lane="main")
    newer = engine.submit(team.member, team.project, NOTES | {"page": "new"}, lane="main")

    sign(team.colleague, first)
    engine.settle()

    assert Execution.objects.get(receipt__run=first).state == "JUDGED"
    assert gate_of(first)["status"] == "GREEN"
    assert gate_of(Run.objects.get(pk=newer.pk))["status"] == "YELLOW"


@pytest.mark.parametrize("grace", [0, 3600], ids=["ended", "open"])
def test_a_signoff_given_while_no_worker_ran_reaches_its_run(engine, team, grace):
    team.project.signoff_idle_grace_seconds = grace
    run = engine.verify(team.member, team.project, NOTES)

    sign(team.colleague, run)
    assert shown(run) == ["GREEN"]
    engine.restart()
    engine.settle()

    run.refresh_from_db()
    assert run.status == ("GREEN" if grace else "YELLOW")
    assert (run.requests.get().status, Execution.objects.count()) == ("GREEN", 1)


def test_a_forced_signoff_is_not_answered_by_the_one_that_it_was_forced_past(engine, team):
    sign(team.colleague, engine.verify(team.member, team.project, NOTES))
    forced = engine.submit(team.member, team.project, NOTES, force=True)

    engine.restart()
    engine.settle()

    forced.refresh_from_db()
    assert (forced.status, gate_of(forced)["status"]) == ("YELLOW", "YELLOW")
    assert shown(forced) == ["DEFERRED"]


def test_a_receipt_made_after_a_run_was_submitted_is_reused_when_it_is_admitted(engine, team):
    first = engine.verify(team.member, team.project, NOTES)
    second = engine.submit(team.member, team.project, NOTES)

    sign(team.colleague, first)
    engine.settle()

    second.refresh_from_db()
    assert (second.status, second.reused_count, Execution.objects.count()) == ("GREEN", 1, 1)


def test_a_request_blames_no_limit_before_the_scheduler_has_seen_it(engine, team):
    files = {"index.artf": artf("app", {"check": command("true")})}

    [request] = requests_of(engine.submit(team.member, team.project, files))

    assert request["reason"] == "Waiting for the scheduler."


def test_a_leader_whose_lease_is_gone_stores_nothing(engine, team):
    run = engine.submit(team.member, team.project, NOTES)
    Worker.objects.all().delete()

    with pytest.raises(LeaseLost):
        engine.leader.step()

    assert (shown(run), Notice.objects.count(), Execution.objects.count()) == (["QUEUED"], 1, 0)


def test_a_run_that_breaks_the_scheduler_ends_and_the_next_leader_goes_on(engine, team):
    broken = engine.submit(team.member, team.project, NOTES)
    Agenda.objects.update(gates=[[7]])
    with pytest.raises(IndexError):
        engine.leader.step()

    engine.restart()
    files = {"index.artf": artf("app", {"check": command("true")})}

    assert engine.verify(team.member, team.project, files).status == "GREEN"
    assert (Run.objects.get(pk=broken.pk).status, shown(broken)) == ("ERROR", ["ERROR"])


def test_a_long_burst_of_commands_stores_one_receipt_for_each(engine, team):
    evals = {f"e{number}": command("test", str(number), "-ne", "250") for number in range(300)}

    run = engine.verify(team.member, team.project, {"index.artf": artf("app", evals)})

    assert (run.status, run.executions_started, Receipt.objects.count()) == ("RED", 300, 300)
    assert Receipt.objects.get(verdict="RED").eval == "app/e250"
