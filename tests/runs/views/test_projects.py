import pytest

from runs.actions.receipts import revoke_receipt
from runs.models import Lane, Notice, Receipt
from runs.projects.access import Actor
from runs.projects.actions import ensure_member, ensure_project
from tests.runs.views.pages import client_of, cost_of, guide, read, reviewed_guide, words
from tests.support.declarations import command

OVERTURNED = "its Gate is not GREEN now"
LIMITS = {"signoff_idle_grace_seconds": 5, "claim_lapse_seconds": 60}


def test_projects_show_my_role_the_last_run_and_what_waits(team, engine):
    engine.verify(team.member, team.project, guide())
    engine.verify(team.member, team.project, reviewed_guide())
    page = read(team.viewer, "/")
    assert "handbook viewer 1 sign-off waiting" in page
    assert "ended YELLOW" in page


def test_an_empty_project_says_what_to_type(team):
    project = ensure_project("our docs?")
    assert "artifactize --project 'our docs?' verify --all" in read(team.owner, project)


def test_runs_are_filtered_by_status(team, engine):
    green = engine.verify(team.member, team.project, guide())
    red = engine.verify(team.member, team.project, guide(spelling=command("false")))
    page = read(team.viewer, "/projects/handbook/runs?status=RED")
    assert red.id in page
    assert green.id not in page


def test_lists_mark_a_green_run_for_as_long_as_its_gate_is_not_green(team, engine):
    for files in (guide("Another text."), guide(), guide()):
        engine.verify(team.member, team.project, files)
    revoke_receipt(Actor(team.maintainer), Receipt.objects.last(), "Wrong dictionary.")
    assert read(team.viewer, "/projects/handbook/runs").count(OVERTURNED) == 2
    assert OVERTURNED in read(team.viewer, "/")
    assert "maintainer revoked it: Wrong" in read(team.viewer, "/projects/handbook/receipts")
    engine.verify(team.member, team.project, guide())
    assert OVERTURNED not in read(team.viewer, team.project)


def test_a_member_closes_only_their_own_lane(team, engine, monkeypatch):
    monkeypatch.setattr(Notice, "await_effects", lambda _: engine.settle())
    engine.verify(team.member, team.project, guide(), lane="feature/x")
    address = "/projects/handbook/lanes"
    assert "Close" not in read(team.colleague, address)
    assert "Close the Lane" in read(team.member, address)
    closed = client_of(team.member).post(f"{address}/close", {"lane": "feature/x"}, follow=True)
    assert "feature/x is closed" in words(closed)
    assert not Lane.objects.open().exists()


def test_a_maintainer_changes_the_limits(team):
    client_of(team.maintainer).post("/projects/handbook/limits", LIMITS)
    team.project.refresh_from_db()
    assert (team.project.signoff_idle_grace_seconds, team.project.claim_lapse_seconds) == (5, 60)


def test_a_limit_out_of_range_is_refused_beside_its_field(team):
    changes = LIMITS | {"signoff_idle_grace_seconds": 86_401}
    response = client_of(team.maintainer).post("/projects/handbook/limits", changes)
    assert "less than or equal to 86400" in words(response)
    team.project.refresh_from_db()
    assert team.project.signoff_idle_grace_seconds == 0


@pytest.mark.parametrize("size", [1, 3])
def test_lists_cost_the_same_at_any_size(team, engine, size):
    for number in range(size):
        other = ensure_project(f"other{number}")
        ensure_member(other, team.member)
        engine.verify(team.owner, other, reviewed_guide())
        for text in ("Reused.", f"Text {number}"):
            engine.verify(team.member, team.project, guide(text), lane=f"lane{number}")
    client = client_of(team.member)
    tabs = [f"/projects/handbook{tab}" for tab in ("", "/runs", "/lanes", "/receipts")]
    receipt = team.project.receipts.earliest("pk")
    addresses = "/", *tabs, f"/receipts/{receipt.pk}", f"/requests/{receipt.request_id}"
    assert [cost_of(client, address) for address in addresses] == [15, 17, 14, 15, 12, 26, 27]
