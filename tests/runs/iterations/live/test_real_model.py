"""A live Iteration on a real server, through the CLI. A small model's skill is not tested."""

import json
import os

import pytest

from tests.support.checkouts import Checkout

pytestmark = pytest.mark.real_model

MANIFEST = """
id = "real"
judge = "real/any"
concurrency = 1

[[scenarios]]
id = "single_green"
backend = { kind = "live" }

[[datasets]]
path = "cases.csv"
expect = [{ rubric = "The answer names {city}." }]

[[variants]]
id = "small"
model_route = "real/any"
max_sweeps = 1
max_model_calls = 3
"""
CASES = """id,input,city,regex
france,What is the capital of France? Answer in one word.,Paris,\\w
japan,What is the capital of Japan? Answer in one word.,Tokyo,\\w
"""
PATIENCE = 900
MISHAPS = "INVALID_RESULT", "TIMEOUT"
"""A small model may lose its way. The server must never refuse a request."""


def test_cases_with_a_rubric_and_a_playground_are_played_and_then_reused(own_server, tmp_path):
    url = os.environ["ARTIFACTIZE_TEST_MODEL_URL"].rstrip("/").removesuffix("/v1")
    provider = "--protocol", "openai-chat", "--base-url", f"{url}/v1"
    own_server.env["REAL_KEY"] = os.environ["ARTIFACTIZE_TEST_MODEL_KEY"]
    checkout = Checkout(own_server.start(), tmp_path / "checkout")
    added = own_server.run("provider", "add", "real", *provider, "--key-env", "REAL_KEY")
    assert added.returncode == 0, added.stderr
    checkout.write({"real.toml": MANIFEST, "cases.csv": CASES})
    manifest, saved = checkout.folder / "real.toml", tmp_path / "report.json"

    iterate = "--project", checkout.project, "iterate", manifest, "--report-out", saved
    exit_code = own_server.spawn(*iterate).wait(PATIENCE)

    assert exit_code in (0, 1), own_server.output.read_text()
    report = json.loads(saved.read_text())
    captain, *cases = samples = [row["samples"][0] for row in report["runs"]]
    judged = [each for each in samples if each["outcome"] != "broken"]
    for broken in (each for each in samples if each not in judged):
        assert any(code in broken["reasons"][0] for code in MISHAPS), broken
    assert all(each["answer"] for each in cases)
    for case in (each for each in cases if each in judged):
        assert {each["kind"] for each in case["expectations"]} == {"regex", "rubric"}
    assert captain not in judged or 1 <= captain["model_calls"] <= 3
    assert report["pass"] is all(each["outcome"] == "passed" for each in samples)
    assert checkout.json("iterate", manifest, "--dry-run")["reused_cells"] == len(judged)
