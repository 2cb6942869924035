import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from runs.convergence.actions import start_convergence
from runs.convergence.models import Convergence
from runs.convergence.rules.settings import read_settings
from runs.projects.access import Actor
from tests.runs.views.pages import client_of, read, words

LIST = "/projects/handbook/convergences"
MODEL = {"model": "fake/fake-1"}
pytestmark = pytest.mark.usefixtures("provider")


def post(user, **fields):
    return client_of(user).post(LIST, MODEL | fields, follow=True)


@pytest.mark.parametrize(
    ("form", "pasted", "items"),
    [
        ("text", "  a, b\r\nc, d", ["  a, b\nc, d"]),
        ("json", '"one"\r\n{"two": 2}', ["one", {"two": 2}]),
        ("csv", "a,b\r\n1,2", [{"a": "1", "b": "2"}]),
    ],
)
def test_pasted_items_are_read_in_the_chosen_format(team, form, pasted, items):
    assert "It is waiting for a worker." in words(post(team.member, format=form, pasted=pasted))
    started = Convergence.objects.get()
    assert (started.items, started.settings) == (items, read_settings(MODEL).as_json())


def test_a_file_and_a_mixed_panel_are_taken(team):
    post(
        team.member,
        file=SimpleUploadedFile("items.json", b'["one"]'),
        adversary_models="fake/one\r\n\r\n openai/two ",
        adversaries_per_finding=3,
        vote_threshold="2/3",
    )
    started = Convergence.objects.get()
    assert started.items == ["one"]
    assert started.settings["adversary_models"] == ["fake/one", "openai/two"]
    assert "2 of 3 must uphold" in read(team.viewer, started)


def test_every_problem_is_named_and_what_was_typed_is_kept(team):
    response = post(team.member, format="json", pasted="[oops", vote_threshold="70", max_rounds=0)
    assert response.status_code == 422
    assert set(response.context["form"].errors) == {"pasted", "vote_threshold", "max_rounds"}
    assert "[oops</textarea>" in response.text
    assert not Convergence.objects.exists()


@pytest.mark.parametrize("field", ["model", "adversary_models"])
def test_a_mistyped_provider_is_refused_at_its_field(team, field):
    [error] = post(team.member, pasted="one", **{field: "fkae/x"}).context["form"].errors[field]
    assert error.startswith('There is no provider "fkae". The known ones are:')
    assert not Convergence.objects.exists()


@pytest.mark.parametrize("pasted", [" ", "one"])
def test_items_come_from_exactly_one_place(team, pasted):
    file = {"file": SimpleUploadedFile("items.json", b'["two"]')} if pasted.strip() else {}
    assert (
        "Either paste the items or choose a file." in post(team.member, pasted=pasted, **file).text
    )


def test_a_viewer_starts_nothing(team):
    assert "Start a Convergence" not in read(team.viewer, LIST)
    assert post(team.viewer, pasted="one").status_code == 403


def test_its_submitter_cancels_it(team):
    post(team.member, pasted="one")
    started = Convergence.objects.get()
    assert "Cancel" not in read(team.colleague, started)
    assert "Cancel the Convergence" in read(team.member, started)
    response = client_of(team.member).post(f"{started.get_absolute_url()}/cancel", follow=True)
    assert "Not judged Cancelled by member." in words(response)


@pytest.mark.parametrize("size", [1, 30])
def test_the_lists_cost_is_flat(team, django_assert_num_queries, size):
    for _ in range(size):
        start_convergence(Actor(team.member), team.project, ["one"], MODEL)
    client = client_of(team.member)
    with django_assert_num_queries(12):
        assert client.get(LIST).text.count("QUEUED</span>") == size
