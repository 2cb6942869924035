"""Converge Evals from submission to Receipt, through the real engine and a fake provider."""

import threading
import time

import pytest
from django.utils import timezone

from runs.convergence.reports import survivors_for
from runs.convergence.tasks import recover
from runs.models import ModelTerms, Provider, Receipt, Request, Run
from tests.runs.views.pages import client_of
from tests.support.api import Api, answered, refused
from tests.support.declarations import artf, review, signoff
from tests.support.models import http_error, says, stalls, verdict
from tests.support.panel_models import app, attentive, fates, is_vote, newest, reports, sitting


@pytest.fixture
def api(team, provider):
    provider.respond = attentive
    return Api(team.member, team.project)


def error_of(run):
    [request] = run["requests"]
    assert (run["status"], Receipt.objects.count()) == ("ERROR", 0)
    return request["error_code"], request["reason"]


def test_a_grave_survivor_is_red_and_its_receipt_is_reused(engine, api, provider):
    files = {"a.py": "fine\nBUG\n", "lib/b.py": "NOISE\n"}
    declared = app(files, max_rounds=3, payload={"instruction": "Mind the logic of {app}."})

    first, second = (api.verify(engine, declared) for _ in range(2))

    convergence = newest(api)
    assert (first["status"], second["status"], second["executions_started"]) == ("RED", "RED", 0)
    assert (convergence["outcome"], convergence["rounds"]) == ("stable", 2)
    assert fates(convergence) == {"BUG": "survived", "NOISE": "refuted"}
    assert first["spent"]["calls"] == second["saved"]["calls"] == len(provider.requests) == 6
    assert all("Mind the logic of app." in each.text for each in provider.requests)
    assert all("read_app" in each.tool_names for each in provider.requests)
    fields = Receipt.objects.get().fields
    assert fields["convergence"] == convergence["convergence"]
    assert [each["location"] for each in fields["findings"]] == [{"file": "app/a.py", "line": 2}]


def test_a_survivor_below_red_at_is_kept_on_a_green(engine, api):
    runs = [api.verify(engine, app({"a.py": "BUG_LOW"}, **red)) for red in ({}, {"red_at": "low"})]

    assert [run["status"] for run in runs] == ["GREEN", "RED"]
    assert [len(each.fields["findings"]) for each in Receipt.objects.all()] == [1, 1]


@pytest.mark.parametrize(
    ("respond", "code"),
    [
        (sitting(producer=http_error(400)), "PROVIDER_ERROR"),
        (sitting(adversary=http_error(401)), "AUTHENTICATION"),
        (sitting(adversary=says("This is false.")), "INVALID_RESULT"),
        (sitting(adversary=stalls()), "TIMEOUT"),
    ],
)
def test_an_outage_is_an_error_and_leaves_no_receipt(engine, api, provider, respond, code):
    provider.respond = respond
    patience = {"timeout_ms": 500} if code == "TIMEOUT" else {}

    run = api.verify(engine, app({"a.py": "NOISE"}, **patience))

    assert error_of(run)[0] == code
    assert [newest(api)[name] for name in ("outcome", "converged")] == ["undecided", False]


def test_a_model_that_is_down_is_not_asked_about_every_file(engine, api, provider):
    Provider.objects.update(max_concurrent=1)
    provider.respond = [http_error(400)]

    error_of(api.verify(engine, app({f"{number}.py": "Fine." for number in range(40)})))

    assert len(provider.requests) == 10


@pytest.mark.parametrize(
    ("files", "profile", "cause"),
    [
        ({"a.py": "Fine.", "b.py": b"BUG\0"}, {}, "b.py is not UTF-8 text"),
        ({"a.py": "Fine.", "b.py": "x" * 200_000}, {}, "b.py has more than 131,072 characters"),
        ({"a.py": ""}, {}, "no text to judge"),
        ({"logo.png": b"\x89PNG\0"}, {}, "no text to judge"),
        ({"a.py": "Fine."}, {"adversary_models": ["absent/model"]}, 'no provider "absent"'),
        ({"a.py": "Fine.", "b.py": "Fine."}, {"max_calls": 1}, "max_calls is 1"),
    ],
)
def test_what_cannot_be_judged_whole_costs_no_call(engine, api, provider, files, profile, cause):
    assert cause in error_of(api.verify(engine, app(files, **profile)))[1]
    assert provider.requests == []


def test_an_image_is_set_aside_and_the_verdict_says_so(engine, api, team):
    files = {"a.py": "Fine.", "<i>.PNG": b"\x89PNG\0", "text.pdf": "BUG_LOW"}

    assert api.verify(engine, app(files))["status"] == "GREEN"

    receipt, convergence = Receipt.objects.get(), newest(api)
    assert receipt.fields["not_examined"] == convergence["not_examined"] == ["app/<i>.PNG"]
    assert receipt.comment.endswith("Not examined (binary): app/<i>.PNG.")
    assert fates(convergence) == {"BUG_LOW": "survived"}
    page = client_of(team.viewer).get(f"/convergences/{convergence['convergence']}")
    assert "<code>app/&lt;i&gt;.PNG</code>" in page.text


def test_a_file_that_the_fingerprint_ignores_is_no_item(engine, api):
    files = app({"a.py": "Fine.", "tool.bin": b"\0"})
    files["app/index.artf"] += 'fingerprint.ignore = ["*.bin"]\n'

    assert (api.verify(engine, files)["status"], newest(api)["item_count"]) == ("GREEN", 1)


@pytest.mark.parametrize(
    ("profile", "options"),
    [({"max_calls": 1}, {}), ({"max_cost_usd": 0.5}, {}), ({}, {"max_cost_usd": 0.5})],
)
def test_running_out_of_calls_or_money_is_an_error(engine, api, provider, profile, options):
    ModelTerms.objects.create(provider="fake", model="fake-1", input_price=1, output_price=1)
    provider.respond = lambda request: attentive(request).using(1_000_000)

    run = api.verify(engine, app({"a.py": "NOISE"}, **profile), **options)

    assert error_of(run)[0] == "PROVIDER_BUDGET_EXCEEDED"
    assert (run["spent"]["usd"], newest(api)["cost"]["usd"]) == (1, 1)
    assert newest(api)["outcome"] == "budget"


def test_only_a_maintainer_may_force_a_red(engine, api):
    api.verify(engine, app({"a.py": "BUG"}))

    assert "maintainer" in refused(api.submit(app({"a.py": "BUG"}), force=True), 403)


def test_reuse_only_asks_no_panel(engine, api, provider):
    run = api.verify(engine, app({"a.py": "BUG"}), reuse_only="converge")

    assert (run["status"], provider.requests) == ("INCOMPLETE", [])


def test_a_providers_limit_binds_a_panel_and_a_review_together(engine, api, provider):
    Provider.objects.update(max_concurrent=2)
    lock, flying, counts = threading.Lock(), set(), []

    def respond(request):
        with lock:
            flying.add(id(request))
            counts.append(len(flying))
        is_review = "submit_verdict" in request.tool_names
        time.sleep(0.3 if is_review else 0.05)
        flying.remove(id(request))
        return verdict("GREEN") if is_review else attentive(request)

    provider.respond = respond
    guide = {"guide/index.artf": artf("guide", {"tone": review()}), "guide/page.md": "Text."}

    run = api.verify(engine, app({f"{number}.py": "Fine." for number in range(6)}) | guide)

    assert (run["status"], len(counts), max(counts)) == ("GREEN", 7, 2)


def test_an_interrupted_attempt_goes_on_from_its_stored_calls(engine, api, provider):
    provider.respond = sitting(adversary=stalls())
    run = answered(api.submit(app({"a.py": "BUG", "b.py": "Fine."})))
    engine.step_until(lambda: len(provider.requests) == 3)
    provider.respond = attentive

    engine.runner.stop_all()
    engine.step_until(lambda: not Run.objects.get(pk=run["run"]).is_open)

    assert Receipt.objects.get().verdict == "RED"
    assert list(map(is_vote, provider.requests)) == [False, False, True, True]


def test_cancelling_its_run_ends_the_convergence_and_loses_no_survivor(engine, api, provider):
    provider.respond = sitting(
        lambda asked: stalls() if "survived" in asked.text else attentive(asked)
    )
    declared = app({"a.py": "BUG"}, max_rounds=2)
    run = answered(api.submit(declared))
    engine.step_until(lambda: len(provider.requests) == 3)
    path = f"convergences/{newest(api)['convergence']}/cancel"
    assert "Cancel its Run" in refused(api.post(path), 409)

    cancelling = threading.Thread(target=api.post, args=[f"runs/{run['run']}/cancel"])
    cancelling.start()
    engine.step_until(lambda: not (engine.leader.has_work() or cancelling.is_alive()))
    recover(timezone.now())

    assert (newest(api)["outcome"], Receipt.objects.count()) == ("cancelled", 0)
    provider.respond = sitting(producer=reports())
    assert api.verify(engine, declared)["status"] == "RED"


def test_a_reused_survivor_is_shown_where_its_artifact_now_is(engine, api):
    api.verify(engine, app({"a.py": "BUG_LOW"}))
    release = {"release/index.artf": artf("release", {"sign": signoff("app")})}

    run = api.verify(engine, app({"a.py": "BUG_LOW"}, folder="moved") | release)

    asked = Request.objects.get(run=run["run"])
    assert [each["location"] for each in survivors_for(asked.run, asked.inputs)] == [
        {"file": "moved/a.py", "line": 1}
    ]
