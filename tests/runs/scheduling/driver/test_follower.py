"""A follower beside a leader with no slots, both stepped by the test."""

from contextlib import closing
from unittest.mock import Mock

import pytest

from runs.models import Execution, Notice, Receipt, Worker
from runs.scheduling.driver import follower as following
from runs.scheduling.driver import leader as leading
from runs.scheduling.driver.follower import Follower
from runs.scheduling.driver.runner import Runner
from tests.support.declarations import artf, command
from tests.support.servers import eventually


class Uncommitted(Exception):
    pass


@pytest.fixture
def follower(engine, monkeypatch):
    """It hears each bell as it rings, and takes one step."""
    Worker.objects.update(slots=0)
    Worker.objects.create(id="other", host="there", pid=2, slots=1, labels=[])
    engine.restart()
    with closing(Runner(engine.pool, 1, "other")) as runner:
        follower = Follower("other", runner)
        follower.runner = runner

        def ring(*bells):
            for name, _, text in (bell.partition(":") for bell in bells):
                if name == "ahead.other":
                    follower.hear_of_head_start(text)
                    follower.step(0)

        monkeypatch.setattr(leading.bells, "ring", ring)
        monkeypatch.setattr(leading.Leader, "_rested_at", lambda _: 0)
        yield follower


def held_before_its_commit(engine, team, monkeypatch, check):
    run = engine.submit(team.maintainer, team.project, {"index.artf": artf("app", {"it": check})})
    with monkeypatch.context() as patch, pytest.raises(Uncommitted):  # noqa: PT012
        patch.setattr(engine.leader, "store", Mock(side_effect=Uncommitted))
        engine.settle()
    assert not Execution.objects.exists()
    return run


def test_a_command_that_ends_before_its_order_is_stored_runs_once(
    engine, team, follower, monkeypatch
):
    tally = engine.outside / "tally"
    counted = command("sh", "-c", f"echo >> {tally}")
    run = held_before_its_commit(engine, team, monkeypatch, counted)
    eventually(lambda: follower.step(0.01) or Notice.objects.count() == 2)
    follower.take_orders()

    engine.leader.store()
    follower.take_orders()
    assert not follower.runner.busy
    engine.settle()
    run.refresh_from_db()
    assert (run.status, Receipt.objects.count(), tally.read_text()) == ("GREEN", 1, "\n")


def test_a_command_whose_order_is_never_stored_is_stopped(engine, team, follower, monkeypatch):
    monkeypatch.setattr(following, "HEAD_START_SECONDS", 0.2)
    held_before_its_commit(engine, team, monkeypatch, command("sleep", "60"))
    assert follower.has_strays()
    eventually(lambda: follower.step(0.01) or not follower.runner.busy, 10)
    assert not Receipt.objects.exists()


def test_a_command_with_a_mutex_waits_for_the_commit(engine, team, follower, monkeypatch):
    held_before_its_commit(engine, team, monkeypatch, command("true", mutex=["db"]))
    assert not follower.runner.busy
    engine.leader.store()
    follower.take_orders()
    assert follower.runner.busy
