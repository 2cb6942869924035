import pytest

from runs.projects.actions import ensure_member, ensure_project
from tests.support.api import Api, answered
from tests.support.declarations import artf, command, signoff


def guide(number):
    evals = {"links": command("true"), "tone": signoff()}
    return {"index.artf": artf("guide", evals), "page.md": f"Draft {number}."}


@pytest.mark.parametrize("size", [1, 6])
def test_a_list_costs_the_same_at_any_length(team, engine, django_assert_num_queries, size):
    maintainer = Api(team.maintainer, team.project)
    for number in range(size):
        run = maintainer.verify(engine, guide(number), lane=f"draft-{number}")
        receipt = run["requests"][0]["receipt"]["id"]
        answered(maintainer.post(f"receipts/{receipt}/revoke", {"reason": "Wrong."}))
    for number in range(1, size):
        ensure_member(ensure_project(f"project-{number}"), team.maintainer)

    reader = Api(team.maintainer, None)
    costs = {"runs": 4, "receipts": 6, "lanes": 4, "signoffs": 5}
    lists = {f"projects/handbook/{name}": cost for name, cost in costs.items()}
    for path, cost in ({"projects": 4} | lists).items():
        with django_assert_num_queries(cost):
            assert len(answered(reader.get(path))["items"]) == size


@pytest.mark.parametrize("size", [1, 12])
def test_a_run_and_its_gate_cost_the_same_at_any_size(
    team, engine, django_assert_num_queries, size
):
    member = Api(team.member, team.project)
    evals = {f"check-{number}": command("true", str(number)) for number in range(size)}
    run = member.verify(engine, {"index.artf": artf("guide", evals)})
    with django_assert_num_queries(6):
        assert len(answered(member.get(f"runs/{run['run']}"))["requests"]) == size
    with django_assert_num_queries(7):
        assert member.gate(run)["status"] == "GREEN"


def test_runs_are_paged_newest_first_and_filtered(team):
    member = Api(team.member, team.project)
    runs = [answered(member.submit(guide(n), lane=f"lane-{n % 2}"))["run"] for n in range(5)]

    def listed(query):
        page = answered(member.get(f"./runs?{query}"))
        return [runs.index(each["run"]) for each in page["items"]], page["count"]

    assert listed("limit=2") == ([4, 3], 5)
    assert listed("limit=2&offset=4") == ([0], 5)
    assert listed("offset=5") == ([], 5)
    assert listed("lane=lane-1") == ([3, 1], 2)
    assert listed("status=GREEN") == ([], 0)
