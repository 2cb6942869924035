import pytest

from tests.support.checkouts import by_eval, statuses
from tests.support.declarations import signoff
from tests.support.workbench import DAY


def signoff_of(run, eval_id="up/sign"):
    return by_eval(run)[eval_id]


def standing(bench, run):
    request = signoff_of(bench.show(run["run"]))
    return request["status"], request["error_code"]


def waiting_ids(bench):
    return [request["id"] for request in bench.waiting()]


@pytest.fixture
def two_checkouts(bench):
    other = bench.another_checkout()
    for each in (bench, other):
        each.declare("up", sign=signoff())
    return bench, other


def test_cancelling_a_run_ends_its_signoff_and_those_of_its_lane_that_joined(bench, holds):
    bench.declare("up", sign=signoff())
    bench.declare("slow", check=holds.command("slow"))
    run = bench.submit()
    holds.await_start("slow")
    bench.until(run, {"up/sign": "DEFERRED"})
    follower = bench.verified(select=["--eval", "up/sign"])
    assert statuses(follower) == {"up/sign": "DEFERRED"}

    assert bench.cli("run", "cancel", run).returncode == 0

    cancelled = bench.ended(run)
    assert cancelled["status"] == bench.gate(cancelled)["status"] == "ERROR"
    assert standing(bench, cancelled) == standing(bench, follower) == ("ERROR", "CANCELLED")
    assert bench.waiting() == []


def test_cancelling_leaves_a_signoff_that_another_lane_wants(two_checkouts):
    bench, other = two_checkouts
    bench.limits(signoff_idle_grace_seconds=DAY)
    first = bench.until_idle(bench.submit())
    joined = other.until_idle(other.submit())

    bench.call("POST", f"runs/{first['run']}/cancel")

    assert bench.ended(first["run"])["status"] == "ERROR"
    assert waiting_ids(bench) == [signoff_of(joined)["id"]]
    other.sign(joined, "up/sign")
    assert other.ended(joined["run"])["status"] == "GREEN"
    assert bench.gate(first)["status"] == "ERROR"


@pytest.mark.parametrize("claimed", [False, True], ids=["unclaimed", "claimed"])
def test_asking_about_new_content_supersedes_the_signoff_and_all_that_joined(bench, holds, claimed):
    bench.declare("up", check=holds.command("up"), sign=signoff())
    holds.release("up")
    first, joined = bench.verified(), bench.verified()
    assert first["status"] == "YELLOW"
    assert signoff_of(joined)["status"] == "DEFERRED"
    assert signoff_of(joined)["execution"] == signoff_of(first)["execution"]
    if claimed:
        bench.act("claim", first, "up/sign").raise_for_status()

    bench.change("up", "changed")
    holds.hold_again("up")
    newer = bench.submit()
    holds.await_start("up", times=2)
    bench.until(newer, {"up/check": "RUNNING"})
    # A newer Run replaces nothing until it reaches the sign-off.
    assert waiting_ids(bench) == [signoff_of(first)["id"]]
    assert standing(bench, joined) == ("DEFERRED", None)

    holds.release("up")
    issued = bench.until(newer, {"up/sign": "DEFERRED"})
    for outdated in (first, joined):
        assert standing(bench, outdated) == ("ERROR", "SUPERSEDED")
        assert bench.act("claim", outdated, "up/sign").status_code == 409
        assert bench.act("submit", outdated, "up/sign", verdict="GREEN").status_code == 409
    assert waiting_ids(bench) == [signoff_of(issued)["id"]]
    bench.sign(issued, "up/sign")
    assert (bench.gate(issued)["status"], bench.gate(first)["status"]) == ("GREEN", "YELLOW")


def test_a_superseded_signoff_ends_its_run_yellow_and_a_joined_one_is_listed_once(bench):
    bench.limits(signoff_idle_grace_seconds=DAY)
    bench.declare("docs")
    bench.declare("docs/edited", sign=signoff())
    first = bench.until(bench.submit(), {"edited/sign": "DEFERRED"})
    bench.declare("docs/kept", sign=signoff())
    second = bench.until(bench.submit(), {"kept/sign": "DEFERRED"})

    bench.change("docs/edited", "edited-again")
    third = bench.until(bench.submit(), {"edited/sign": "DEFERRED", "kept/sign": "DEFERRED"})

    ended = bench.ended(first["run"])
    assert (ended["status"], statuses(ended)) == ("YELLOW", {"edited/sign": "ERROR"})
    listed = [(each["eval"], each["run"]) for each in bench.json("request", "list")]
    assert listed == [("kept/sign", second["run"]), ("edited/sign", third["run"])]
    shared = {signoff_of(run, "kept/sign")["execution"] for run in (second, third)}
    assert len(shared) == 1

    bench.sign(third, "edited/sign")
    bench.sign(second, "kept/sign")
    assert bench.ended(third["run"])["status"] == "GREEN"


def test_superseding_leaves_other_lanes_alone(two_checkouts):
    bench, other = two_checkouts
    first = bench.verified()
    other.change("up", "elsewhere")
    elsewhere = other.verified()

    bench.change("up", "newest")
    bench.verified()

    assert standing(bench, first) == ("ERROR", "SUPERSEDED")
    assert signoff_of(elsewhere)["id"] in waiting_ids(bench)
    assert other.act("claim", elsewhere, "up/sign").is_success


def test_joining_a_signoff_with_a_new_key_supersedes_too(two_checkouts):
    bench, other = two_checkouts
    first = bench.verified()
    other.change("up", "new-key")
    elsewhere = other.verified()
    assert signoff_of(first)["key"] != signoff_of(elsewhere)["key"]

    bench.change("up", "new-key")
    joined = bench.verified()

    assert signoff_of(joined)["execution"] == signoff_of(elsewhere)["execution"]
    assert standing(bench, first) == ("ERROR", "SUPERSEDED")
    assert standing(bench, elsewhere) == ("DEFERRED", None)
    bench.sign(joined, "up/sign")
    assert bench.gate(elsewhere)["status"] == "GREEN"


@pytest.mark.parametrize("leaver", [0, 1], ids=["the one that asked", "the one that joined"])
def test_a_signoff_stays_open_while_another_lane_still_wants_it(two_checkouts, leaver):
    runs = [each.verified() for each in two_checkouts]
    assert signoff_of(runs[0])["execution"] == signoff_of(runs[1])["execution"]
    bench, left, stayed = two_checkouts[leaver], runs[leaver], runs[1 - leaver]

    bench.change("up", "changed")
    newer = bench.verified()

    assert standing(bench, left) == ("ERROR", "SUPERSEDED")
    assert bench.act("claim", left, "up/sign").status_code == 409
    assert waiting_ids(bench) == [signoff_of(stayed)["id"], signoff_of(newer)["id"]]
    bench.sign(stayed, "up/sign")
    assert bench.gate(stayed)["status"] == "GREEN"


def test_waiting_for_a_gate_ends_once_nobody_is_asked_any_more(two_checkouts):
    bench, other = two_checkouts
    first = bench.verified()
    other.verified()
    bench.change("up", "changed")
    bench.verified()
    assert bench.gate(first)["pending"]  # The other Lane still asks about the same content.

    assert other.cli("lane", "close").returncode == 0

    assert bench.cli("gate", first["run"], "--wait").returncode == 5


def test_closing_a_lane_withdraws_what_only_it_wanted(two_checkouts):
    bench, other = two_checkouts
    bench.declare("own", sign=signoff())
    bench.verified("--lane", "topic")
    elsewhere = other.verified("--lane", "main")
    assert [lane["name"] for lane in bench.json("lane", "list")] == ["main", "topic"]

    assert bench.cli("lane", "close", "topic").returncode == 0

    assert waiting_ids(bench) == [signoff_of(elsewhere)["id"]]
    assert [lane["name"] for lane in bench.json("lane", "list")] == ["main"]
