"""Agent Evals on a real server, whose `openai` leads to a fake."""

import threading

import pytest

from tests.support.checkouts import by_eval, statuses
from tests.support.declarations import review, signoff
from tests.support.holds import is_running
from tests.support.models import KEY, FakeProvider, out_of_quota, stalls, throttled, verdict
from tests.support.servers import PATIENCE, Server, eventually
from tests.support.workbench import DAY, Workbench


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """`single` is the same fake, for one review at a time."""
    server = Server(tmp_path_factory.mktemp("reviews"))
    with FakeProvider() as fake:
        server.env |= {"OPENAI_API_KEY": KEY, "ARTIFACTIZE_OPENAI_BASE_URL": fake.base_url()}
        try:
            server.start("--slots", "6")
            where = "--protocol", "openai-responses", "--base-url", fake.base_url()
            limits = "--key-env", "OPENAI_API_KEY", "--max-concurrent", "1"
            assert server.run("provider", "add", "single", *where, *limits).returncode == 0
            yield server, fake, server.signers(1)[0]
        finally:
            server.close()
    assert "Traceback" not in server.output.read_text(), server.output.read_text()


@pytest.fixture
def fake(served):
    served[1].requests.clear()
    return served[1]


@pytest.fixture
def bench(served, tmp_path):
    server, _, signer = served
    return Workbench(server, tmp_path / "checkout", signer)


@pytest.fixture
def answer(fake):
    """The fake holds its GREEN until this is set."""
    released = threading.Event()
    fake.respond = lambda request: released.wait(PATIENCE) and verdict("GREEN")
    yield released
    released.set()


@pytest.fixture
def speculating(bench, holds, fake, answer):
    bench.limits(signoff_idle_grace_seconds=DAY)
    bench.declare("up", check=holds.command("up"))
    bench.declare(
        "down",
        runtime=holds.command("down", needs=["up"]),
        agent=review("up", backend="openai"),
        sign=signoff("up"),
    )
    bench.declare("leaf", check=holds.command("leaf", needs=["down"]))
    bench.declare("notes", sign=signoff("up"))
    run = bench.submit("--speculate", "--jobs", "5")
    for name in ("up", "down", "leaf"):
        holds.await_start(name)
    fake.wait_for_requests()
    machines = "up/check", "down/runtime", "down/agent", "leaf/check"
    active = bench.until(run, dict.fromkeys(machines, "RUNNING"))
    assert (active["status"], bench.waiting()) == ("RUNNING", [])
    return run


def test_a_speculative_review_is_kept_when_its_dependency_passes(bench, holds, answer, speculating):
    holds.release("down", "leaf")
    answer.set()
    bench.until(speculating, dict.fromkeys(["down/agent", "down/runtime", "leaf/check"], "GREEN"))
    assert bench.waiting() == []

    holds.release("up")
    asked = bench.until(speculating, {"down/sign": "DEFERRED", "notes/sign": "DEFERRED"})
    assert asked["status"] == "WAITING_HUMAN"
    bench.sign(asked, "notes/sign")
    bench.sign(asked, "down/sign")

    ended = bench.ended(speculating)
    assert (ended["status"], ended["executions_started"]) == ("GREEN", 4)
    assert len(bench.json("cache", "list")) == 6


def test_a_speculative_review_is_dropped_when_its_dependency_fails(bench, holds, fake, speculating):
    holds.release("up", code=1)

    ended = bench.ended(speculating)

    assert ended["status"] == "RED"
    assert {status for name, status in statuses(ended).items() if name != "up/check"} == {"BLOCKED"}
    assert fake.requests[0].wait_for_hang_up()
    assert not any(is_running(pid) for _, pid in holds.arrivals)
    assert bench.waiting() == []
    assert [receipt["eval"] for receipt in bench.json("cache", "list")] == ["up/check"]


def test_a_ready_review_takes_the_providers_slot_from_a_speculative_one(bench, holds, fake):
    fake.respond = [stalls(), verdict("GREEN")]
    bench.declare("up", check=holds.command("up"))
    bench.declare("trigger", check=holds.command("trigger"))
    bench.declare("a-ahead", check=review("up", backend="single", instruction="Speculative."))
    bench.declare("b-ready", check=review("trigger", backend="single", instruction="Ready."))
    run = bench.submit("--speculate", "--jobs", "3", "--max-executions", "5")
    fake.wait_for_requests()
    bench.until(run, {"up/check": "RUNNING", "trigger/check": "RUNNING"})
    assert len(fake.requests) == 1

    holds.release("trigger")

    reviewed = bench.until(run, {"b-ready/check": "GREEN", "a-ahead/check": "GREEN"})
    assert ["Speculative." in request.text for request in fake.requests] == [True, False, True]
    assert statuses(reviewed)["up/check"] == "RUNNING"
    holds.release("up")
    ended = bench.ended(run)
    assert (ended["status"], ended["executions_started"]) == ("GREEN", 5)


def test_a_providers_limit_spans_projects_and_cancelling_drops_the_call(bench, fake, tmp_path):
    fake.respond = [stalls(), verdict("GREEN")]
    elsewhere = Workbench(bench.server, tmp_path / "elsewhere")
    for each in (bench, elsewhere):
        each.declare("guide", tone=review(backend="single"))
    first = bench.submit()
    [stalled] = fake.wait_for_requests()
    second = elsewhere.submit()
    eventually(lambda: "provider single" in elsewhere.show(second)["requests"][0]["reason"])

    assert bench.cli("run", "cancel", first).returncode == 0

    assert stalled.wait_for_hang_up()
    assert elsewhere.ended(second)["status"] == "GREEN"
    assert (bench.ended(first)["spent"]["calls"], bench.receipts()) == (1, [])


def test_spent_quota_stops_that_provider_for_the_run_and_nothing_else(bench, fake):
    fake.respond = lambda request: verdict("GREEN") if "Other." in request.text else out_of_quota()
    evals = {name: review(backend="single", instruction=name) for name in "abc"}
    bench.declare("guide", **evals, other=review(backend="openai", instruction="Other."))

    ended = bench.verified()

    outcomes = [each["error_code"] or each["status"] for each in ended["requests"]]
    assert outcomes == ["QUOTA", "BACKEND_STOPPED", "BACKEND_STOPPED", "GREEN"]
    assert (ended["executions_started"], len(fake.requests)) == (2, 2)
    fake.respond = [verdict("GREEN")]
    assert bench.verified()["status"] == "GREEN"


def test_a_throttled_review_shows_its_wait(bench, fake):
    fake.respond = [throttled(retry_after=2), verdict("GREEN")]
    bench.declare("guide", tone=review(backend="openai"))
    run = bench.submit()

    def waiting():
        request = by_eval(bench.show(run))["guide/tone"]
        return request["status"] == "RUNNING" and request["reason"]

    assert "openai" in eventually(waiting)
    assert bench.ended(run)["status"] == "GREEN"


def test_a_review_that_was_running_in_a_crash_is_done_again(bench, fake):
    fake.respond = [stalls(), verdict("GREEN")]
    bench.declare("guide", tone=review(backend="openai"))
    run = bench.submit()
    fake.wait_for_requests()

    bench.server.worker().kill()

    ended = bench.ended(run)
    assert (ended["status"], ended["executions_started"]) == ("GREEN", 2)
    assert ended["spent"]["calls"] == 2


def test_providers_are_listed_and_a_bad_one_is_refused(bench):
    adding = "provider", "add", "local", "--protocol", "openai-chat", "--base-url"
    refused = bench.server.run(*adding, "localhost:11434")
    assert (refused.returncode, "It looks like https://" in refused.stderr) == (2, True)
    assert [each["name"] for each in bench.json("provider", "list")] == ["openai", "single"]
