"""Convergences on any items, taken up by the task and run on the engine's loop."""

import json
from datetime import timedelta

import pytest
from django.utils import timezone

from runs.convergence.models import Convergence
from runs.convergence.tasks import recover, run_convergence
from runs.host import host
from runs.models import ModelTerms
from runs.projects.models import Project
from runs.reports.money import spent_this_month
from tests.support.api import Api, answered, refused
from tests.support.models import stalls
from tests.support.panel_models import attentive, dismiss, fates, is_vote

ITEMS = [{"path": "src/a.py", "content": "Fine.\nBUG\n"}, "NOISE"]


@pytest.fixture
def api(team, provider, engine, monkeypatch):
    provider.respond = attentive
    monkeypatch.setattr(host, "reviews", engine.runner.reviews, raising=False)
    monkeypatch.setattr(host, "worker_id", "worker-test", raising=False)
    return Api(team.maintainer, team.project)


def start(api, items=ITEMS, **settings):
    body = {"items": items, "model": "fake/fake-1", **settings}
    started = answered(api.post("./convergences", body))["convergence"]
    run_convergence.call_local(started)
    return f"convergences/{started}"


def ended(api, path):
    return answered(api.get(f"{path}?wait=30"))


def test_items_are_judged_with_each_vote_and_its_transcript(api, provider):
    path = start(api, producer_models=["fake/finder"], adversary_models=["fake/doubter"])

    report = ended(api, path)

    assert (report["status"], report["outcome"], report["calls"]) == ("JUDGED", "stable", 6)
    assert fates(report) == {"BUG": "survived", "NOISE": "refuted"}
    seats = {(is_vote(each), each.model) for each in provider.requests}
    assert seats == {(False, "finder"), (True, "doubter")}
    [vote] = report["findings"][1]["votes"]
    assert vote["reason"] in api.get(f"{path}/calls/{vote['number']}/transcript").text
    [result] = json.loads(api.get(f"{path}/sarif").content)["runs"][0]["results"]
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "src/a.py"},
        "region": {"startLine": 2},
    }


def test_events_are_replayed_from_the_last_one_seen(api):
    ended(api, path := start(api))

    def names(**headers):
        lines = api.get(f"{path}/events", **headers).text.splitlines()
        return [json.loads(line[6:])["type"] for line in lines if line.startswith("data: ")]

    assert names() == ["started", "round", "round", "done"]
    assert names(**{"Last-Event-ID": "2"}) == ["round", "done"]
    assert api.get(f"{path}/events", **{"Last-Event-ID": "5"}).status_code == 204


def test_no_items_need_no_call(api, provider):
    assert (ended(api, start(api, []))["outcome"], provider.requests) == ("empty", [])


def test_every_bad_setting_is_named_and_nothing_starts(api):
    body = {"items": ["a"], "vote_threshold": 1.5, "adversarial": "no", "max_round": 2}

    detail = refused(api.post("./convergences", body), 422, "invalid_settings")

    assert all(f"{name}:" in detail for name in {*body, "model"} - {"items"})
    assert not Convergence.objects.exists()


def test_a_provider_that_the_worker_lacks_is_not_judged(api):
    report = ended(api, path := start(api, model="openai/model"))

    assert (report["status"], report["outcome"]) == ("ERROR", "undecided")
    assert "OPENAI_API_KEY" in report["reason"]
    assert "results" not in json.loads(api.get(f"{path}/sarif").content)["runs"][0]


def test_its_calls_count_toward_the_monthly_cap(api, provider, team):
    ModelTerms.objects.create(provider="fake", model="fake-1", input_price=1, output_price=1)
    Project.objects.update(monthly_cap_usd=2)
    provider.respond = lambda request: attentive(request).using(1_000_000)

    report = ended(api, start(api, ["BUG"]))

    assert (report["outcome"], spent_this_month(team.project)["usd"]) == ("budget", 2)


def test_cancelling_hangs_up_on_its_calls(api, provider, team):
    provider.respond = [stalls()]
    path = start(api, ["BUG"])
    [waiting] = provider.wait_for_requests()
    refused(Api(team.member, team.project).post(f"{path}/cancel"), 403)

    report = answered(api.post(f"{path}/cancel"))

    assert (report["status"], report["outcome"]) == ("ERROR", "cancelled")
    assert waiting.wait_for_hang_up()


def test_a_dismissal_follows_an_item_to_another_place_in_the_list(api):
    answered(dismiss(api, ended(api, start(api)), "BUG"))

    report = ended(api, start(api, ITEMS[::-1]))

    assert fates(report) == {"BUG": "dismissed", "NOISE": "refuted"}


def test_one_that_kills_its_workers_is_given_up(api):
    answered(api.post("./convergences", {"items": ITEMS, "model": "fake/fake-1"}))
    Convergence.objects.update(holder="worker-gone", deaths=2)

    recover(timezone.now() + timedelta(minutes=1))

    assert Convergence.objects.values_list("status", "error_code").get() == ("ERROR", "OWNER_DIED")
