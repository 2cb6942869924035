import json
from pathlib import Path

import pytest

from runs.iterations.audit.driver import drive
from runs.iterations.audit.events import read_transcript
from runs.iterations.audit.golden import read_golden
from runs.iterations.playground.forge import Forge
from runs.iterations.playground.scenario import BUILTINS, builtin, read_scenario
from runs.iterations.playground.sweep import sweep

DATA = Path(__file__).parents[5] / "shared/data/harn"
PERSONA = DATA / "examples/personas/merge_captain"
pytestmark = [
    pytest.mark.conformance,
    pytest.mark.skipif(not DATA.is_dir(), reason="../shared/data is absent"),
]


def file(path):
    return path.name, path.read_bytes()


@pytest.mark.parametrize("path", sorted(PERSONA.glob("transcripts/*")), ids=lambda path: path.stem)
def test_a_public_transcript_gives_its_expected_audit(path):
    golden = read_golden(*file(PERSONA / f"goldens/{path.stem}.json"))
    driven = drive(read_transcript([file(path)]), golden)
    expected = json.loads((DATA / "expected.json").read_text())[path.stem]
    del expected["drift_score"]  # Scoring's part.
    assert expected == {
        "pass": driven.passed,
        "error_findings": driven.errors,
        "warn_findings": driven.warnings,
        "model_calls": driven.model_calls,
        "tool_calls": driven.tool_calls,
        "event_count": driven.event_count,
        "latency_ms": driven.latency_ms,
        "transition_steps": [each["step"] for each in driven.state_transitions],
        "categories": sorted({each["category"] for each in driven.findings}),
    }


@pytest.mark.parametrize("name", BUILTINS)
def test_a_public_scenario_sweeps_like_our_namesake_and_plays_every_step(name):
    scenario = read_scenario(*file(DATA / f"examples/merge_captain/scenarios/{name}.json"))
    forge = Forge.from_scenario(scenario)
    theirs, ours = (
        drive(sweep(each), None) for each in (forge, Forge.from_scenario(builtin(name)))
    )
    assert (theirs.findings, theirs.event_count) == ([], ours.event_count)
    for step in scenario.steps:
        forge.step(step)
    assert drive(sweep(forge), None).run_id != theirs.run_id
