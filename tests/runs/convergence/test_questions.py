"""Calls that are posted for any worker. Here the other worker never takes one."""

import json

import pytest

from runs.convergence.models import Convergence, Question
from runs.convergence.questions import ask_of, question_of
from runs.convergence.roles.adversary import adversary_task
from runs.convergence.roles.producer import producer_task
from runs.convergence.rules.panel import Memory
from runs.models import Provider, Run, Worker
from tests.support.api import Api, answered
from tests.support.models import http_error, stalls
from tests.support.panel_models import app, attentive, fates, newest
from tests.support.panels import FILE, ScriptedPanel, finding, settings_of

FILES = {f"{number}.py": "Fine." for number in range(14)} | {"z.py": "BUG"}


@pytest.fixture
def api(team, provider, engine):
    Provider.objects.update(max_concurrent=3)
    Worker.objects.create(id="worker-other", host="there", pid=2, slots=0)
    return Api(team.member, team.project)


def test_a_posted_question_is_asked_in_the_same_words():
    class Remembering(Memory):
        def down_in(self, item):
            return [finding("Known")]

    panel = ScriptedPanel([finding(evidence=("not there",))])
    panel.convene(memory=Remembering())

    assert [ask.round for ask in panel.asks] == [1, 1, 2, 2]
    for ask in panel.asks:
        question = question_of(Convergence(), ask)
        question.asked = json.loads(json.dumps(question.asked))
        task = producer_task if ask.role == "producer" else adversary_task
        assert task(ask_of(question, settings_of(), {FILE.id: FILE})).opening == task(ask).opening


def test_the_next_attempt_goes_on_from_the_questions_that_were_posted(engine, api, provider):
    provider.respond = [stalls()]
    run = answered(api.submit(app(FILES)))["run"]
    engine.step_until(lambda: len(provider.requests) == 2 and Question.objects.count() == 13)
    provider.respond = attentive

    engine.runner.stop_all()
    engine.step_until(lambda: not Run.objects.get(pk=run).is_open)

    assert (fates(newest(api)), len(provider.requests)) == ({"BUG": "survived"}, 2 + 15 + 1)
    assert not Question.objects.exists()


def test_the_questions_for_a_model_that_is_down_are_withdrawn(engine, api, provider):
    provider.respond = [http_error(401)]

    run = api.verify(engine, app(FILES))

    assert (run["requests"][0]["error_code"], Question.objects.count()) == ("AUTHENTICATION", 0)
    assert len(provider.requests) <= 4
