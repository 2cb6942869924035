import pytest

from runs.actions.lanes import close_lane
from runs.actions.runs import submit_run
from runs.errors import Forbidden
from runs.models import Cover, Lane, Run
from runs.options import RunOptions
from runs.projects.access import Actor
from runs.projects.models import Token
from tests.support.declarations import artf, command, signoff

NOTES = {"index.artf": artf("notes", {"sign": signoff()})}


def test_a_member_cannot_disturb_a_lane_that_ci_uses(engine, team):
    snapshot = engine.submit(team.member, team.project, NOTES, lane="main").snapshot.digest
    ci = Actor(team.colleague, Token(user=team.colleague, project=team.project, ci=True))
    in_main = team.project, snapshot, RunOptions(lane="main")
    submit_run(ci, *in_main)

    with pytest.raises(Forbidden, match="CI's"):
        submit_run(Actor(team.member), *in_main)
    with pytest.raises(Forbidden):
        close_lane(Actor(team.member), Lane.objects.get())

    submit_run(Actor(team.maintainer), *in_main)
    assert Run.objects.count() == 3


def test_a_whole_that_many_evals_name_is_stored_once(engine, team):
    parts = {f"lib/p{n}/index.artf": artf(f"p{n}", basis=True) for n in range(20)}
    evals = {f"e{n}": command("echo", str(n), needs=["lib"]) for n in range(20)}
    files = {"lib/index.artf": artf("lib"), "app/index.artf": artf("app", evals), **parts}

    run = engine.verify(team.member, team.project, files)

    assert sorted(len(cover.inputs) for cover in Cover.objects.all()) == [1, 21]
    assert {len(receipt.inputs) for receipt in run.receipts.all()} == {22}
