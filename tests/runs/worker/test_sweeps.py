from datetime import timedelta

import pytest
from django.utils import timezone

from reviews.queue import waiting_signoffs
from runs.models import Lane, Run
from runs.models.holding import DELIVERY
from runs.worker import sweeps
from tests.support.declarations import artf, command, signoff

NOTES = {"index.artf": artf("notes", {"sign": signoff()})}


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
