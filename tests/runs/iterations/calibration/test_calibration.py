"""From people's sign-offs to a ranking of model reviewers, and the Eval scenarios in between."""

import json
import re
import sys

import pytest
from django.urls import reverse

from runs.actions.receipts import revoke_receipt
from runs.errors import Refusal
from runs.iterations.models import Iteration
from runs.iterations.reading import report_of
from runs.models import ModelTerms, Receipt
from runs.projects.access import Actor
from runs.projects.models import Role
from tests.support.api import answered, refused
from tests.support.declarations import artf, command, review
from tests.support.live import play_live, start_live
from tests.support.models import calls, verdict
from tests.support.signers import Signer, guide

COMMENT = "What only a person said."


@pytest.fixture
def signer(team):
    return Signer(team.project, "reviewer", Role.MAINTAINER)


@pytest.fixture
def sign(engine, signer):
    def sign(text, colour, name="guide", **options):
        request = signer.ask(engine, guide(text, name), **options)[f"{name}/tone"]
        signer.answer(request, colour, comment=COMMENT)
        engine.settle()
        return Receipt.objects.latest("pk")

    return sign


def reviewer(request):
    """`lenient` passes everything, unless it is told to be strict."""
    is_strict = request.model == "strict" or "Be strict. Check it." in request.text
    return verdict("RED" if is_strict and "Go away" in request.text else "GREEN").using(1000, 100)


def test_reviewers_are_ranked_by_the_sign_offs_that_stand(team, engine, provider, signer, sign):
    waived = sign("Go away.", "RED")
    answered(signer.post(f"requests/{waived.request_id}/waive", {"reason": "Just this once."}))
    sign("Welcome.", "RED")
    sign("Welcome.", "GREEN", force=True)
    revoke_receipt(Actor(team.maintainer), sign("Hello.", "GREEN"), "Signed by mistake.")
    sign("Elsewhere.", "GREEN", "guidebook")
    receipts = Receipt.objects.count()
    provider.respond = reviewer
    ModelTerms.objects.create(provider="fake", model="strict", input_price=1, output_price=10)
    body = {
        "selector": "guide",
        "models": ["fake/strict", "fake/lenient"],
        "prompts": {"Strict": "Be strict. {instruction}"},
    }

    planned = answered(signer.post("./calibrations/forecast", body))
    assert planned["left_out"] == {"waiver": 1, "revoked": 1, "replaced": 1}
    assert (planned["signoffs"], planned["failed"], planned["forecast"]["cells"]) == (2, 1, 8)
    assert planned["forecast"]["by_variant"][0]["usd"] > 0
    assert not provider.requests
    started = answered(signer.post("./calibrations", body))["iteration"]
    assert answered(signer.post("./calibrations", body))["iteration"] == started
    report = report_of(play_live(engine, Iteration.objects.get(pk=started)))

    standings = {each["name"]: each for each in report["live"]["by_variant"]["standings"]}
    figures = {name: each["calibration"] for name, each in standings.items()}
    assert {name: (each["agreed"], each["false_passes"]) for name, each in figures.items()} == {
        "Own instruction on fake/strict": (2, 0),
        "Own instruction on fake/lenient": (1, 1),
        "Strict on fake/strict": (2, 0),
        "Strict on fake/lenient": (2, 0),
    }
    assert report["runs"][0]["cost_usd"] == pytest.approx(0.002)
    assert Receipt.objects.count() == receipts
    told = json.dumps([each.body for each in provider.requests])
    assert not re.search(f"{COMMENT}|Just this once|earlier review", told)

    sign("Come in.", "GREEN")
    again = answered(signer.post("./calibrations/forecast", body))["forecast"]
    assert (again["cells"], again["reused_cells"]) == (12, 8)
    newest = answered(signer.post("./calibrations/forecast", body | {"limit": 1}))
    assert newest["left_out"]["past_limit"] == 2
    assert "cannot show whether a model passes" in newest["summary"]
    for wrong, cause in [
        ({"selector": "Guide"}, "There is no sign-off"),
        ({"models": ["strict"]}, "PROVIDER/MODEL"),
        ({"models": ["faek/strict"]}, 'no provider "faek"'),
        ({"prompts": {"Typo": "{input}"}}, "write {instruction}"),
    ]:
        assert cause in refused(signer.post("./calibrations", body | wrong), 422)


def test_the_page_starts_only_what_it_has_forecast(team, provider, sign, client):
    client.force_login(team.member)
    address = f"{reverse('calibrate', args=[team.project.name])}?of=guide"
    assert "Nothing to calibrate on yet" in client.get(address).text
    run = sign("Welcome.", "GREEN").run
    assert f'href="{address}"' in client.get(reverse("artifact", args=[run.pk, "guide"])).text

    form = {"other_models": "fake/fake-1", "prompt_1": "Mind <b>", "limit": 100, "repeats": 1}
    wrong = client.post(address, form | {"other_models": "faek/fake-1"}).text
    assert "There is no provider" in wrong
    assert "Mind &lt;b&gt;" in wrong
    form["start"] = client.post(address, form).context["planned"]["snapshot"]
    assert "This is the new one" in client.post(address, form | {"repeats": 9}).text
    assert not Iteration.objects.exists()
    assert client.post(address, form).url == Iteration.objects.get(total=2).get_absolute_url()


def test_an_agent_eval_is_played_with_its_tools_and_without_its_past(team, engine, provider):
    count = {
        "description": "Count.",
        "command": "wc",
        "args": ["-w", "page.md"],
        "protocol": "plain",
    }
    evals = {"tone": review(instruction="Own words."), "builds": command(sys.executable, "-V")}
    declaration = artf("guide", evals, views={"agent_tools": {"count": count}})
    files = {"guide/index.artf": declaration, "guide/page.md": "One two three."}
    provider.respond = lambda request: (
        verdict("RED", rationale=request.tool_results[0])
        if request.tool_results
        else calls("count_guide", {})
    )
    digest = engine.verify(team.member, team.project, files).snapshot.digest

    def start(**scenario):
        scenario = {
            "eval": "guide/tone",
            "snapshot": digest,
            "expected_verdict": "GREEN",
        } | scenario
        variant = {"model_route": "fake/other", "prompt": "Judge {guide}.", "system": "Be brief."}
        files = {"trial.json": json.dumps({"scenarios": [scenario], "variants": [variant]})}
        return start_live(team.member, team.project, files)

    [row] = report_of(play_live(engine, start()))["runs"]

    [sample], asked = row["samples"], provider.requests[-1]
    assert [each["category"] for each in sample["findings"]] == ["wrong_verdict"]
    assert "3 page.md" in sample["answer"]
    assert asked.model == "other"
    assert re.search(r"Be brief\..*Judge guide\.", asked.text, re.DOTALL)
    assert not re.search("Own words|earlier review", asked.text)
    for wrong, cause in [
        ({"eval": "guide/builds"}, "It is a runtime Eval"),
        ({"eval": "guide/tnoe"}, "No eval is named"),
        ({"snapshot": "0" * 64}, "has no Snapshot"),
    ]:
        with pytest.raises(Refusal, match=cause):
            start(**wrong)
