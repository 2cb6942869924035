import random

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from reviews.queue import queue_count, queue_counts
from reviews.signoffs import acting_in
from reviews.waitlist import Waiting, reviews_among
from runs.projects.access import Actor
from runs.projects.actions import ensure_project
from runs.projects.models import Project
from tests.support.api import Api, answered, refused
from tests.support.signers import Signer, gallery, guide


@pytest.fixture
def people(team):
    return [Signer(team.project, name) for name in ("author", "first", "second")]


def names(rows):
    return [row["eval"].partition("/")[0] for row in rows]


def test_each_review_is_in_one_section_oldest_first(team, engine, people):
    author, first, second = people
    asked = {}
    for name, policy in {
        "taken": {},
        "mine": {},
        "shared": {"approvals": 2},
        "answered": {"approvals": 2},
        "theirs": {"reviewers": ["second"]},
        "free": {},
    }.items():
        [asked[name]] = author.ask(engine, guide(name=name, **policy), lane=f"{name}-lane").values()
    Signer(ensure_project("secret"), "stranger").ask(engine, guide(name="hidden"))
    second.ask(engine, guide(name="free"))
    for person, name in [(second, "taken"), (second, "shared"), (first, "mine")]:
        answered(person.do("claim", asked[name]))
    first.answer(asked["answered"])

    sections = "todo", "mine", "taken", "elsewhere"
    assert [names(first.queue(f"?section={each}")) for each in sections] == [
        ["shared", "free"],
        ["mine"],
        ["taken"],
        ["answered", "theirs"],
    ]
    assert [queue_count(Actor(user)) for user in (first.user, team.viewer)] == [3, 0]
    projects, user = {team.project.pk: team.project}, first.user.pk
    users = {user: acting_in(Actor(first.user), [team.project])}
    assert [queue_counts(projects, users, most)[user] for most in (1, 2, 4)] == [1, 2, 3]
    rows = dict(zip(asked, first.queue(), strict=True))
    assert [each["user"] for each in rows["taken"]["claims"]] == ["second"]
    assert (rows["answered"]["answered"], rows["answered"]["approvals"]) == (1, 2)
    assert (rows["free"]["request"], rows["free"]["runs_waiting"]) == (asked["free"], 2)
    assert names(first.queue("?q=SHARED-lane+tone")) == ["shared"]
    assert names(first.queue("?submitter=second")) == ["free"]
    assert first.queue("?project=handbook&q=%25") == []
    refused(first.get("queue?project=secret"), 404)

    refused(Api(first.user, team.project).post("queue/next"), 403)
    claimed = [answered(first.post("queue/next"))["review"] for _ in range(3)]
    assert [each and each["request"] for each in claimed] == [asked["shared"], asked["free"], None]


def test_every_waiting_file_is_listed_and_no_review_is_part_of_another():
    chance = random.Random(7)
    for _ in range(300):
        waiting = [
            Waiting(f"{run}-{file}", run, f"art/look:{file}", execution, execution, 1, "{}")
            for run in "wxyz"
            for file in chance.sample("abc", chance.randint(1, 3))
            for execution in [file + chance.choice("112")]
        ]
        listed = [{each.execution for each in review} for review in reviews_among(waiting)]
        assert set().union(*listed) == {each.execution for each in waiting}
        assert all(sum(one <= other for other in listed) == 1 for one in listed)


def test_the_size_of_a_change_counts_from_the_last_approved_version(engine, people):
    author, first, _ = people
    files = guide() | {f"guide/deep/{number}.md": "Text." for number in range(4)}
    [tone] = author.ask(engine, files).values()
    assert [(row["changed_files"], row["first_review"]) for row in first.queue()] == [(5, True)]
    first.answer(tone)
    del files["guide/deep/0.md"]
    author.ask(engine, files | {"guide/page.md": "Hello."})
    assert [(row["changed_files"], row["first_review"]) for row in first.queue()] == [(2, False)]


def test_the_queue_and_a_review_cost_the_same_queries_at_any_size(engine, people):
    author, first, second = people
    Project.objects.update(forbid_self_approval=True)

    def queries(size):
        files = gallery({"approvals": 3}, **{f"p{n}": f"{size} {n}" for n in range(size)})
        for number in range(size):
            files |= guide(name=f"guide{size}x{number}")
        look = author.ask(engine, files)["art/look:p0.png"]
        second.answer(look)
        counts = []
        for call in (first.queue, lambda: first.queue("/done"), lambda: first.answer(look)):
            with CaptureQueriesContext(connection) as captured:
                call()
            counts.append(len(captured))
        return counts

    queries(1)
    assert queries(2) == queries(12)
