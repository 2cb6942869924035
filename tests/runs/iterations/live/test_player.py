"""Live cases through the real player, database and wire, against a scripted provider."""

import threading
from decimal import Decimal
from itertools import count

import pytest
from django.db import IntegrityError

from runs.actions.providers import save_provider
from runs.agents.conversation import Wire
from runs.errors import Conflict, Refusal
from runs.iterations.actions import cancel_iteration, forecast_iteration, resume_iteration
from runs.iterations.cells import live_transcript
from runs.iterations.forecasts import forecast_in_words
from runs.iterations.live import ledger, player
from runs.iterations.models import Answer, Batch, Iteration
from runs.iterations.reading import report_of
from runs.models import Allotment, Call, ModelTerms, Provider
from runs.projects.access import Actor
from runs.projects.models import Project
from runs.snapshots.actions import upload_archive
from tests.support.engine import tar_of
from tests.support.live import play_live, start_live, take_up
from tests.support.matrices import cases
from tests.support.models import KEY, calls, cut_off, http_error, refuses, says, stalls, throttled
from tests.support.servers import PATIENCE, eventually

PONG = says("pong").using(100)
KIND = [{"rubric": "It is kind."}]
JUDGED = {"expect": KIND, "judge": "fake/judge-1"}


def judgement(passed):
    return calls("submit_judgement", {"reason": "So it is.", "pass": passed}).using(100)


@pytest.fixture(autouse=True)
def prompt_stores(monkeypatch):
    monkeypatch.setattr(player, "LIVE_SECONDS", 0.02)


@pytest.fixture
def play(team, engine, provider):
    """Each call costs $0.10. Gives the ended Iteration, with the `requests` that it made."""
    provider.respond = lambda request: judgement(True) if request.tool_names else PONG
    for model in ("fake-1", "judge-1"):
        ModelTerms.objects.create(provider="fake", model=model, input_price=1000, output_price=0)

    def played(files, project=team.project, **options):
        before = len(provider.requests)
        started = files
        if not isinstance(files, Iteration):
            started = start_live(team.owner, project, files, **options)
        ended = play_live(engine, started)
        ended.requests = provider.requests[before:]
        return ended

    return played


@pytest.fixture
def forecast(team):
    def forecasted(files, **options):
        actor = Actor(team.member)
        snapshot = upload_archive(actor, team.project, tar_of(files))
        return forecast_iteration(actor, team.project, snapshot.digest, **options)

    return forecasted


def outcomes(iteration):
    return list(iteration.cells.values_list("outcome", flat=True))


def samples(iteration):
    return [each for row in report_of(iteration)["runs"] for each in row["samples"]]


def test_a_case_is_one_plain_message_in_every_protocol(play, provider, team):
    for protocol in Wire:
        url = provider.base_url(protocol)
        save_provider(Provider(name=protocol.name, protocol=protocol, base_url=url), KEY)
    provider.respond = lambda request: says(
        "<think>pong?</think>\nNo." if request.texts("system") else f"pong {KEY}"
    )
    variants = [
        {"id": f"{protocol.name}{number}", "model_route": f"{protocol.name}/m"} | own
        for protocol in Wire
        for number, own in enumerate([{}, {"system": "Be curt.", "prompt": "Q: {input}"}])
    ]
    ended = play(cases("ping", variants=variants))

    assert sorted(each.text for each in ended.requests) == ["Be curt.\nQ: ping"] * 3 + ["ping"] * 3
    assert not any("tools" in each.body for each in ended.requests)
    assert outcomes(ended) == ["PASSED", "FAILED"] * 3
    assert [each["answer"] for each in samples(ended)] == ["pong [key]", "No."] * 3
    assert samples(ended)[1]["findings"][0]["category"] == "failed_expectation"
    assert not any(each["cost_known"] for each in samples(ended))
    events = live_transcript(ended.cells.first(), 1)
    assert [each["content"] for each in events if "content" in each] == ["ping", "pong [key]"]
    assert Call.objects.filter(project=team.project, job=ended.pk).count() == 6


def test_only_what_is_new_is_paid_for(play, provider, forecast):
    numbers = count()
    provider.respond = lambda request: (
        judgement(True) if request.tool_names else says(f"pong {next(numbers)}").using(100)
    )
    twins = [{"id": "one"}, {"id": "twin"}]
    files = cases("a", variants=twins, repeats=2)
    assert forecast_in_words(forecast(files)) == (
        "2 cells: 0 reused, 2 to play. That takes 4 new samples. "
        "It would cost about $0.004, if answers take 300 tokens."
    )
    first = play(files)
    answers = [each["answer"] for each in samples(first)]
    assert (len(set(answers)), first.spent_usd) == (4, pytest.approx(0.4))

    # Other ids, another row, a third repeat and a rubric: the four answers stand.
    files = cases("b", "a", variants=[{"id": "x"}, {"id": "y"}], repeats=3, **JUDGED)
    expected = forecast(files)
    counts = expected["reused_samples"], expected["new_samples"], expected["judgements"]
    assert (counts, expected["by_variant"][0]["usd"]) == ((4, 8, 12), pytest.approx(0.4))
    grown = play(files)
    assert len(grown.requests) == 8 + 12
    assert [each["answer"] for each in samples(grown) if each["reused"]] == answers
    assert sum(each["spent_usd"] for each in samples(grown)) == pytest.approx(2)

    assert (forecast(files)["reused_cells"], forecast(files)["usd"]) == (4, 0)
    again = play(files)
    assert (again.requests, again.status, again.spent_usd) == ([], "PASSED", 0)
    assert live_transcript(again.cells.last(), 2) == live_transcript(first.cells.last(), 2) != []

    for change in ({"prompt": "{input}!"}, {"reasoning": "low"}, {"max_model_calls": 3}):
        assert forecast(cases("a", variants=[{"id": "one"} | change]))["new_samples"] == 1
    assert len(play(cases("a"), Project.objects.create(name="other")).requests) == 1

    assert forecast(cases("a"), force=True)["new_samples"] == 1
    (forced,) = samples(play(cases("a"), force=True))
    assert forced["answer"] not in answers
    assert samples(play(cases("a")))[0]["answer"] == forced["answer"]
    assert live_transcript(first.cells.first(), 1)[2]["content"] == answers[0]


def test_what_was_not_judged_is_no_score_and_is_tried_again(play, provider, team):
    answers = {"cut": cut_off("pong"), "refused": refuses("pong"), "rejected": http_error(400)}
    judgements = {
        "mute": calls("submit_judgement", {"reason": "Fine."}),
        "prose": says("Grade: pass"),
        "unkind": judgement(False),
        "fenced": says('```json\n{"reason": "Fine.", "pass": true}\n```'),
    }

    def respond(request):
        if request.tool_names:
            return next(step for name, step in judgements.items() if f"\n{name}\n" in request.text)
        return answers.get(request.text, PONG)

    provider.respond = respond
    ended = play(cases(*answers, *judgements, min_pass_rate=0.1, **JUDGED))
    assert (outcomes(ended), ended.status) == (["BROKEN"] * 5 + ["FAILED", "PASSED"], "FAILED")
    assert ended.overview["live"]["judged"] == 2
    assert "The judge failed. INVALID_RESULT" in ended.cells.all()[3].reason
    assert "cut off" in live_transcript(ended.cells.first(), 1)[-1]["content"]
    assert sum(each["spent_usd"] for each in samples(ended)) == pytest.approx(ended.spent_usd)

    provider.respond = lambda request: judgement(True) if request.tool_names else PONG
    resumed = resume_iteration(Actor(team.member), ended)
    assert resume_iteration(Actor(team.member), ended) == resumed
    resumed = play(resumed)
    assert (len(resumed.requests), resumed.status, resumed.resumes) == (3 + 5, "PASSED", ended)
    assert outcomes(resumed)[5] == "FAILED"
    with pytest.raises(Conflict):
        resume_iteration(Actor(team.member), resumed)


def test_a_variant_fails_at_its_own_limits_but_not_for_its_providers_faults(play, provider):
    throttles = iter([throttled(0.01)])
    provider.respond = lambda request: (
        {
            "slow": stalls(),
            "looping": calls("search", {"turn": request.turn}).using(100),
        }.get(request.text.split()[0])
        or next(throttles, PONG)
    )
    limits = {
        "slow": {"timeout_ms": 100},
        "looping a": {"max_model_calls": 2},
        "looping b": {"max_cost_usd": 0.25},
        "looping c": {"max_tool_calls": 0},
        "throttled": {"max_model_calls": 1},
    }
    variants = [{"id": name, "prompt": f"{name} {{input}}"} | own for name, own in limits.items()]
    ended = play(cases("a", variants=variants, concurrency=1))

    assert outcomes(ended) == ["FAILED"] * 4 + ["PASSED"]
    assert [each["model_calls"] for each in samples(ended)] == [0, 2, 3, 1, 1]
    assert "stopped at variant timeout 100ms" in samples(ended)[0]["reasons"]


def test_budgets_bind_while_cells_run(play, provider, team):
    ended = play(cases(*"abcdefgh", budget={"max_cost_usd": 0.3}, min_pass_rate=0.1))
    assert (outcomes(ended), ended.status) == (["PASSED"] * 3 + ["SKIPPED"] * 5, "FAILED")
    assert len(ended.requests) == 3
    assert ended.exhausted_reason == "cost budget $0.300000 reached (spent $0.300000)"

    ended = play(cases(*"abcdefgh", budget={"max_runs": 2}))
    assert (outcomes(ended).count("PASSED"), len(ended.requests)) == (5, 2)

    Project.objects.update(monthly_cap_usd=Decimal("0.65"))
    ended = play(cases(*"abcdefgh"))
    assert (outcomes(ended).count("PASSED"), len(ended.requests)) == (7, 2)
    assert "monthly cap of $0.65" in ended.exhausted_reason

    Project.objects.update(monthly_cap_usd=None)
    provider.respond = [stalls()]
    ended = play(cases(*"hia", budget={"max_wallclock_ms": 150}, concurrency=1))
    assert outcomes(ended) == ["SKIPPED", "SKIPPED", "PASSED"]
    assert ended.exhausted_reason == "wallclock budget 150ms reached"


@pytest.mark.parametrize("dear", [PONG, PONG.but(usage=None)])
def test_a_cheap_sample_does_not_let_dear_ones_run_past_the_budget(play, provider, dear):
    provider.respond = lambda request: dear if "Dear" in request.text else PONG.using(1)
    variants = [{"id": "cheap"}, {"id": "dear", "prompt": "Dear {input}" + "." * 250}]
    ended = play(cases(*"abcdef", variants=variants, budget={"max_cost_usd": 0.15}, concurrency=12))
    assert sum("Dear" in each.text for each in ended.requests) == 2


def test_so_many_run_at_once_and_a_refused_key_is_not_tried_for_every_cell(play, provider):
    together, under_way = threading.Barrier(3, timeout=PATIENCE), threading.Semaphore(3)

    def respond(request):
        if not under_way.acquire(blocking=False):
            return says("too many")
        together.wait()
        under_way.release()
        return PONG

    provider.respond = respond
    assert outcomes(play(cases(*"abcdef", concurrency=3))) == ["PASSED"] * 6

    provider.respond = [http_error(401)]
    ended = play(cases(*"ghijkl", concurrency=1))
    assert (outcomes(ended), len(ended.requests)) == (["BROKEN"] * 6, 1)


def test_neither_a_death_nor_a_cancellation_loses_a_stored_sample(play, provider, engine, team):
    play(cases("a", "b", "c"))
    provider.requests.clear()
    provider.respond = [PONG] * 3 + [stalls()] + [PONG] * 2 + [stalls()]
    files = cases("a", "b", "c", repeats=2, concurrency=1)
    iteration = start_live(team.member, team.project, files, force=True)

    over = take_up(engine, iteration)
    stalled = provider.wait_for_requests(4)[-1]
    eventually(lambda: Answer.objects.filter(iteration=iteration).count() == 3)
    assert outcomes(iteration) == ["PASSED"]
    Batch.objects.exclude(holder="").update(holder="worker-dead")
    Batch.objects.free_from_the_dead()
    over.result(PATIENCE)
    assert stalled.wait_for_hang_up()

    over = take_up(engine, iteration)
    assert [each.text for each in provider.wait_for_requests(7)] == [*"aabbbcc"]
    eventually(lambda: len(outcomes(iteration)) == 2)
    cancel_iteration(Actor(team.member), iteration)
    over.result(PATIENCE)
    iteration.refresh_from_db()
    assert (iteration.status, outcomes(iteration)) == ("CANCELLED", ["PASSED"] * 2 + ["SKIPPED"])
    assert not any(each["reused"] for each in iteration.cells.all()[1].row["samples"])
    assert Call.objects.filter(job=iteration.pk).count() == 7

    provider.respond = [PONG]
    Iteration.objects.update(trusted=False)
    iteration.refresh_from_db()
    resumed = play(resume_iteration(Actor(team.owner), iteration))
    assert (resumed.status, len(resumed.requests), resumed.trusted) == ("PASSED", 1, False)


def test_what_cannot_work_is_refused_before_anything_runs(play, forecast, provider):
    unpriced = {"id": "local", "model_route": "fake/local"}
    for files, cause in [
        (cases("a", variants=[{"id": "v", "model_route": "fkae/m"}]), 'no provider "fkae"'),
        (cases("a", expect=KIND, judge="fkae/m"), 'no provider "fkae"'),
        (cases("a", variants=[unpriced], budget={"max_cost_usd": 1}), "fake/local is unknown"),
        (cases("a", variants=[unpriced | {"max_cost_usd": 1}]), "max_cost_usd of local"),
    ]:
        for action in (play, forecast):
            with pytest.raises(Refusal, match=cause):
                action(files)
    assert not Iteration.objects.exists()
    expected = forecast(cases("a", variants=[{"id": "priced"}, unpriced]))
    assert (expected["usd"], expected["known_usd"], expected["unknown"]) == (None, 0.001, ["local"])

    Provider.objects.update(encrypted_key="", key_env="ONLY_WORKERS_HAVE_IT")
    ended = play(cases("a"))
    assert (ended.status, outcomes(ended), provider.requests) == ("ERROR", ["SKIPPED"], [])
    assert "the worker has no ONLY_WORKERS_HAVE_IT" in ended.error


def test_a_worker_that_cannot_store_gives_up_the_money_that_it_set_aside(play, monkeypatch):
    """Or the other workers would wait for that money for as long as this one lives."""

    def insert_many(_, rows):
        if rows:  # As after a commit whose acknowledgement was lost.
            raise IntegrityError("duplicate key")

    monkeypatch.setattr(ledger, "insert_many", insert_many)
    left = play(cases("a", budget={"max_cost_usd": 1}))

    assert list(left.batches.values_list("holder", "deaths")) == [("", 1)]
    assert not Allotment.objects.filter(name__startswith="spending.").exists()
