from unittest.mock import patch

import pytest
from django.contrib.auth.models import Group
from django.urls import reverse

from runs.accounts.members import invite
from runs.auditlog.models import Entry, Event, Topic
from runs.models import Lane, Provider
from runs.projects.access import Actor
from runs.projects.actions import ensure_project
from runs.projects.models import Membership, Project, Role, Secret, User
from runs.projects.secrets import set_secret
from tests.support.api import Api, answered, refused
from tests.support.signers import Signer, guide


@pytest.fixture
def keeper(team):
    """A maintainer's token that can sign, made before the log is looked at."""
    return Api(team.maintainer, team.project, can_sign=True)


@pytest.fixture
def news(keeper):
    """Each call gives the entries since the last, oldest first."""
    seen = Entry.objects.latest("pk").pk

    def since():
        nonlocal seen
        entries = list(Entry.objects.filter(pk__gt=seen).order_by("pk"))
        seen = entries[-1].pk if entries else seen
        return [(str(entry), entry.details) for entry in entries]

    return since


def in_admin(client, view, *arguments, **data):
    response = client.post(reverse(f"admin:{view}", args=arguments), data)
    assert response.status_code == 302, response.context["errors"]


def test_every_event_has_a_topic():
    assert {event.partition(".")[0] for event in Event.values} == set(Topic.values)


def test_signoffs_are_recorded_once_and_without_their_words(team, engine, keeper):
    author, first, second = (Signer(team.project, name) for name in ("author", "first", "second"))
    tone = author.ask(engine, guide(approvals=2))["guide/tone"]
    key = answered(first.get(f"requests/{tone}"))["key"]
    first.answer(tone, comment="SEALED")
    answered(first.do("submit", tone, verdict="GREEN", comment="SEALED"))
    answered(first.do("retract", tone))
    answered(first.do("claim", tone))
    answered(keeper.post(f"requests/{tone}/unclaim?claimant=first"))
    second.answer(tone, "RED", comment="SEALED")

    found = keeper.get("./audit-log?topic=signoff")
    entries = answered(found)["items"][::-1]
    assert [(each["user"], each["event"], each["details"].get("verdict")) for each in entries] == [
        ("first", "signoff.submitted", "GREEN"),
        ("first", "signoff.retracted", None),
        ("maintainer", "signoff.released", None),
        ("second", "signoff.submitted", "RED"),
    ]
    assert (entries[0]["subject"], entries[0]["details"]["keys"]) == ("guide/tone", [key])
    assert entries[2]["token"] == keeper.token.hint
    assert "SEALED" not in found.text

    engine.settle()
    waiver = answered(keeper.post(f"requests/{tone}/waive", {"reason": "Urgent."}))["id"]
    answered(keeper.post(f"receipts/{waiver}/revoke", {"reason": "Not so urgent."}))
    assert [each["details"] for each in answered(keeper.get("./audit-log?limit=2"))["items"]] == [
        {"receipt": waiver, "verdict": "GREEN", "reason": "Not so urgent."},
        {"receipt": waiver, "reason": "Urgent."},
    ]


def test_members_and_their_tokens_are_recorded(client, team, keeper, news):
    token = Api(team.member, team.project, role=Role.VIEWER).token
    answered(keeper.call("PATCH", "./members/member", {"role": "maintainer"}))
    answered(keeper.call("PATCH", "./members/member", {"role": "maintainer"}))
    answered(keeper.call("DELETE", "./members/member"))
    invitation, url = invite(Actor(team.maintainer), team.project, Role.VIEWER)
    client.force_login(team.outsider)
    client.post(url)
    assert news() == [
        (
            f"The server created the token {token}",
            {"role": "viewer", "can_sign": False, "ci": False},
        ),
        ("maintainer changed the role of member", {"role": {"from": "member", "to": "maintainer"}}),
        (f"maintainer revoked the token {token}", {}),
        ("maintainer removed the member member", {"role": "maintainer"}),
        (f"maintainer made invitation {invitation.pk}", {"role": "viewer", "note": ""}),
        (
            "outsider added the member outsider",
            {"role": "viewer", "invitation": invitation.pk, "invited_by": "maintainer"},
        ),
    ]


def test_settings_are_recorded_with_both_values_and_no_credential(client, team, keeper, news):
    client.force_login(team.maintainer)
    limits = {"signoff_idle_grace_seconds": 0, "claim_lapse_seconds": 60}
    client.post(reverse("limits", args=["handbook"]), limits)
    client.post(reverse("limits", args=["handbook"]), limits)
    refused(keeper.call("PATCH", "./limits", {"claim_lapse_seconds": 0}), 422)
    answered(keeper.call("PUT", "./secrets/NPM", {"value": "HUSH-value"}))
    keeper.call("DELETE", "./secrets/NPM")
    webhook = answered(keeper.post("./webhooks", {"url": "https://hooks.example.com/HUSH"}))
    moved = {"url": "https://hooks.example.com/HUSH2"}
    answered(keeper.call("PATCH", f"./webhooks/{webhook['id']}", moved))
    answered(keeper.call("PUT", "./github", {"repository": "team/book", "token": "HUSH-token"}))
    password = dict.fromkeys(("new_password1", "new_password2"), "HUSH-password")
    client.post(reverse("password"), password)

    entries = news()
    assert [sentence for sentence, _ in entries] == [
        "maintainer changed the limits of handbook",
        "maintainer set the secret NPM",
        "maintainer deleted the secret NPM",
        f"maintainer added Webhook {webhook['id']}",
        f"maintainer changed Webhook {webhook['id']}",
        "maintainer changed the limits of handbook",
        "maintainer set up commit statuses for team/book",
        "maintainer set the password of maintainer",
    ]
    assert entries[0][1] == {"claim_lapse_seconds": {"from": 1800, "to": 60}}
    assert "HUSH" not in repr(entries)


def test_a_change_that_cannot_be_recorded_is_not_made(team):
    with patch.object(Entry, "save", side_effect=OSError), pytest.raises(OSError):  # noqa: PT011
        set_secret(Actor(team.maintainer), team.project, "NPM", "hunter-two")
    assert not Secret.objects.exists()


def test_forms_inlines_and_deletions_in_the_admin_are_recorded(client, team, news):
    client.force_login(team.owner)
    membership = Membership.objects.get(user=team.viewer)
    elsewhere = Project.objects.create(name="shop")  # It is not moved there, or to another user.
    fields = {"project": elsewhere.pk, "user": team.outsider.pk, "role": Role.MAINTAINER}
    in_admin(client, "projects_membership_change", membership.pk, **fields)
    in_admin(client, "projects_membership_delete", membership.pk, post="yes")
    rows = {"User_groups-TOTAL_FORMS": 1, "User_groups-INITIAL_FORMS": 0}
    rows["User_groups-0-user"] = team.member.pk
    in_admin(client, "auth_group_add", name="legal", **rows)
    row, group = User.groups.through.objects.get(), Group.objects.get()
    rows |= {"User_groups-INITIAL_FORMS": 1, "User_groups-0-id": row.pk, "User_groups-0-DELETE": 1}
    in_admin(client, "auth_group_change", group.pk, name="legal", **rows)
    provider = {"name": "local", "protocol": "anthropic", "base_url": "http://localhost"}
    limits = {"max_concurrent": 8, "max_tokens_field": Provider().max_tokens_field}
    in_admin(client, "runs_provider_add", key="HUSH-key", **provider, **limits)
    password = dict.fromkeys(("password1", "password2"), "HUSH-password")
    in_admin(client, "auth_user_password_change", team.member.pk, **password)

    joined = "the user-group relationship member and legal"
    assert news() == [
        (
            "owner changed the role of viewer",
            {"role": {"from": "viewer", "to": "maintainer"}},
        ),
        ("owner removed the member viewer", {"role": "maintainer"}),
        ("owner added, in the admin, the group legal", {"name": "legal"}),
        (f"owner added, in the admin, {joined}", {"user": "member"}),
        (f"owner deleted, in the admin, {joined}", {}),
        (
            "owner added, in the admin, the provider local",
            provider | {"key": "set"},
        ),
        ("owner set the password of member", {}),
    ]


def test_an_action_in_the_admin_is_recorded_once(client, team, engine, keeper, news):
    keeper.verify(engine, guide(), lane="main")
    client.force_login(team.owner)
    lane = Lane.objects.get()
    with patch("runs.models.Notice.await_effects"):
        in_admin(client, "runs_lane_changelist", action="close", _selected_action=lane.pk)
    in_admin(client, "projects_token_changelist", action="revoke", _selected_action=keeper.token.pk)
    assert news() == [
        (f"owner acted, in the admin, on the lane {lane}", {"action": "Closed"}),
        (f"owner revoked the token {keeper.token}", {}),
    ]


def test_entries_outlive_an_unused_project(client, team, news):
    client.force_login(team.owner)
    in_admin(client, "projects_project_delete", ensure_project("typo").pk, post="yes")
    assert not Project.objects.filter(name="typo").exists()
    assert [sentence for sentence, _ in news()] == [
        "The server created the Project typo",
        "owner deleted, in the admin, the project typo",
    ]


def test_a_maintainer_reads_only_their_projects_entries(team, keeper):
    ensure_project("shop")
    own = answered(keeper.get("./audit-log"))["items"]
    assert {each["project"] for each in own} == {"handbook"}
    everything = answered(Api(team.owner, None).get("audit-log"))["items"]
    assert {each["project"] for each in everything} == {"handbook", "shop", None}
    assert answered(keeper.get("./audit-log?since=2999-01-01T00:00:00Z"))["count"] == 0
    assert answered(keeper.get("./audit-log?user=maintainer"))["count"] == 0


@pytest.mark.parametrize("size", [1, 40])
def test_the_page_costs_the_same_at_any_size_and_keeps_text_as_text(
    client, team, size, django_assert_num_queries
):
    for _ in range(size):
        invite(Actor(team.maintainer), team.project, Role.VIEWER, "<i>new</i>")
    client.force_login(team.maintainer)
    with django_assert_num_queries(10):
        text = client.get(reverse("audit-log", args=["handbook"]), {"user": "maintainer"}).text
    assert text.count("note: &lt;i&gt;new&lt;/i&gt;") == size
    assert "added the member" not in text
