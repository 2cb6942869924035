import pytest

from runs.errors import Refusal
from runs.projects.access import Actor
from runs.projects.actions import ensure_member, ensure_owner, ensure_user
from runs.projects.models import Project, Role, Token, User
from tests.support.api import Api, answered, refused


def test_an_admin_creates_a_project_and_doing_so_again_changes_nothing(team):
    owner = Api(team.owner, None)
    created = answered(owner.post("projects", {"name": "매뉴얼 2"}))
    assert (created["role"], created["trusted"]) == ("maintainer", False)
    assert answered(owner.post("projects", {"name": "매뉴얼 2"})) == created
    assert answered(owner.get("projects/매뉴얼 2")) == created


def test_nobody_else_creates_one_or_learns_which_names_are_taken(team):
    for api in (Api(team.outsider, None), Api(team.owner, team.project)):
        taken, free = (api.post("projects", {"name": name}) for name in ("handbook", "shop"))
        assert refused(taken, 403) == refused(free, 403)
    assert Project.objects.count() == 1


@pytest.mark.parametrize("name", ["", "..", "a/b", "a\nb", "x" * 101])
def test_a_name_that_no_address_could_hold_is_refused(team, name):
    assert refused(Api(team.owner, None).post("projects", {"name": name}), 422).startswith("name: ")


def test_the_list_shows_the_role_that_the_token_has_in_each(team):
    ensure_member(Project.objects.create(name="blog"), team.maintainer, Role.VIEWER)
    Project.objects.create(name="hidden")
    listed = answered(Api(team.maintainer, None, role=Role.MEMBER).get("projects"))["items"]
    assert {each["name"]: each["role"] for each in listed} == {
        "blog": "viewer",
        "handbook": "member",
    }


def test_a_maintainer_changes_only_the_limits_that_are_sent(team):
    maintainer = Api(team.maintainer, team.project)
    before = answered(maintainer.get("./limits"))
    answered(maintainer.call("PATCH", "./limits", {"signoff_idle_grace_seconds": 30}))
    assert answered(maintainer.get("./limits")) == before | {"signoff_idle_grace_seconds": 30}


@pytest.mark.parametrize(
    "change", [{"trusted": True}, {"signoff_idle_grace_seconds": -1}, {"claim_lapse_seconds": 0}]
)
def test_trust_and_limits_out_of_range_cannot_be_set(team, change):
    response = Api(team.maintainer, team.project).call("PATCH", "./limits", change)
    assert refused(response, 422).startswith(*change)


@pytest.mark.parametrize(
    ("trusted", "unconfined"), [(False, {"owner"}), (True, {"owner", "maintainer", "member"})]
)
def test_whose_runs_are_trusted_and_whose_commands_need_no_confinement(team, trusted, unconfined):
    team.project.trusted = trusted
    people = team.owner, team.maintainer, team.member, team.viewer, team.outsider
    rights = {str(each): Actor(each).rights_in(team.project) for each in people}
    assert {name for name, own in rights.items() if own.trusted} == {"owner", "maintainer"}
    assert {name for name, own in rights.items() if own.unconfined} == unconfined


def test_a_token_narrows_rights_unless_it_is_a_members_for_ci(team):
    def rights(user, **limits):
        token = Token(user=user, project=team.project, **limits)
        return Actor(user, token).rights_in(team.project)[1:]

    team.project.trusted = False
    assert rights(team.owner, role=Role.MEMBER) == (False, False)
    assert rights(team.member, ci=True) == (True, False)
    assert rights(team.viewer, ci=True) == (False, False)


def test_ensuring_a_member_raises_a_role_and_never_lowers_one(team):
    ensure_member(team.project, team.viewer, Role.MEMBER)
    ensure_member(team.project, team.maintainer, Role.VIEWER)
    roles = [Actor(user).role_in(team.project) for user in (team.viewer, team.maintainer)]
    assert roles == [Role.MEMBER, Role.MAINTAINER]


def test_a_bad_username_is_refused(db):
    with pytest.raises(Refusal, match="username"):
        ensure_user("two words")


def test_a_demoted_owner_is_not_made_an_admin_again(team):
    User.objects.update(is_superuser=False)
    with pytest.raises(Refusal, match="createsuperuser"):
        ensure_owner()
