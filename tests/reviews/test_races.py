"""Real threads, each with its own connection, so the database has to settle who wins."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Barrier

import pytest
from django.db import connection

from reviews import actions
from reviews.answers import Answer
from reviews.drafts import edit_draft
from reviews.models import Draft
from reviews.queue import claim_next
from runs.errors import Conflict
from runs.lookups import request_for
from runs.models import Claim, Receipt, Submission
from runs.projects.access import Actor
from runs.states import Verdict
from tests.support.signers import Signer, gallery, guide

CROWD = 6


@pytest.fixture
def author(team):
    return Signer(team.project, "author")


@pytest.fixture
def crowd(team):
    return [Actor(Signer(team.project, f"reviewer{number}").user) for number in range(CROWD)]


def race(deeds):
    """What each returned, or the code of its Conflict."""
    start = Barrier(len(deeds))

    def run(deed):
        try:
            connection.ensure_connection()
            start.wait()
            return deed()
        except Conflict as conflict:
            return conflict.code
        finally:
            connection.close()

    with ThreadPoolExecutor(len(deeds)) as threads:
        return list(threads.map(run, deeds))


def answering(actor, requests, verdict=Verdict.GREEN):
    answers = dict.fromkeys(requests, Answer(verdict))
    located = request_for(actor, requests[0])
    return partial(actions.submit_review, actor, located, answers, claiming=True)


def test_a_crowd_never_overshoots_a_quorum(engine, author, crowd):
    files = (
        guide(name="a", approvals=2) | guide(name="b", approvals=3) | guide(name="c", approvals=2)
    )
    claimed, approved, repeated = author.ask(engine, files).values()

    outcomes = race([partial(actions.claim, each, request_for(each, claimed)) for each in crowd])
    assert (outcomes.count(None), outcomes.count("claimed")) == (2, CROWD - 2)
    assert Claim.objects.count() == 2

    outcomes = race([answering(each, [approved]) for each in crowd])
    assert (outcomes.count(None), outcomes.count("not_waiting")) == (3, CROWD - 3)
    assert Receipt.objects.get().submissions.count() == 3

    assert race([answering(crowd[0], [repeated])] * CROWD) == [None] * CROWD
    assert (Submission.objects.pending().count(), Receipt.objects.count()) == (1, 1)


def test_a_review_of_many_files_has_one_winner_whichever_run_each_comes_by(engine, author, crowd):
    files = gallery(a="1", b="2", c="3")
    runs = [list(author.ask(engine, files).values()) for _ in range(2)]
    verdicts = list(Verdict)
    outcomes = race([answering(each, runs[n % 2], verdicts[n % 2]) for n, each in enumerate(crowd)])
    assert outcomes.count(None) == 1
    winner = outcomes.index(None)
    written = Receipt.objects.values_list("author", "verdict")
    assert list(written) == [(crowd[winner].user.pk, verdicts[winner % 2])] * 3


def test_review_next_gives_each_their_own_and_tabs_lose_no_edits(engine, author, crowd):
    files = {path: text for n in range(4) for path, text in guide(name=f"guide{n}").items()}
    asked = list(author.ask(engine, files).values())
    assert sorted(filter(None, race([partial(claim_next, each) for each in crowd]))) == asked

    def commenting(line):
        comment = {"path": "guide0/page.md", "line": line, "text": "Here."}
        located = request_for(crowd[0], asked[0])
        return partial(edit_draft, crowd[0], located, lambda draft: draft.comments.append(comment))

    race([commenting(line) for line in range(1, CROWD + 1)])
    assert len(Draft.objects.get().comments) == CROWD
