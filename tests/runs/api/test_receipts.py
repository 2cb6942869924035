import pytest

from tests.support.api import Api, answered, refused
from tests.support.declarations import artf, command

PASSING = {"index.artf": artf("guide", {"links": command("true")})}


@pytest.fixture
def maintainer(team):
    return Api(team.maintainer, team.project)


@pytest.fixture
def flaky(tmp_path):
    """The files of an Eval that reads something it does not declare, and that something."""
    switch = tmp_path / "passes"
    return {"index.artf": artf("guide", {"links": command("test", "-e", str(switch))})}, switch


def revoke(api, run, reason="The checker was broken."):
    return api.post(f"receipts/{run['requests'][0]['receipt']['id']}/revoke", {"reason": reason})


def test_a_receipt_records_what_was_judged_and_by_whom(engine, maintainer):
    run = maintainer.verify(engine, PASSING)
    (request,) = run["requests"]
    receipt = answered(maintainer.get(f"receipts/{request['receipt']['id']}"))
    expected = {"key": request["key"], "snapshot": run["snapshot"], "author": "maintainer"}
    assert receipt.items() >= (expected | {"verdict": "GREEN", "exit_code": 0}).items()
    assert answered(maintainer.get(f"./receipts?key={request['key']}"))["items"] == [receipt]
    assert answered(maintainer.get("./receipts?eval=guide/other"))["items"] == []


def test_an_error_leaves_no_receipt(engine, maintainer):
    run = maintainer.verify(engine, {"index.artf": artf("guide", {"a": command("no-such-tool")})})
    assert (run["status"], maintainer.gate(run)["status"]) == ("ERROR", "ERROR")
    assert answered(maintainer.get("./receipts"))["count"] == 0


def test_revoking_closes_the_gate_of_every_run_that_relied_on_it(engine, maintainer):
    judged, reused = maintainer.verify(engine, PASSING), maintainer.verify(engine, PASSING)
    assert answered(revoke(maintainer, judged))["revocation"]["author"] == "maintainer"
    for run in (judged, reused):
        gate = maintainer.gate(run)
        assert gate["status"] == "INCOMPLETE"
        assert gate["blocking"][0]["reason"] == "Its Receipt was revoked."
        assert answered(maintainer.get(f"runs/{run['run']}"))["status"] == "GREEN"


def test_a_new_verdict_opens_the_gate_again(engine, maintainer):
    first = maintainer.verify(engine, PASSING)
    answered(revoke(maintainer, first))
    assert maintainer.verify(engine, PASSING)["executions_started"] == 1
    assert maintainer.gate(first)["status"] == "GREEN"


def test_revoking_a_result_without_a_key_closes_its_gate(engine, maintainer):
    files = {"index.artf": artf("guide", {"links": command("true")}, fingerprint=False)}
    run, later = maintainer.verify(engine, files), maintainer.verify(engine, files)
    answered(revoke(maintainer, run))
    assert [maintainer.gate(each)["status"] for each in (run, later)] == ["INCOMPLETE", "GREEN"]


def test_revoking_needs_a_reason_and_happens_once(engine, maintainer):
    run = maintainer.verify(engine, PASSING)
    refused(revoke(maintainer, run, " "), 422)
    answered(revoke(maintainer, run, "First."))
    assert "First." in refused(revoke(maintainer, run, "Second."), 409)


def test_a_contradiction_is_a_flip_and_the_newest_holds(team, engine, flaky):
    (files, switch), member = flaky, Api(team.member, team.project)
    red = member.verify(engine, files)
    switch.touch()
    assert member.verify(engine, files)["status"] == "RED"

    assert member.verify(engine, files, force=True)["status"] == "GREEN"
    assert [each["flip"] for each in answered(member.get("./receipts"))["items"]] == [True, False]
    assert member.verify(engine, files)["requests"][0]["receipt"]["flip"]
    assert member.gate(red)["status"] == "GREEN"


def test_a_later_red_closes_an_earlier_gate_and_revoking_it_revives_nothing(
    engine, maintainer, flaky
):
    files, switch = flaky
    switch.touch()
    green, reused = maintainer.verify(engine, files), maintainer.verify(engine, files)
    switch.unlink()
    red = maintainer.verify(engine, files, force=True)
    assert maintainer.gate(reused)["status"] == "RED"
    assert maintainer.gate(green)["status"] == "RED"
    assert "contradicts" in maintainer.gate(green)["blocking"][0]["reason"]

    answered(revoke(maintainer, red))
    assert maintainer.gate(green)["status"] == "INCOMPLETE"
    assert answered(maintainer.submit(files))["requests"][0]["status"] == "QUEUED"


def test_the_gate_of_a_forced_run_ignores_the_receipt_it_was_forced_past(engine, maintainer):
    maintainer.verify(engine, PASSING)
    assert maintainer.gate(answered(maintainer.submit(PASSING, force=True)))["status"] != "GREEN"
