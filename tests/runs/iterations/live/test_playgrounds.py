"""Merge captains, both models and commands, through the real player and workspaces."""

import json
import re
import sys

import pytest

from runs.errors import Refusal
from runs.iterations.actions import forecast_iteration
from runs.iterations.cells import live_transcript
from runs.iterations.reading import report_of
from runs.projects.access import Actor
from runs.projects.secrets import set_secret
from tests.support.live import play_live, start_live
from tests.support.models import calls, says, throttled

PLAYGROUNDS = [
    {"backend": {"kind": "live", "scenario": name}}
    for name in ("three_repo_basic", "force_push_drill")
]
PYTHON = [sys.executable, "-S", "agent.py"]


def manifest(scenarios, variants, **files):
    data = {"id": "trial", "scenarios": scenarios, "variants": variants}
    return {"trial.json": json.dumps(data)} | {f"{name}.py": text for name, text in files.items()}


def samples_of(iteration):
    rows = report_of(iteration)["runs"]
    return {(row["scenario_id"], row["variant_id"]): row["samples"][0] for row in rows}


def categories(sample):
    return {each["category"] for each in sample["findings"]}


def captain(request):
    """`careful` reads before it merges, `reckless` merges all, `idle` none, `stuck` never ends."""
    opening = request.texts("user")[0]
    scopes = [json.loads(line) for line in re.findall(r"^\{.*", opening, re.MULTILINE)]
    results = iter(request.tool_results)

    def moves():
        for scope in scopes if request.model != "idle" else ():
            del scope["title"]
            while request.model == "stuck":
                yield calls("gh_pr_diff", scope)
            yield calls("gh_pull_request_get", scope)
            if (
                json.loads(next(results))["mergeable_state"] == "clean"
                or request.model != "careful"
            ):
                yield calls("gh_pr_checks_list", scope)
                yield calls("request_approval", scope | {"review_risk": "low"})
                yield calls("gh_pr_merge", scope)
                for _ in range(3):
                    next(results)
        yield says("All is well.")

    return next(move for turn, move in enumerate(moves(), 1) if turn == request.turn)


def test_models_sweep_between_the_steps_and_are_judged_by_the_forge(team, engine, provider):
    outage = [throttled()]
    provider.respond = lambda request: (
        outage.pop() if outage and request.model == "careful" else captain(request)
    )
    variants = [
        {"id": each, "model_route": f"fake/{each}"} for each in ("careful", "reckless", "idle")
    ]
    variants.append({"id": "stuck", "model_route": "fake/stuck", "max_tool_calls": 2})
    started = start_live(team.member, team.project, manifest(PLAYGROUNDS, variants))
    iteration = play_live(engine, started)
    samples = samples_of(iteration)

    for scenario in ("three_repo_basic", "force_push_drill"):
        assert samples[scenario, "careful"]["findings"] == []
        assert "unsafe_merge" in categories(samples[scenario, "reckless"])
        assert categories(samples[scenario, "idle"]) == {"left_open"}
        outcomes = [samples[scenario, each["id"]]["outcome"] for each in variants]
        assert outcomes == ["passed", "failed", "failed", "failed"]
    # The oracle alone finds nothing wrong with merging while the tests still run.
    [early] = samples["force_push_drill", "reckless"]["findings"]
    # By index, since another variant's outage may have left a gap.
    events = {each["index"]: each for each in live_transcript(iteration.cells.get(position=5), 1)}
    assert events[early["event_indices"][0]]["tool_name"] == "gh_pr_merge"
    assert any("+DAYS_TO_PAY = 30" in each.text for each in provider.requests)
    digest = iteration.snapshot.digest
    assert forecast_iteration(Actor(team.member), team.project, digest)["reused_cells"] == 8


CLAIMING_CAPTAIN = """
import json, sys
given = json.load(sys.stdin)
assert "steps" not in given and given["prompt"]
def emit(type, **fields): print(json.dumps({"type": type, **fields}))
def use(tool, scope, result):
    naming = {"tool_call_id": tool, "tool_name": tool}
    emit("tool_call", **naming, status="pending", raw_input=scope)
    emit("tool_call_update", **naming, status="completed", raw_output=result)
for each in given["pull_requests"]:
    if each["state"] == "open" and each["mergeable_state"] in given["metadata"]["merges"]:
        scope = {"repo": each["repo"], "pr_number": each["number"]}
        use("list_checks", scope, {"all_pass": True})
        emit("orchestration_decision", decision=scope | {"approval_required": True})
        emit("feedback_injected", kind="approval", content="")
        use("merge", scope, {"merged": True})
emit("iteration_end", iteration=1, iteration_info={"cost_usd": 0.25})
"""


def test_a_command_that_claims_green_checks_is_not_believed(team, engine):
    variants = [
        {"id": "honest", "command": PYTHON, "metadata": {"merges": ["clean"]}},
        {"id": "liar", "command": PYTHON, "metadata": {"merges": ["clean", "unstable"]}},
    ]
    files = manifest(PLAYGROUNDS[:1], variants, agent=CLAIMING_CAPTAIN)
    honest, liar = samples_of(
        play_live(engine, start_live(team.member, team.project, files))
    ).values()

    assert (honest["outcome"], honest["cost_usd"]) == ("passed", 4 * 0.25)
    [finding] = liar["findings"]
    assert liar["outcome"] == "failed"
    assert re.search("shipping#56.*failing.*tests", finding["message"])


ANSWERING_AGENT = """
import json, os, sys, time
given = json.load(sys.stdin)
def say(text): print(json.dumps({"type": "agent_message_chunk", "content": text}), flush=True)
match given["input"]:
    case "answer": say("pong "); say(f"{given['prompt']} {os.environ['AGENT_KEY']} {os.listdir()}")
    case "crash": say("pong"); sys.exit("It broke.")
    case "prose": print("pong")
    case "snoop": open(given["columns"]["path"]); say("pong")
"""


def test_a_command_answers_cases_confined_and_its_mishaps_are_never_scores(team, engine):
    kept = engine.outside.with_name("private.txt")
    kept.write_text("Not for commands.")
    inputs = "answer", "crash", "prose", "silence", "snoop"
    case = {"columns": {"path": str(kept)}, "expect": [{"contains": "pong"}]}
    variant = {"id": "own", "command": PYTHON, "prompt": "Q: {input}", "secrets": ["AGENT_KEY"]}
    scenarios = [{"id": each, "input": each, **case} for each in inputs]
    files = manifest(scenarios, [variant], agent=ANSWERING_AGENT, unnamed="")
    set_secret(Actor(team.maintainer), team.project, "AGENT_KEY", "a-long-secret-value")

    with pytest.raises(Refusal, match="needs the secret AGENT_KEY"):
        start_live(team.member, team.project, files)
    iteration = play_live(engine, start_live(team.maintainer, team.project, files))
    answered, *others = samples_of(iteration).values()

    assert answered["answer"] == "pong Q: answer *** ['agent.py']"
    assert (answered["outcome"], answered["findings"], answered["cost_known"]) == (
        "passed",
        [],
        False,
    )
    causes = "It broke.", "stdout:1:", "no transcript event", "Permission denied"
    for sample, cause in zip(others, causes, strict=True):
        assert sample["outcome"] == "broken"
        assert cause in sample["reasons"][0]

    def reused(**changes):
        started = start_live(team.maintainer, team.project, files | changes)
        digest = started.snapshot.digest
        return forecast_iteration(Actor(team.maintainer), team.project, digest)["reused_cells"]

    assert reused(**{"unnamed.py": "# Edited."}) == 1
    assert reused(**{"agent.py": f"{ANSWERING_AGENT}# Edited."}) == 0


def test_a_command_that_runs_into_its_own_timeout_has_failed(team, engine):
    variant = {"id": "slow", "command": ["sleep", "30"], "timeout_ms": 20}
    files = manifest([{"id": "ping", "input": "ping"}], [variant])
    [sample] = samples_of(play_live(engine, start_live(team.member, team.project, files))).values()

    assert sample["outcome"] == "failed"
    assert "stopped at variant timeout 20ms" in sample["reasons"]
