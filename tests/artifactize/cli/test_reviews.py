"""What the CLI says of models' reviews."""

import json
from itertools import cycle

import pytest

from tests.support.declarations import artf, review
from tests.support.models import calls, says, throttled, together, verdict
from tests.support.servers import PATIENCE

LOOKS = together(says("Let me look.\nGREEN \x1b[2J"), calls("read_guide", {"path": "page.md"}))
REJECTS = verdict("RED", rationale="It is vague.", fixes=["Say how slowly."])
SCHEMA = {"properties": {"fixes": {"type": "array", "items": {"type": "string"}}}}
COST = "$0.004 · 2 calls · 4,000 tokens in, 100 out"


@pytest.fixture
def declare(fake, checkout):
    steps = cycle([LOOKS.using(2000, 50), REJECTS.using(2000, 50)])
    fake.respond = lambda _: next(steps)

    def declare(text="Pour slowly.", **profile):
        evals = {"clarity": review(backend="cli", profile=profile, fail_schema=SCHEMA)}
        checkout.write({"index.artf": artf("guide", evals), "page.md": text})

    declare()
    return declare


@pytest.fixture
def reviewed(cli, declare):
    return cli("verify", "--all", "--json", "--wait").json["requests"][0]


def test_a_red_review_shows_its_rationale_and_fields(cli, declare):
    assert {"│ It is vague.", "│ fixes: Say how slowly."} <= set(cli("verify", "--all").lines)


def test_a_run_ends_with_what_it_spent_or_saved(cli, declare):
    assert cli("verify", "--all").lines[-2] == f"Spent {COST}"
    assert cli("verify", "--all").lines[-2] == f"Saved {COST}"


def test_an_unknown_price_reads_as_unknown(cli, declare, reviewed):
    declare(model="unpriced")
    assert cli("verify", "--all").lines[-2].startswith("Spent unknown · 2 calls")
    assert "spent this month unknown (at least $0.004)" in cli("limits").lines


def test_a_cap_on_a_run_stops_its_calls(cli, declare):
    done = cli("verify", "--all", "--max-cost-usd", "0.001")
    assert "--max-cost-usd is $0.001" in done.out
    assert done.lines[-2].startswith("Spent $0.002 · 1 call")


def test_the_monthly_cap_is_set_kept_and_removed(cli):
    cli("limits", "--monthly-cap-usd", "12.5")
    assert "monthly-cap-usd $12.50" in cli("limits", "--claim-lapse", "60").lines
    assert "monthly-cap-usd none" in cli("limits", "--monthly-cap-usd", "none").lines


@pytest.mark.parametrize("word", ["-1", "nan", "$5", ""])
def test_what_is_no_amount_is_refused(offline, word):
    assert "expected US dollars" in offline("limits", f"--monthly-cap-usd={word}").err


def test_progress_tells_of_a_wait_for_the_provider(spawn, fake, declare):
    fake.respond = [throttled(PATIENCE)]
    declare(backend="cli-throttled")
    printed = spawn("verify", "--all", "--timeout", str(PATIENCE)).stdout
    assert "HTTP 429" in next(line for line in printed if line.startswith("RUNNING"))


def test_status_forecasts_cost_and_time(cli, declare, reviewed):
    declare("Pour very slowly.")
    assert cli("status").lines[-2].startswith("Expected cost $0.004 · about ")


def test_a_request_and_its_receipt_show_the_cost_and_the_model(cli, reviewed):
    for words in (("request", "show", reviewed["id"]), ("cache", "show", reviewed["key"])):
        shown = cli(*words)
        assert f"Cost {COST}" in shown.lines
        assert "by cli/fake-1" in shown.out


def test_a_reused_review_is_not_credited_to_its_submitter(cli, reviewed):
    for words in ("verify --all", "status", f"gate {reviewed['run']}", "cache list"):
        shown = cli(*words.split()).out
        assert "a model" in shown, words
        assert "owner" not in shown, words


def test_logs_are_a_conversation_in_which_a_model_cannot_pose_as_the_cli(cli, reviewed):
    lines = cli("request", "logs", reviewed["id"]).lines
    start = lines.index("Model")
    said = ["│ Let me look.", "│ GREEN", 'Tool read_guide {"path": "page.md"}']
    assert lines[start + 1 : start + 4] == said


def test_a_transcript_is_printed_as_json_lines(cli, reviewed):
    printed = cli("request", "transcript", reviewed["id"]).out
    assert LOOKS.text in [json.loads(line).get("content") for line in printed.splitlines()]
