import re

import pytest
from django.apps import apps
from django.contrib import admin
from django.contrib.admin.models import LogEntry
from django.contrib.auth.models import Permission
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from reviews.actions import claim
from runs.actions.receipts import revoke_receipt
from runs.lookups import request_for
from runs.models import Claim, Lane, ModelTerms, Receipt, Revocation
from runs.projects.access import Actor
from runs.projects.actions import ensure_member, find_token, issue_login_link, issue_token
from runs.projects.models import LoginLink, Membership, Project, Role, Token, User
from runs.snapshots.actions import upload_archive
from runs.snapshots.models import SizeLimits
from runs.trees.limits import Limits
from tests.support.declarations import artf, command, signoff
from tests.support.engine import tar_of
from tests.support.specimens import specimens

UNLISTED = {"GateWatch", "Sighting", "KeyNews", "Forge", "CommitStatus", "Candidate"}
UNLISTED |= {"Allotment", "Question"}
UNLISTED |= {"Tombstone", "Reservation", "Retention"}  # tests/runs/retention has its form.
MODELS = [
    model
    for model in apps.get_models()
    if model.__module__.startswith(("runs", "reviews")) and model.__name__ not in UNLISTED
]
EDITABLE = {"User", "Project", "Membership", "Token", "LoginLink", "SizeLimits"}
EDITABLE |= {"Provider", "ModelTerms"}
RECORDS = [model for model in MODELS if model.__name__ not in EDITABLE]
UNBOUNDED_COLUMNS = re.compile(
    r'\."(content|encoded|covers|body|inputs|text|items)"|(?<!auditlog_entry)"\."details"'
    r'|(request|receipt|run|agenda)"\."(job|criteria|reused|evals)"'
)


def page(model, view, *arguments):
    return reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_{view}", args=arguments)


def act(client, action, record, **data):
    chosen = {"action": action, "_selected_action": record.pk}
    return client.post(page(type(record), "changelist"), chosen | data, follow=True)


def shown_secret(response):
    assert "no-store" in response["Cache-Control"]
    return re.search(r'id="secret-1" type="text" value="([^"]+)"', response.text)[1]


def guide(text="Welcome."):
    evals = {"spelling": command("echo", "<b>fine</b>"), "tone": signoff()}
    return {"guide/index.artf": artf("guide", evals), "guide/page.md": text}


@pytest.fixture
def owner(client, team):
    client.force_login(team.owner)
    return client


@pytest.fixture
def add_history(team, engine, provider):
    """Each call adds at least one row of every model that can have several."""

    def add(name):
        user = User.objects.create(username=name)
        project = Project.objects.create(name=name, signoff_idle_grace_seconds=0)
        ensure_member(project, user, Role.MAINTAINER)
        issue_token(Token(user=user, project=project))
        issue_login_link(user)
        things = specimens(engine, provider, project, user, user)
        revoke_receipt(Actor(user), things.receipt, "The checker was broken.")
        ModelTerms.objects.create(provider="fake", model=name)
        claim(Actor(user), request_for(Actor(user), things.signoff.pk))

    return add


def listed(owner, model, query=""):
    """Returns how many queries it took."""
    with CaptureQueriesContext(connection) as captured:
        assert owner.get(page(model, "changelist") + query).status_code == 200, model
    assert query or not [each for each in captured if UNBOUNDED_COLUMNS.search(each["sql"])], model
    return len(captured)


def test_every_model_is_listed_cheaply_and_records_are_read_only(owner, add_history):
    add_history("shop")
    SizeLimits.objects.create()
    costs = {model: listed(owner, model) for model in MODELS if model is not SizeLimits}
    for model in MODELS:
        if admin.site.get_model_admin(model).search_fields:
            listed(owner, model, "?q=run-1")
        response = owner.get(page(model, "change", model.objects.first().pk))
        assert response.context["opts"] is model._meta
        assert "<b>fine</b>" not in response.text
        assert "whsec_" not in response.text
    for model in RECORDS:
        record, rows = model.objects.first(), list(model.objects.order_by("pk").values())
        for url in (page(model, "add"), *(page(model, v, record.pk) for v in ("change", "delete"))):
            assert owner.post(url, {"post": "yes"}).status_code == 403, url
        assert list(model.objects.order_by("pk").values()) == rows
        assert "delete_selected" not in admin.site.get_model_admin(model).get_actions(
            response.wsgi_request
        )
    act(owner, "release_claims", Claim.objects.get())
    assert not Claim.objects.exists()

    add_history("blog")
    assert {model: listed(owner, model) for model in costs} == costs


def test_a_visitor_is_sent_to_the_portals_login_page(client, db):
    to_admin_login = client.get(page(Project, "changelist"))
    response = client.get(to_admin_login.url)
    assert response.url == reverse("login", query={"next": page(Project, "changelist")})


def test_staff_with_every_permission_do_not_enter(client, team):
    User.objects.filter(pk=team.outsider.pk).update(is_staff=True)
    team.outsider.user_permissions.set(Permission.objects.all())
    client.force_login(team.outsider)
    lookup = "?app_label=projects&model_name=membership&field_name=project"
    lists = [page(model, "changelist") for model in (Project, Receipt, Token)]
    for url in [reverse("admin:index"), reverse("admin:autocomplete") + lookup, *lists]:
        response = client.get(url, follow=True)
        assert response.status_code == 403, url
        assert "handbook" not in response.text


def test_an_owner_without_a_password_enters_by_a_login_link(client, team):
    assert not team.owner.has_usable_password()
    client.get(issue_login_link(team.owner))
    assert client.get(reverse("admin:index")).status_code == 200


def test_a_run_is_cancelled_from_its_page(owner, team, engine):
    run = engine.submit(team.member, team.project, guide())
    engine.leader.step()
    assert 'value="cancel"' in owner.get(page(type(run), "change", run.pk)).text
    apps.get_model("runs.Worker").objects.all().delete()  # Nobody to wait for.
    assert "Cancelled 1 run." in act(owner, "cancel", run).text
    run.refresh_from_db()
    assert run.cancelled_by == team.owner
    assert LogEntry.objects.get().object_id == run.pk


def test_a_run_that_has_ended_is_not_cancelled(owner, team, engine):
    run = engine.verify(team.member, team.project, guide())
    assert 'value="cancel"' not in owner.get(page(type(run), "change", run.pk)).text
    assert "Cancelled 0 runs." in act(owner, "cancel", run).text
    run.refresh_from_db()
    assert (run.status, run.cancelled_by) == ("YELLOW", None)


def test_a_lane_is_closed(owner, team):
    lane = Lane.objects.create(project=team.project, name="main", used_at=team.project.created_at)
    act(owner, "close", lane)
    assert not Lane.objects.open().exists()


def test_a_receipt_is_revoked_only_with_a_reason(owner, team, engine):
    receipt = engine.verify(team.member, team.project, guide()).receipts.get()
    assert "GREEN for guide/spelling in handbook" in act(owner, "revoke", receipt).text
    assert "This field is required" in act(owner, "revoke", receipt, reason=" ").text
    assert not Revocation.objects.exists()

    act(owner, "revoke", receipt, reason="The dictionary was empty.")
    revocation = Receipt.objects.get().revocation
    assert (revocation.author, revocation.reason) == (team.owner, "The dictionary was empty.")
    assert "owner has already revoked it" in act(owner, "revoke", receipt, reason="Again.").text


def user_form(user, **changes):
    no_inlines = {"memberships-TOTAL_FORMS": 0, "memberships-INITIAL_FORMS": 0}
    return {"username": user.username, **no_inlines, **changes}


def test_a_user_is_deactivated_and_never_deleted(owner, team):
    assert owner.post(page(User, "delete", team.outsider.pk), {"post": "yes"}).status_code == 403
    act(owner, "delete_selected", team.outsider, post="yes")
    owner.post(page(User, "change", team.outsider.pk), user_form(team.outsider))
    assert not User.objects.get(pk=team.outsider.pk).is_active


def test_an_admin_cannot_lock_themselves_out(owner, team):
    saved = owner.post(page(User, "change", team.owner.pk), user_form(team.owner))
    assert saved.status_code == 302
    assert User.objects.filter(pk=team.owner.pk, is_active=True, is_superuser=True).exists()


def test_a_user_is_added_without_a_password(owner):
    owner.post(page(User, "add"), user_form(User(username="newcomer"), usable_password="false"))
    assert not User.objects.get(username="newcomer").has_usable_password()


def test_a_login_link_is_issued_for_a_user(owner, team):
    link = shown_secret(act(owner, "issue_login_links", team.member))
    assert LoginLink.objects.get().user == team.member
    assert link.rpartition("/")[2] not in repr(list(LoginLink.objects.values()))


def test_a_deactivated_user_gets_no_login_link(owner, team):
    User.objects.filter(pk=team.member.pk).update(is_active=False)
    act(owner, "issue_login_links", team.member)
    assert not LoginLink.objects.exists()


def test_a_tokens_secret_is_shown_once(owner, team):
    form = {"user": team.member.pk, "project": team.project.pk, "role": Role.VIEWER}
    created = owner.post(page(Token, "add"), form)
    secret = shown_secret(created)
    token = find_token(secret)
    assert (token.user, token.project, token.role) == (team.member, team.project, Role.VIEWER)
    for url in (page(Token, "changelist"), page(Token, "change", token.pk), reverse("admin:index")):
        assert secret not in owner.get(url).text


def test_a_token_needs_a_member_and_a_project(owner, team):
    form = {"user": team.outsider.pk, "project": team.project.pk, "role": Role.MEMBER}
    assert "outsider is not a member of handbook" in owner.post(page(Token, "add"), form).text
    owner.post(page(Token, "add"), form | {"user": team.owner.pk, "project": ""})
    assert not Token.objects.exists()


def test_a_token_is_revoked_and_never_changed(owner, team):
    secret = issue_token(token := Token(user=team.member, project=team.project))
    assert owner.post(page(Token, "change", token.pk), {"can_sign": "on"}).status_code == 403
    act(owner, "revoke", token)
    assert find_token(secret) is None


def as_inline(membership, **changes):
    row = {"id": membership.pk, "role": membership.role, **changes}
    counts = {"memberships-TOTAL_FORMS": 1, "memberships-INITIAL_FORMS": 1}
    return counts | {f"memberships-0-{name}": value for name, value in row.items()}


def on_its_own_page(owner, membership, **changes):
    view = "delete" if "DELETE" in changes else "change"
    return owner.post(page(Membership, view, membership.pk), {"post": "yes", **changes})


def in_the_list(owner, membership, **_):
    chosen = {"action": "delete_selected", "_selected_action": membership.pk, "post": "yes"}
    return owner.post(page(Membership, "changelist"), chosen)


def on_the_projects_page(owner, membership, **changes):
    form = {"name": "handbook", "signoff_idle_grace_seconds": 5, "claim_lapse_seconds": 60}
    form |= as_inline(membership, **changes)
    return owner.post(page(Project, "change", membership.project_id), form)


def on_the_users_page(owner, membership, **changes):
    form = user_form(membership.user, is_active="on") | as_inline(membership, **changes)
    return owner.post(page(User, "change", membership.user_id), form)


FORMS = [on_its_own_page, on_the_projects_page, on_the_users_page]


@pytest.mark.parametrize(
    ("change", "fields", "left"),
    [
        *((form, {"role": Role.MAINTAINER}, [False, True]) for form in FORMS),
        *((form, {"role": Role.VIEWER}, [False]) for form in FORMS),
        *((form, {"DELETE": "on"}, []) for form in [*FORMS, in_the_list]),
    ],
)
def test_a_member_loses_tokens_as_in_the_settings(owner, team, change, fields, left):
    for ci in (False, True):
        issue_token(Token(user=team.member, project=team.project, ci=ci))
    membership = Membership.objects.get(user=team.member, project=team.project)
    assert change(owner, membership, **fields).status_code == 302
    usable = team.member.tokens.filter(revoked_at=None)
    assert sorted(usable.values_list("ci", flat=True)) == left


def test_a_project_is_added_with_its_members_and_limits(owner, team):
    form = {
        "name": "shop",
        "trusted": "on",
        "signoff_idle_grace_seconds": 5,
        "claim_lapse_seconds": 60,
        "monthly_cap_usd": "25",
        "memberships-TOTAL_FORMS": 1,
        "memberships-INITIAL_FORMS": 0,
        "memberships-0-user": team.outsider.pk,
        "memberships-0-role": Role.VIEWER,
    }
    owner.post(page(Project, "add"), form)
    shop = Project.objects.get(name="shop", trusted=True, signoff_idle_grace_seconds=5)
    assert shop.monthly_cap_usd == 25
    assert Actor(team.outsider).role_in(shop) == Role.VIEWER


def test_an_unused_project_is_deleted_with_its_tokens(owner, team):
    issue_token(Token(user=team.member, project=team.project))
    owner.post(page(Project, "delete", team.project.pk), {"post": "yes"})
    assert not Project.objects.exists()
    assert not Token.objects.exists()


def test_a_project_with_history_is_not_deleted(owner, team):
    upload_archive(Actor(team.member), team.project, tar_of(guide()))
    assert owner.post(page(Project, "delete", team.project.pk), {"post": "yes"}).status_code == 403
    act(owner, "delete_selected", team.project, post="yes")
    assert Project.objects.get() == team.project


def test_size_limits_start_from_the_defaults_and_can_be_changed_again(owner):
    form = owner.get(page(SizeLimits, "changelist"), follow=True).context["adminform"].form
    assert form.initial == Limits()._asdict()
    for files in (10, 20):
        owner.post(page(SizeLimits, "change", 1), form.initial | {"snapshot_files": files})
        assert SizeLimits.current() == Limits(snapshot_files=files)
