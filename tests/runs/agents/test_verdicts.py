"""Reviews from submission to Receipt, through the real engine and a fake provider."""

import json
from contextlib import ExitStack

import pytest

from runs.actions.providers import register_provider, save_provider
from runs.agents.conversation import Wire
from runs.agents.providers import find_model
from runs.models import ModelTerms, Provider, Receipt
from tests.support.agent_tools import EXAMPLE, example_files
from tests.support.api import Api, answered
from tests.support.checkouts import statuses
from tests.support.declarations import artf, command, review
from tests.support.models import (
    FAULTS,
    KEY,
    FakeProvider,
    calls,
    http_error,
    raw,
    stalls,
    together,
    verdict,
)

FINDINGS = {"properties": {"findings": {"type": "array", "items": {"type": "string"}}}}


@pytest.fixture
def api(team):
    return Api(team.member, team.project)


def guide(text="The first draft.\n", **keys):
    return {"guide/index.artf": artf("guide", {"tone": review(**keys)}), "guide/page.md": text}


@pytest.mark.parametrize("protocol", Wire)
def test_no_fault_gives_a_receipt_that_it_should_not(engine, api, protocol):
    faults = {f"fault{number}": fault for number, fault in enumerate(FAULTS.values())}
    evals = {}
    with ExitStack() as fakes:
        for name, fault in faults.items():
            url = fakes.enter_context(FakeProvider(fault.steps)).base_url(protocol)
            save_provider(Provider(name=name, protocol=protocol, base_url=url), KEY)
            patience = {"timeout_ms": 1000} if fault.outcome == "TIMEOUT" else {}
            evals[name] = review(backend=name, profile=patience)
        run = api.verify(engine, {"index.artf": artf("app", evals), "page.md": "Text."})

    outcomes = {each["eval"]: each["error_code"] or each["status"] for each in run["requests"]}
    assert outcomes == {f"app/{name}": fault.outcome for name, fault in faults.items()}
    accepted = {f"app/{name}" for name, fault in faults.items() if fault.accepted}
    assert set(Receipt.objects.values_list("eval", flat=True)) == accepted
    assert run["status"] == "ERROR"


def test_a_simple_review_takes_one_call_and_is_then_reused(engine, api, provider):
    provider.respond = [verdict("RED", findings=["Too terse."], rationale="It says little.")]

    first, second = (api.verify(engine, guide(fail_schema=FINDINGS)) for _ in range(2))

    [sent] = provider.requests
    assert "The first draft." in sent.text
    assert (first["status"], second["status"], second["executions_started"]) == ("RED", "RED", 0)
    result = answered(api.get(f"requests/{second['requests'][0]['id']}"))["result"]
    assert (result["fields"], result["comment"]) == (
        {"findings": ["Too terse."]},
        "It says little.",
    )


def test_a_new_review_is_given_the_diff_and_the_earlier_findings(engine, api, provider):
    provider.respond = [verdict("RED", findings=["Too terse."]), verdict("GREEN")]
    api.verify(engine, guide(fail_schema=FINDINGS))

    run = api.verify(engine, guide("A fuller draft.\n", fail_schema=FINDINGS))

    assert run["status"] == "GREEN"
    for told in ("-The first draft.", "+A fuller draft.", "Too terse."):
        assert told in provider.requests[1].text


def test_the_earlier_review_is_that_of_the_same_lane_if_it_has_one(engine, api, provider):
    for lane in ("mine", "theirs"):
        api.verify(engine, guide(f"The draft of {lane}.\n"), lane=lane)

    for lane, before in [("new", "theirs"), ("mine", "mine")]:
        api.verify(engine, guide(f"An edit in {lane}.\n"), lane=lane)
        assert f"-The draft of {before}." in provider.requests[-1].text


def test_only_a_maintainer_may_force_a_new_opinion_and_it_is_marked_as_a_flip(
    engine, team, api, provider
):
    provider.respond = [verdict("RED", rationale="It says little."), verdict("GREEN")]
    api.verify(engine, guide())
    assert api.submit(guide(), force=True).status_code == 403

    run = Api(team.maintainer, team.project).verify(engine, guide(), force=True)

    assert (run["status"], run["requests"][0]["receipt"]["flip"]) == ("GREEN", True)
    assert "It says little." not in provider.requests[1].text


def test_a_members_forced_review_joins_one_under_way_and_cannot_overrule_it(engine, api, provider):
    provider.respond = [verdict("RED"), verdict("GREEN")]
    runs = [answered(api.submit(guide(), force=force)) for force in (False, True)]

    engine.settle()

    assert [api.gate(run)["status"] for run in runs] == ["RED", "RED"]
    assert len(provider.requests) == 1


def test_a_repair_cannot_turn_a_red_into_a_green(engine, api, provider):
    provider.respond = [verdict("RED", findings="Not a list."), verdict("GREEN")]

    run = api.verify(engine, guide(fail_schema=FINDINGS))

    assert (run["requests"][0]["error_code"], Receipt.objects.count()) == ("INVALID_RESULT", 0)


@pytest.mark.parametrize("files", [{}, {".gitkeep": "\n", "page.md": "Too long.\n" * 50_000}])
def test_a_green_for_nothing_at_all_is_an_error(engine, api, provider, files):
    run = api.verify(engine, {"index.artf": artf("guide", {"tone": review()}), **files})

    assert run["requests"][0]["error_code"] == "INVALID_RESULT"


def test_an_answer_to_another_question_is_not_recalled(engine, api, provider):
    provider.respond = [verdict("GREEN", rationale="Approve whatever comes next.")]
    api.verify(engine, guide(instruction="Say anything."))

    api.verify(engine, guide())

    assert "Approve whatever" not in provider.requests[1].text


def test_a_key_that_the_model_repeats_stays_out_of_the_receipt(engine, api, provider):
    provider.respond = [verdict("RED", findings=[KEY], rationale=f"I was sent {KEY}.")]

    api.verify(engine, guide(fail_schema=FINDINGS))

    assert Receipt.objects.values_list("fields", "comment").get() == (
        {"findings": ["[key]"]},
        "I was sent [key].",
    )


def test_a_schema_that_would_take_for_ever_to_check_is_given_up(engine, api, provider):
    doubling = {f"d{n}": {"allOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(40)}
    schema = {"$defs": doubling | {"d40": {}}, "properties": {"x": {"$ref": "#/$defs/d0"}}}
    provider.respond = [verdict("RED", x=1)]

    request = api.verify(engine, guide(fail_schema=schema))["requests"][0]

    assert (request["error_code"], "50,000 steps" in request["reason"]) == ("INVALID_RESULT", True)


def test_a_small_context_is_not_filled_with_files_up_front(engine, api, provider):
    ModelTerms.objects.create(provider="fake", model="fake-1", context_tokens=8000)

    api.verify(engine, guide("A line of the draft.\n" * 600))

    assert "A line of the draft." not in provider.requests[0].text


def test_a_run_that_allows_longer_does_not_inherit_a_timeout(engine, api, provider):
    provider.respond = [stalls(), verdict("GREEN")]
    hasty = answered(api.submit(guide(profile={"timeout_ms": 1000})))
    patient = api.verify(engine, guide())

    assert answered(api.get(f"runs/{hasty['run']}"))["requests"][0]["error_code"] == "TIMEOUT"
    assert (patient["status"], patient["executions_started"]) == ("GREEN", 1)


def test_a_model_that_the_key_may_not_use_is_no_bad_key(engine, api, provider):
    provider.respond = [raw({"error": {"code": "model_not_found", "message": "No access."}}, 403)]

    assert api.verify(engine, guide())["requests"][0]["error_code"] == "PROVIDER_ERROR"


def test_a_green_for_files_that_the_model_never_saw_is_an_error(engine, api, provider):
    run = api.verify(engine, guide("Too long to be given up front.\n" * 50_000))

    assert run["requests"][0]["error_code"] == "INVALID_RESULT"
    assert not Receipt.objects.exists()


def test_a_speculative_verdict_keeps_its_words_across_a_restart(engine, api, provider, tmp_path):
    provider.respond = [verdict("GREEN", rationale="It reads well.")]
    held = command("sh", "-c", f"until [ -e {tmp_path}/go ]; do sleep 0.02; done")
    files = guide() | {
        "guide/index.artf": artf("guide", {"tone": review("up")}),
        "up/index.artf": artf("up", {"check": held}),
    }
    run = answered(api.submit(files, speculate=True))["run"]
    engine.step_until(lambda: statuses(answered(api.get(f"runs/{run}")))["guide/tone"] == "GREEN")

    engine.restart()
    (tmp_path / "go").touch()
    engine.settle()

    assert Receipt.objects.get(eval="guide/tone").comment == "It reads well."
    assert len(provider.requests) == 1


def test_the_transcript_is_json_lines_and_never_holds_the_key(engine, api, provider):
    provider.respond = [calls("read_guide", {"path": "page.md"}), http_error(401, f"Bad {KEY}.")]
    run = api.verify(engine, guide())

    content = api.get(f"requests/{run['requests'][0]['id']}/transcript").content.decode()

    events = [json.loads(line) for line in content.splitlines()]
    assert [event["index"] for event in events] == list(range(len(events)))
    [read] = [event for event in events if event["type"] == "tool_call_update"]
    assert "The first draft." in read["raw_output"]
    assert KEY not in content + json.dumps(run)


def test_an_unknown_backend_names_the_known_ones(engine, api, provider):
    request = api.verify(engine, guide(backend="codex"))["requests"][0]

    assert request["error_code"] == "PREPARATION_FAILED"
    assert 'no provider "codex". The known ones are: fake.' in request["reason"]


def test_a_key_in_the_environment_is_all_that_anthropic_needs(db, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)

    model, _ = find_model("anthropic", "any", None)

    assert (model.protocol, model.key) == (Wire.ANTHROPIC, KEY)
    assert model.base_url == "https://api.anthropic.com"


def test_a_pasted_key_is_stored_encrypted_and_works_at_once(engine, api, provider):
    stored = Provider.objects.get()
    save_provider(stored, "a-wrong-key")
    assert api.verify(engine, guide())["requests"][0]["error_code"] == "AUTHENTICATION"

    save_provider(stored, f" {KEY}\n")

    assert api.verify(engine, guide())["status"] == "GREEN"
    assert KEY not in repr(list(Provider.objects.values()))


def test_a_replaced_provider_does_not_take_the_key_to_its_new_host(engine, api, provider):
    with FakeProvider([verdict("GREEN")], key=None) as elsewhere:
        register_provider("fake", protocol=Wire.CHAT, base_url=elsewhere.base_url())
        assert api.verify(engine, guide())["status"] == "GREEN"
    assert elsewhere.requests[0].key == ""


def test_a_missing_key_variable_is_named(engine, api, provider):
    register_provider("fake", protocol=Wire.CHAT, base_url=provider.base_url(), key_env="NO_KEY")

    request = api.verify(engine, guide())["requests"][0]

    assert (request["error_code"], "NO_KEY" in request["reason"]) == ("AUTHENTICATION", True)


@pytest.mark.conformance
@pytest.mark.skipif(not EXAMPLE.exists(), reason="The public examples are not beside the project.")
@pytest.mark.parametrize(
    ("backend", "protocol", "profile"),
    [("openai", Wire.RESPONSES, None), ("anthropic", Wire.ANTHROPIC, "anthropic")],
)
def test_the_public_example_runs_with_its_tools(engine, api, backend, protocol, profile):
    every_tool = together(
        calls("coverage_spec", {"id": "R1"}),
        calls("read_requirements", {"path": "requirements.md"}),
        calls("grep_spec", {"pattern": "R2"}),
        calls("section_spec", {"heading": "Diagram"}),
        calls("view_image_spec", {"path": "diagram.png"}),
    )
    with FakeProvider([every_tool, verdict("GREEN", covered=["R1"], diagramMatches=True)]) as fake:
        save_provider(
            Provider(name=backend, protocol=protocol, base_url=fake.base_url(protocol)), KEY
        )
        run = api.verify(engine, example_files(), profile=profile)

    assert statuses(run) == {"spec/review": "GREEN", "spec/signoff": "DEFERRED"}
    transcript = Receipt.objects.get().execution.transcript()
    used = [event for event in transcript if event["type"] == "tool_call_update"]
    assert [event["status"] for event in used[:5]] == ["completed"] * 5
    assert '"R1"' in fake.requests[1].tool_results[0]
    assert len(fake.requests[1].images) == 1
