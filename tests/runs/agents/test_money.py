from datetime import timedelta
from decimal import Decimal

import pytest
from django.db.models import F

from runs.agents.conversation import Model, Usage, Wire
from runs.agents.prices import cost_of
from runs.models import Call, ModelTerms, Provider
from tests.support.api import Api, answered
from tests.support.declarations import artf, command, review
from tests.support.models import calls, says, verdict

A_DOLLAR = verdict("GREEN").using(400_000, 60_000)


@pytest.fixture
def api(team):
    return Api(team.maintainer, team.project)


@pytest.fixture
def priced(provider):
    ModelTerms.objects.create(provider="fake", model="fake-1", input_price=1, output_price=10)
    Provider.objects.update(max_concurrent=1)
    provider.respond = [A_DOLLAR]
    return provider


def pages(*texts):
    files = {}
    for number, text in enumerate(texts):
        files[f"p{number}/index.artf"] = artf(f"p{number}", {"tone": review()})
        files[f"p{number}/page.md"] = text
    return files


def outcomes(run):
    return [each["error_code"] or each["status"] for each in run["requests"]]


def test_a_run_shows_what_it_spent_and_what_reuse_saved(engine, api, priced):
    first = api.verify(engine, pages("a", "b", "c"))
    second = api.verify(engine, pages("a", "b", "edited"))

    assert (first["spent"]["usd"], first["saved"]["usd"]) == (3, 0)
    assert (second["spent"]["usd"], second["saved"]["usd"]) == (1, 2)
    assert (second["spent"]["input_tokens"], second["saved"]["calls"]) == (400_000, 2)
    assert {each["cost"]["usd"] for each in answered(api.get("./receipts"))["items"]} == {1}


def test_a_run_that_joins_a_review_pays_nothing(engine, api, priced):
    first, second = (answered(api.submit(pages("a")))["run"] for _ in range(2))
    engine.settle()

    runs = [answered(api.get(f"runs/{run}")) for run in (first, second)]

    assert [(run["spent"]["usd"], run["saved"]["usd"]) for run in runs] == [(1, 0), (0, 1)]


def test_a_review_that_fails_is_paid_for_too(engine, api, priced):
    priced.respond = [says("Looks fine.").using(400_000, 60_000)]

    run = api.verify(engine, pages("a"))

    assert (outcomes(run), run["spent"]["usd"]) == (["INVALID_RESULT"], 2)


def test_an_unknown_price_is_unknown_and_never_zero(engine, api, provider):
    provider.respond = [A_DOLLAR]

    first, second = (api.verify(engine, pages("a")) for _ in range(2))

    assert (first["spent"]["usd"], first["spent"]["input_tokens"]) == (None, 400_000)
    assert second["saved"]["usd"] is None


def test_max_cost_stops_new_reviews(engine, api, priced):
    run = api.verify(engine, pages("a", "b", "c", "d"), max_cost_usd=1.5)

    assert outcomes(run) == ["GREEN"] * 2 + ["PROVIDER_BUDGET_EXCEEDED"] * 2
    assert "--max-cost-usd is $1.5" in run["requests"][-1]["reason"]
    assert len(priced.requests) == 2


def test_max_cost_stops_a_review_between_its_calls(engine, api, priced):
    priced.respond = [calls("list_p0", {}).using(400_000, 60_000)]

    run = api.verify(engine, pages("a"), max_cost_usd=2)

    assert (outcomes(run), len(priced.requests)) == (["PROVIDER_BUDGET_EXCEEDED"], 2)


def test_a_cap_is_never_ignored_for_want_of_a_price(engine, api, provider):
    run = api.verify(engine, pages("a"), max_cost_usd=100)

    assert (outcomes(run), provider.requests) == (["PROVIDER_BUDGET_EXCEEDED"], [])
    assert "price of fake/fake-1 is unknown" in run["requests"][0]["reason"]


def test_calls_of_unknown_cost_still_use_up_a_cap(engine, api, priced):
    priced.respond = [verdict("GREEN").but(usage=None)]

    run = api.verify(engine, pages("a", "b"), max_cost_usd=0.0001)

    assert (outcomes(run), run["spent"]["usd"]) == (["GREEN", "PROVIDER_BUDGET_EXCEEDED"], None)


def test_the_monthly_cap_spans_runs_and_ends_with_the_month(engine, api, priced):
    answered(api.call("PATCH", "./limits", {"monthly_cap_usd": 1}))
    assert outcomes(api.verify(engine, pages("a"))) == ["GREEN"]
    assert outcomes(api.verify(engine, pages("b"))) == ["PROVIDER_BUDGET_EXCEEDED"]
    assert answered(api.get("./limits"))["spent_this_month_usd"] == 1

    Call.objects.update(created_at=F("created_at") - timedelta(days=31))

    assert outcomes(api.verify(engine, pages("b"))) == ["GREEN"]
    assert (
        answered(api.call("PATCH", "./limits", {"monthly_cap_usd": None}))["monthly_cap_usd"]
        is None
    )


def test_status_forecasts_cost_and_time_from_earlier_receipts(engine, api, priced):
    def files(*texts):
        check = {"lint/index.artf": artf("lint", {"check": command("sleep", "0.05", needs=["p0"])})}
        return pages(*texts) | check

    def expected(*texts):
        return answered(api.post("./status", {"snapshot": api.upload(files(*texts))}))["expected"]

    api.verify(engine, files("a", "b"))

    edited = expected("edited", "b")
    assert (edited["executions"], edited["untimed"], edited["usd"]) == (2, 0, 1)
    assert edited["duration_ms"] >= 50
    grown = expected("edited", "b", "new")
    assert (grown["untimed"], grown["usd"], grown["known_usd"]) == (1, None, 1)


def model(name, url="https://api.openai.com/v1", protocol=Wire.RESPONSES):
    return Model("any", protocol, url, name)


def test_published_prices_count_cached_tokens_for_less():
    million = Usage(input_tokens=1_000_000)
    assert cost_of(million, model("gpt-4o-mini"), None) == Decimal("0.15")
    cached = million._replace(cache_read_tokens=1_000_000)
    assert cost_of(cached, model("gpt-4o-mini"), None) == Decimal("0.075")


def test_a_proxy_has_its_vendors_prices_and_a_local_model_has_none():
    usage, local = Usage(1_000_000), "http://localhost:11434/v1"
    assert cost_of(usage, model("gpt-4o-mini", local), None) == Decimal("0.15")
    assert cost_of(usage, model("llama3.2", local, Wire.CHAT), None) is None


def test_an_admins_price_comes_first():
    terms = ModelTerms(input_price=Decimal(2), output_price=Decimal(8), cache_read_price=Decimal(0))
    usage = Usage(3_000_000, 500_000, cache_read_tokens=1_000_000, cache_write_tokens=1_000_000)
    assert cost_of(usage, model("gpt-4o-mini"), terms) == 2 + 0 + 2 + 4
