import re
from datetime import timedelta

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from reviews.queue import waiting_signoffs
from runs.actions.savings import Tally
from runs.models import Lane, Run, Saving
from runs.models.holding import DELIVERY
from runs.worker import sweeps
from tests.support.declarations import artf, command, signoff

NOTES = {"index.artf": artf("notes", {"sign": signoff()})}
SMALL = {"json_each", "projects_project", "runs_worker", "runs_provider", "runs_notice"}
SMALL |= {"runs_claim", "runs_gatewatch", "forge_forge", "webhooks_webhook", "iterations_batch"}
SMALL |= {"runs_allotment", "convergence_question", "retention_retention", "snapshots_reservation"}
"""Tables that hold settings, or only what is under way."""


@pytest.mark.parametrize("lane", ["main", None])
def test_a_signoff_is_withdrawn_after_fourteen_idle_days(engine, team, lane):
    engine.verify(team.member, team.project, NOTES, lane=lane)

    def waiting_after(days):
        sweeps.end_idle_lanes(timezone.now() + timedelta(days=days))
        engine.settle()
        return waiting_signoffs([team.project]).count()

    assert [waiting_after(13.9), waiting_after(14.1)] == [1, 0]
    assert not Lane.objects.open().exists()


def test_a_run_whose_scripts_outlived_three_workers_is_given_up(engine, team):
    script = {"script": {"command": "echo", "args": ["v1"]}}
    files = {"index.artf": artf("app", {"check": command("true")}, fingerprint=script)}
    run = engine.submit(team.member, team.project, files)

    def after_death(number):
        Run.objects.update(preparer="worker-dead", preparations=number)
        sweeps.retry_preparations(timezone.now() + DELIVERY)
        run.refresh_from_db()
        return run.status, run.preparer

    assert after_death(2) == ("RUNNING", "")
    assert after_death(3)[0] == "ERROR"
    assert run.error.startswith("OWNER_DIED")


def test_savings_of_a_run_that_was_open_for_days_are_added_up(engine, team):
    tally, later = Tally(), timezone.now() + timedelta(days=3)
    run = engine.submit(team.member, team.project, NOTES)
    tally.add_up(later)
    engine.settle()
    tally.add_up(later)
    assert Saving.objects.get().run == run


def test_no_chore_and_no_new_leader_scans_history(engine, team):
    engine.verify(team.member, team.project, NOTES)
    with CaptureQueriesContext(connection) as captured:
        engine.restart()
        for chore in (*sweeps.every_workers(), *sweeps.leaders()):
            chore.sweep(timezone.now())
        sweeps.holds_work("worker-test")

    reads = {each["sql"] for each in captured if each["sql"].startswith("SELECT")}
    assert len(reads) > 20
    scans = [f"{tables}: {sql}" for sql in reads if (tables := scanned_by(sql) - SMALL)]
    assert not scans, "\n".join(scans)


def scanned_by(sql):
    with transaction.atomic(), connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("SET LOCAL enable_seqscan = off")
            cursor.execute(f"EXPLAIN {sql}")
            return set(re.findall(r"Seq Scan on (\w+)", str(cursor.fetchall())))
        partial = "SELECT name FROM sqlite_master WHERE type = 'index' AND sql LIKE '%WHERE%'"
        small = {name for (name,) in cursor.execute(partial).fetchall()}
        plan = str(cursor.execute(f"EXPLAIN QUERY PLAN {sql}").fetchall())
    aliases = {alias: table for table, alias in re.findall(r'"(\w+)" (U\d)', sql)}
    scans = re.findall(r"SCAN (\w+)(?: USING (?:COVERING )?INDEX (\w+))?", plan)
    return {aliases.get(table, table) for table, index in scans if index not in small}
