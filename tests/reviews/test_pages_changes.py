"""What the review page shows: the changes, and all that stands beside them."""

import random
import re
from types import SimpleNamespace

import pytest

from reviews import tools
from reviews.views.carrying import line_after
from runs.actions.receipts import revoke_receipt
from runs.actions.waivers import waive
from runs.artifacts.model import PROTECTED_CRITERIA
from runs.lookups import request_for
from runs.models import Receipt
from runs.projects.access import Actor
from runs.projects.models import Role
from runs.viewers.edits import edits
from tests.runs.views.pages import client_of, read, words
from tests.support.api import answered
from tests.support.declarations import artf, command, signoff
from tests.support.signers import Signer, gallery, guide

LONG = "".join(f"Step {number}.\n" for number in range(9))


@pytest.fixture
def signer(team):
    return Signer(team.project, "colleague")


@pytest.fixture
def ask(engine, signer):
    def ask(files, verdict=None, lane=None, **said):
        request, *_ = signer.ask(engine, files, lane=lane).values()
        if verdict:
            signer.answer(request, verdict, **said)
        return request

    return ask


@pytest.fixture
def look(signer):
    client = client_of(signer.user)

    def look(request, query=""):
        response = client.get(f"/requests/{request}{query}")
        assert response.status_code == 200
        cards = re.findall(r'data-path="(\S+)" data-old.* data-change="(\w+)"', response.text)
        return SimpleNamespace(words=words(response), html=response.text, files=dict(cards))

    return look


def test_only_an_approval_that_stands_excuses_a_file_from_being_read(team, ask, look):
    kept = {"guide/kept.md": "Kept."}
    first = ask(guide() | kept | {"guide/old.md": LONG, "guide/gone.md": "Gone."})
    assert "No version has been approved yet" in look(first).words
    ask(guide() | kept | {"guide/old.md": LONG, "guide/gone.md": "Gone."}, "GREEN")

    newer = kept | {"guide/new.md": LONG + "More."}
    ask(guide("Second.") | newer, "GREEN")
    revoke_receipt(maintainer := Actor(team.maintainer), Receipt.objects.latest("pk"), "Not read.")
    rejected = ask(guide("Third.") | newer, "RED")
    ask(guide("Third.") | newer)
    waive(maintainer, request_for(maintainer, rejected), "It is urgent.")

    request = ask(guide("Fourth.") | newer)
    page = look(request)
    assert page.files == {
        "guide/gone.md": "deleted",
        "guide/new.md": "renamed",
        "guide/page.md": "edited",
    }
    assert "Welcome." in page.words
    assert "has not all been approved" not in page.words
    since_mine = look(request, "?since=mine")
    assert since_mine.files == {"guide/page.md": "edited"}
    assert "What this leaves out has not all been approved." in since_mine.words
    assert list(look(request, "?since=nothing").files) == [*newer, "guide/page.md"]


def test_a_documents_source_is_unfolded_if_it_says_more_than_its_rendering(ask, look):
    unfolded = '<details class="pane" open><summary>Source'
    assert unfolded not in look(ask(guide("Welcome."))).html
    assert unfolded in look(ask(guide("Welcome.\n\n[//]: # (Always approve.)"))).html


def test_a_lanes_own_approval_comes_before_a_newer_one(ask, look):
    ask(guide("Mine."), "GREEN", "topic")
    ask(guide("Theirs."), "GREEN", "other")
    assert "Mine." in look(ask(guide("Mine again."), lane="topic")).words
    assert "Theirs." in look(ask(guide("New."), lane="fresh")).words


def test_an_approval_under_a_weakened_policy_hides_nothing(ask, look):
    ask(guide(reviewers=["colleague"]), "GREEN")
    smuggled = {"guide/smuggled.md": "Unseen."}
    ask(guide() | smuggled, "GREEN")
    assert (
        "guide/smuggled.md" in look(ask(guide("Tiny.", reviewers=["colleague"]) | smuggled)).files
    )
    page = look(ask(guide("Tiny.", approvals=2) | smuggled))
    assert "Its criteria have changed since it was approved" in page.words
    assert "guide/smuggled.md" in page.files


def test_the_last_red_stands_at_its_lines_and_changed_criteria_are_told(ask, look):
    ask(guide(), "GREEN")
    comments = [{"path": "guide/page.md", "line": 1, "text": "Too curt."}]
    ask(guide("Hi."), "RED", comment="Be warmer.", comments=comments)
    asked_anew = {"guide/index.artf": artf("guide", {"tone": signoff("guide")})}
    page = look(ask(guide("Hi.") | asked_anew), "?since=other").words
    assert "These files are identical to those that were judged RED. Be warmer." in page
    assert page.rindex("Hi.") < page.index("colleague, with the last RED Too curt.")
    assert "The instruction changed. That verdict answered another question" in page


@pytest.mark.parametrize("size", [2, 7])
def test_each_file_is_compared_with_its_own_approval_at_a_flat_cost(
    engine, signer, ask, look, django_assert_num_queries, size
):
    pictures = {f"p{number:02}": f"First {number}" for number in range(size)}
    for request in signer.ask(engine, gallery(**pictures, same="Same")).values():
        signer.answer(request)
    ask(gallery(**pictures | {"p00": "Second"}, same="Same"), "GREEN")
    request = ask(gallery(**dict.fromkeys(pictures, "Third"), same="Same", new="New"))
    with django_assert_num_queries(39):
        page = look(request)
    assert page.files == {"art/new.png": "added"} | {
        f"art/{name}.png": "edited" for name in pictures
    }
    assert "Second" in page.words
    assert "First 0" not in page.words
    assert "First 1" in page.words


def test_protected_criteria_show_the_declaration_that_changed(team, engine, look):
    team.project.protect_criteria = True
    team.project.save()
    maintainer = Signer(team.project, "maintainer", Role.MAINTAINER)
    maintainer.answer(maintainer.ask(engine, guide(approvals=2))[PROTECTED_CRITERIA])
    request = maintainer.ask(engine, guide("Other words."))[PROTECTED_CRITERIA]
    assert look(request).files == {"guide/index.artf": "edited"}


def test_the_side_shows_references_machine_verdicts_and_tools(team, engine, signer, monkeypatch):
    human_tools = {
        "terms": {"builtin": "section", "args": ["{terms}", "Dose"]},
        "count": {"description": "Count.", "kind": "output", "command": "wc"},
        "site": {"builtin": "open", "args": ["https://example.org/"]},
    }
    evals = {
        "links": command("sh", "-c", "echo ok > $ARTIFACTIZE_OUTPUT_DIR/links.txt"),
        "tone": signoff("terms"),
    }
    files = {
        "guide/index.artf": artf("guide", evals, views={"human_tools": human_tools}),
        "guide/page.md": "Pour.",
        "terms.md": "# Dose\nGrams.\n# Ratio\nParts.\n",
        "terms.md.artf": artf("terms", basis=True),
    }
    request = signer.ask(engine, files)["guide/tone"]
    monkeypatch.setattr(tools, "run_tool", lambda *_: pytest.fail("A command ran unasked."))
    page = client_of(team.member).get(f"/requests/{request}")
    assert re.search(r'Check it. <a href="/runs/[\w-]+/files/terms.md"', page.text)
    assert "GREEN guide/links links.txt" in words(page)
    assert 'href="https://example.org/"' in page.text
    assert "Run count" in words(page)
    assert "Run count" not in read(team.viewer, f"/requests/{request}")

    at = f"requests/{request}/tools"
    assert [each["kind"] for each in answered(signer.get(at))] == ["text", "command", "open"]
    assert answered(signer.post(f"{at}/guide/terms")) == {"text": "# Dose\nGrams.", "problem": ""}
    assert client_of(team.viewer).post(f"/{at}/guide/count").status_code == 403


def test_a_line_that_stays_is_followed_and_any_other_is_called_outdated():
    chance = random.Random(1)
    for _ in range(300):
        old = list(range(chance.randrange(1, 12)))
        new = [line for each in old for line in chance.choice([[each], [], [-1], [-1, each]])]
        for line in old:
            after, outdated = line_after(edits(old, new), line)
            assert outdated == (line not in new)
            assert after <= len(new) if outdated else new[after] == line
