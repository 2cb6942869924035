import pytest

from runs.models import Receipt
from tests.support.api import answered, refused
from tests.support.signers import Signer, gallery, guide


@pytest.fixture
def people(team):
    return [Signer(team.project, name) for name in ("author", "first", "second")]


def test_the_files_of_an_each_are_one_review_with_a_receipt_for_each(engine, people):
    author, first, second = people
    asked = author.ask(engine, gallery(a="1", b="2", c="3", d="4") | guide())
    a, b, c, d = (asked[f"art/look:{name}.png"] for name in "abcd")
    [row] = first.queue("?q=art")
    assert (row["eval"], row["files"], row["changed_files"]) == ("art/look", 4, 4)
    answered(first.do("claim", b))
    refused(second.do("claim", d), 409, "claimed")

    green, red = {"request": a, "verdict": "GREEN"}, {"request": b, "verdict": "RED"}
    for faulty in (red | {"fields": {"odd": 1}}, green, red | {"request": asked["guide/tone"]}):
        refused(first.do("review", a, answers=[green, faulty]), 422)
    refused(first.do("review", a, answers=[]), 422)
    assert not Receipt.objects.exists()

    comments = [
        {"path": "art/a.png", "x": 0.25, "y": 1, "text": "Sharp."},
        {"path": "guide/page.md", "line": 1, "text": "As this says."},
    ]
    for _ in range(2):
        left = answered(first.do("review", a, answers=[green, red], comments=comments))["members"]
        assert [each["path"] for each in left] == ["art/c.png", "art/d.png"]
    receipts = answered(author.get("./receipts"))["items"]
    assert {r["eval"]: (r["verdict"], [c["text"] for c in r["comments"]]) for r in receipts} == {
        "art/look:a.png": ("GREEN", ["Sharp."]),
        "art/look:b.png": ("RED", ["As this says."]),
    }
    assert [(each["files"], each["verdict"]) for each in second.queue("/done")] == [(2, "RED")]

    answered(first.do("submit", c, verdict="GREEN"))
    assert [each["request"] for each in first.review(a)["members"]] == [d]


def test_a_newer_run_takes_over_the_review_and_a_stale_submit_approves_nothing(engine, people):
    author, first, _ = people
    old = list(author.ask(engine, gallery(a="1", b="2"), lane="main").values())
    answered(first.do("claim", old[0]))
    new = list(author.ask(engine, gallery(a="1", b="edited"), lane="main").values())

    assert [(row["request"], row["files"]) for row in first.queue()] == [(new[0], 2)]
    assert first.review(old[0])["successor"] == new[0]
    answers = [{"request": each, "verdict": "GREEN"} for each in old]
    refused(first.do("review", old[0], answers=answers), 409, "not_waiting")
    assert not Receipt.objects.exists()


def test_merging_two_approved_changes_to_different_files_asks_nobody(engine, people):
    author, *signers = people
    for lane, pictures in {"one": {"a": "new", "b": "2"}, "two": {"a": "1", "b": "new"}}.items():
        asked = list(author.ask(engine, gallery({"approvals": 2}, **pictures), lane=lane).values())
        answers = [{"request": each, "verdict": "GREEN"} for each in asked]
        for signer in signers:
            assert [row["request"] for row in signer.queue("?section=todo")] == asked[:1]
            answered(signer.do("claim", asked[0]))
            answered(signer.do("review", asked[0], answers=answers))
    merged = answered(author.submit(gallery({"approvals": 2}, a="new", b="new")))
    assert merged["status"] == "GREEN"
