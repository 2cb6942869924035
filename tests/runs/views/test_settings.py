import pytest

from runs.projects.access import Actor
from runs.projects.secrets import reveal, set_secret
from tests.runs.views.pages import client_of, read

PAGE = "/projects/handbook/secrets"


def test_a_secret_is_set_never_shown_and_deleted(team):
    client, rights = client_of(team.maintainer), Actor(team.maintainer).rights_in(team.project)
    refused = client.post(PAGE, {"name": "my key", "value": "hunter-two"})
    assert "environment variable: letters" in refused.text
    saved = client.post(PAGE, {"name": "KEY", "value": "hunter-two\r\nmore"}, follow=True)
    assert "hunter" not in refused.text + saved.text
    assert reveal(rights, ["KEY"]) == {"KEY": "hunter-two\nmore"}
    assert "by maintainer" in read(team.member, PAGE)
    assert "by maintainer" not in read(team.viewer, PAGE)

    assert client_of(team.member).post(f"{PAGE}/KEY/delete").status_code == 403
    client.post(f"{PAGE}/KEY/delete")
    assert not team.project.secrets.exists()


@pytest.mark.parametrize("size", [1, 30])
def test_the_list_of_secrets_costs_the_same_at_any_size(team, django_assert_num_queries, size):
    for number in range(size):
        set_secret(Actor(team.maintainer), team.project, f"KEY_{number}", "hunter-two")
    client = client_of(team.maintainer)
    with django_assert_num_queries(12):
        assert client.get(PAGE).text.count("Delete KEY_") == size
