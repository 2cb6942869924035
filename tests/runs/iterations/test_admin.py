from django.urls import reverse

from runs.iterations.sharing import share_iteration
from runs.projects.access import Actor
from tests.support.iterations import CLEAN, matrix, played, start


def act(client, action, record):
    url = reverse(f"admin:iterations_{record._meta.model_name}_changelist")
    client.post(url, {"action": action, "_selected_action": record.pk})
    record.refresh_from_db()


def test_an_admin_cancels_an_iteration(client, team):
    client.force_login(team.owner)
    act(client, "cancel", iteration := start(team.member, team.project, matrix(CLEAN)))
    assert (iteration.status, iteration.cancelled_by) == ("CANCELLED", team.owner)


def test_an_admin_revokes_a_share_link(client, team):
    client.force_login(team.owner)
    shared = share_iteration(Actor(team.member), played(team.member, team.project, matrix(CLEAN)))
    act(client, "revoke", shared.share)
    assert shared.share.revoked_at
