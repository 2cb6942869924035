import pytest
from django.urls import reverse
from django.utils import timezone

from reviews.models import Draft
from runs.models.signoffs import Claim, lapse_claims
from tests.support.api import answered, refused
from tests.support.signers import Signer, gallery, guide

LINE = {"path": "guide/page.md", "line": 1, "text": "<b>Too curt.</b>"}


@pytest.fixture
def people(team):
    return [Signer(team.project, name) for name in ("author", "first", "second")]


def test_a_draft_is_private_and_outlives_its_claim_and_its_run(client, team, engine, people):
    author, first, second = people
    old = author.ask(engine, guide(), lane="main")["guide/tone"]
    answered(first.do("claim", old))
    first.draft(old, values={"comment": "UNSENT"}, comments=[LINE])
    assert second.draft(old)["values"] == {}
    client.force_login(team.owner)
    in_admin = client.get(reverse("admin:reviews_draft_change", args=[Draft.objects.get().pk]))
    assert (in_admin.status_code, "UNSENT" in in_admin.text) == (200, False)

    Claim.objects.update(lapses_at=timezone.now())
    lapse_claims(timezone.now())
    assert not Claim.objects.exists()
    new = author.ask(engine, guide("Hello."), lane="main")["guide/tone"]
    other_lane = author.ask(engine, guide("Hi."), lane="other")["guide/tone"]
    first.draft(old, viewed={"guide/page.md": "0" * 64})
    draft = first.draft(new)
    assert (draft["request"], draft["values"]) == (old, {"comment": "UNSENT"})
    assert (len(draft["viewed"]), first.draft(other_lane)["comments"]) == (1, [])

    second.draft(new, values={"comment": "Beaten to it."})
    [comment] = first.answer(new, "RED", comments=draft["comments"])["result"]["comments"]
    assert comment.items() >= (LINE | {"author": "first", "side": "new"}).items()
    refused(first.call("PATCH", f"requests/{new}/draft", {"comments": [LINE]}), 409, "answered")
    assert first.draft(new)["saved_at"] is None
    assert second.draft(new)["values"] == {"comment": "Beaten to it."}
    answered(second.call("DELETE", f"requests/{new}/draft"))
    assert not Draft.objects.exists()


def test_submitting_some_files_keeps_what_was_drafted_for_the_rest(engine, people):
    author, first, _ = people
    a, b = author.ask(engine, gallery(a="1", b="2")).values()
    on_a, on_b = ({"path": f"art/{name}.png", "text": "Dark."} for name in "ab")
    first.draft(a, comments=[on_a, on_b])
    first.answer(a, "RED", comments=[on_a])
    assert [each["path"] for each in first.draft(b)["comments"]] == ["art/b.png"]


def test_every_comment_is_kept_or_the_submit_is_refused_whole(engine, people):
    author, first, _ = people
    tone = author.ask(engine, guide())["guide/tone"]
    answered(first.do("claim", tone))
    for fault in [
        {"path": "../page.md"},
        {"path": "/etc/page.md"},
        {"line": 0},
        {"x": 0.5, "y": 0.5},
        {"line": None, "x": 0.5},
        {"line": None, "x": 2, "y": 0},
        {"side": "left"},
        {"text": "x" * 10_001},
        {"author": "second"},
    ]:
        comments = [LINE, LINE | fault]
        assert "comments" in refused(
            first.do("submit", tone, verdict="RED", comments=comments), 422
        )
    assert "1,000" in refused(first.do("submit", tone, verdict="RED", comments=[LINE] * 1001), 422)
    huge = {"values": {"comment": "x" * 2_000_000}}
    assert "draft" in refused(first.call("PATCH", f"requests/{tone}/draft", huge), 422)

    many = [LINE | {"line": line} for line in range(1, 43)]
    first.answer(tone, "RED", comments=many)
    repeated = answered(first.do("submit", tone, verdict="RED", comments=many))
    assert [each["line"] for each in repeated["result"]["comments"]] == list(range(1, 43))
