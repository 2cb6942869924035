import re
from operator import itemgetter

import pytest

from tests.support.checkouts import by_eval, statuses
from tests.support.declarations import signoff
from tests.support.signers import gallery
from tests.support.workbench import DAY


@pytest.mark.parametrize("verdict", ["GREEN", "RED"])
def test_a_late_signoff_is_reused_by_the_next_run_and_moves_the_old_gate(bench, holds, verdict):
    bench.declare("up", check=holds.command("up"), sign=signoff())
    bench.declare("down", check=holds.command("down", needs=["up"]))
    run = bench.submit("--request-key", "first-try")
    holds.await_start("up")
    bench.until(run, {"up/check": "RUNNING"})
    assert bench.waiting() == []

    holds.release("up")
    holds.await_start("down")
    bench.until(run, {"up/sign": "DEFERRED", "down/check": "RUNNING"})
    holds.release("down")
    ended = bench.ended(run)
    assert (ended["status"], ended["satisfied"]) == ("YELLOW", False)
    assert statuses(ended)["down/check"] == "PROVISIONAL"

    states = {each["id"]: each["state"] for each in bench.json("status", "--all", exits=1)["evals"]}
    assert states == {"up/check": "GREEN", "up/sign": "DEFERRED", "down/check": "PROVISIONAL"}
    assert [each["eval"] for each in bench.json("request", "list")] == ["up/sign"]

    assert bench.submit("--speculate", "--request-key", "first-try") == run
    assert bench.show(run)["options"]["speculate"] is False
    assert bench.cli("verify", "--all", "--wait", "--request-key", "first-try").returncode == 5
    in_ci = bench.verified("--reuse-only", "agent,human")
    assert (in_ci["status"], statuses(in_ci)["up/sign"]) == ("INCOMPLETE", "STALE")
    assert by_eval(in_ci)["up/sign"]["execution"] is None

    assert bench.gate(ended)["status"] == "YELLOW"
    bench.sign(ended, "up/sign", verdict)
    assert bench.json("gate", run, exits={"GREEN": 0, "RED": 1}[verdict])["status"] == verdict
    assert bench.show(run)["status"] == "YELLOW"

    again = bench.verified()
    assert (again["status"], again["executions_started"]) == (verdict, 0)
    assert again["satisfied"] is (verdict == "GREEN")
    assert statuses(again)["down/check"] == "GREEN"
    assert by_eval(again)["up/sign"]["receipt"]["author"] == "reviewer0"


def test_the_removed_gate_key_and_defer_human_option_say_what_replaced_them(bench):
    bench.declare("up", sign=signoff(gate="blocking"))
    refused = bench.cli("verify", "--all")
    assert refused.returncode == 2
    assert (
        "gate was removed in 0.16.0; remove it. A Human sign-off never holds up other evals."
        in refused.stderr
    )

    bench.declare("up", sign=signoff())
    refused = bench.cli("verify", "--all", "--defer-human")
    assert refused.returncode == 2
    assert "--defer-human was removed in 0.16.0" in refused.stderr


@pytest.fixture
def claimed(bench, holds):
    """A Run with no idle grace, whose other work ended after its sign-off was claimed."""
    bench.declare("notes", sign=signoff())
    bench.declare("slow", check=holds.command("slow"))
    run = bench.submit()
    holds.await_start("slow")
    asked = bench.until(run, {"notes/sign": "DEFERRED"})
    assert asked["status"] == "WAITING_HUMAN"
    bench.act("claim", asked, "notes/sign").raise_for_status()
    holds.release("slow")
    held = bench.until(run, {"slow/check": "GREEN"})
    assert (held["status"], held["idle_until"]) == ("WAITING_HUMAN", None)
    return held


def test_a_claim_holds_the_run_open_until_it_is_submitted(bench, claimed):
    bench.sign(claimed, "notes/sign")
    assert bench.ended(claimed["run"])["status"] == "GREEN"
    assert bench.cli("run", "show", claimed["run"], "--wait").returncode == 0


def test_a_claim_holds_the_run_open_until_it_is_released(bench, claimed):
    bench.act("unclaim", claimed, "notes/sign").raise_for_status()
    ended = bench.ended(claimed["run"])
    assert (ended["status"], statuses(ended)["notes/sign"]) == ("YELLOW", "DEFERRED")
    assert bench.cli("run", "show", claimed["run"], "--wait").returncode == 5


def test_a_claim_lapses_so_that_nothing_waits_for_someone_who_left(bench, claimed):
    bench.limits(claim_lapse_seconds=1)
    bench.act("claim", claimed, "notes/sign").raise_for_status()

    assert bench.ended(claimed["run"])["status"] == "YELLOW"
    assert [each["claimed_by"] for each in bench.waiting()] == [None]


def test_the_idle_grace_holds_open_a_run_with_only_signoffs_left(bench):
    assert bench.cli("limits", "--signoff-idle-grace", DAY).returncode == 0
    bench.declare("notes", sign=signoff())
    waiting = bench.until_idle(bench.submit())
    assert statuses(waiting) == {"notes/sign": "DEFERRED"}
    assert bench.json("run", "show", waiting["run"])["status"] == "WAITING_HUMAN"

    bench.sign(waiting, "notes/sign", "RED")

    assert bench.ended(waiting["run"])["status"] == "RED"
    assert bench.cli("limits", "--signoff-idle-grace", DAY + 1).returncode == 2
    assert bench.json("limits")["signoff_idle_grace_seconds"] == DAY


def test_the_idle_grace_runs_out_and_is_fixed_when_the_run_starts(bench, holds):
    bench.limits(signoff_idle_grace_seconds=1)
    bench.declare("notes", check=holds.command("notes"), sign=signoff())
    run = bench.submit()
    bench.limits(signoff_idle_grace_seconds=DAY)

    holds.release("notes")

    assert bench.ended(run)["status"] == "YELLOW"


def test_a_whole_without_evals_ends_yellow_while_its_part_waits_for_a_signoff(bench):
    bench.declare("notes")
    bench.declare("notes/draft", sign=signoff())
    assert bench.verified()["status"] == "YELLOW"


def test_a_project_can_ask_people_only_when_a_review_is_requested(bench):
    bench.limits(signoffs_on_request=True)
    bench.declare("notes", sign=signoff())

    unasked = bench.verified()
    assert (unasked["status"], statuses(unasked)) == ("YELLOW", {"notes/sign": "UNREVIEWED"})
    assert bench.waiting() == []

    asked = bench.verified("--request-review")
    assert [each["run"] for each in bench.waiting()] == [asked["run"]]


def test_a_ci_token_always_asks_people(bench):
    bench.limits(signoffs_on_request=True)
    bench.declare("notes", sign=signoff())
    creation = "token", "create", "--user", "ci", "--project", bench.project
    token = bench.server.run(*creation, "--role", "maintainer", "--ci").stdout.strip()

    run = bench.json("verify", "--all", "--wait", token=token, exits=5)

    assert [each["run"] for each in bench.waiting()] == [run["run"]]


def test_a_quorum_reviews_files_on_the_command_line_and_its_comments_reach_the_author(bench):
    bench.write(gallery({"approvals": 2}, a="1", b="2", c="3"))
    a, b, c = (each["id"] for each in bench.verified()["requests"])
    first, second = bench.server.signers(2)

    assert bench.json("request", "next", token=first)["standing"] == "claimed"
    bench.json("request", "submit", a, b, c, "--verdict", "green", token=first)
    assert bench.json("request", "next", token=first, exits=1) is None
    assert re.search(
        r"open +art/look +3 +1 of 2", bench.cli("request", "queue", token=second).stdout
    )

    assert "answered by reviewer0" in bench.cli("request", "next", token=second).stdout
    bench.json("request", "submit", a, b, "--verdict", "GREEN", token=second)
    places = "art/c.png@.5,0.25", "art/index.artf:-1", "art/c.png"
    comments = [word for place in places for word in ("--comment-on", place, "Too dark.")]
    red = bench.json("request", "submit", c, "--verdict", "RED", *comments, token=second)
    assert [itemgetter("path", "side", "line", "x", "y")(n) for n in red["result"]["comments"]] == [
        ("art/c.png", "new", None, 0.5, 0.25),
        ("art/index.artf", "old", 1, None, None),
        ("art/c.png", "new", None, None, None),
    ]
    again = bench.cli("verify", "--all")
    assert (again.returncode, again.stdout.count("reviewer1: Too dark.")) == (1, 3)
