import pytest

from runs.models import Receipt, Request
from tests.support.api import Api, answered, refused
from tests.support.checkouts import by_eval, statuses
from tests.support.declarations import artf, command, signoff

WHY = {"reason": "A known fault, fixed next week."}
BROKEN = {
    "lib/index.artf": artf("lib", {"check": command("grep", "-q", "yes", "../answer")}),
    "answer": "no",
}
APP = {"app/index.artf": artf("app", {"check": command("true", needs=["lib"])})}


@pytest.fixture
def member(team):
    return Api(team.member, team.project, can_sign=True)


@pytest.fixture
def maintainer(team):
    return Api(team.maintainer, team.project, can_sign=True)


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    """The test steps the leader itself."""
    monkeypatch.setattr("runs.models.Notice.await_effects", lambda _: None)


def waive(api, run, eval_id, body=WHY):
    return api.post(f"requests/{by_eval(run)[eval_id]['id']}/waive", body)


def test_a_waiver_holds_for_what_the_red_judged_until_it_is_revoked(
    engine, team, member, maintainer
):
    member.verify(engine, BROKEN)
    run = member.verify(engine, BROKEN)  # Its RED is reused, so it has no row.
    assert [each["who"] for each in member.gate(run)["blocking"]] == [["member"]]
    refused(waive(member, run, "lib/check"), 403)
    assert "cannot sign" in refused(
        waive(Api(team.maintainer, team.project), run, "lib/check"), 403
    )
    refused(waive(maintainer, run, "lib/check", {"reason": " "}), 422)

    waiver = answered(waive(maintainer, run, "lib/check"))
    marks = [waiver[name] for name in ("verdict", "waiver", "flip", "self_approved", "author")]
    assert marks == ["GREEN", True, False, False, "maintainer"]
    refused(waive(maintainer, run, "lib/check"), 409, "nothing_to_waive")
    gate = member.gate(run)
    assert (gate["status"], [each["reason"] for each in gate["waived"]]) == (
        "GREEN",
        [WHY["reason"]],
    )
    assert maintainer.verify(engine, BROKEN)["requests"][0]["receipt"]["waiver"]
    assert member.verify(engine, BROKEN | {"answer": "never"})["status"] == "RED"

    answered(maintainer.post(f"receipts/{waiver['id']}/revoke", WHY))
    gate = member.gate(run)
    assert (gate["status"], gate["waived"]) == ("INCOMPLETE", [])


@pytest.mark.parametrize("failure", ["new RED", "reused RED", "ERROR", "restart"])
def test_an_open_run_goes_on_past_a_waiver(engine, team, member, maintainer, failure):
    team.project.signoff_idle_grace_seconds = 3600
    team.project.save()
    files = BROKEN | APP | {"notes/index.artf": artf("notes", {"sign": signoff()})}
    if failure == "reused RED":
        member.verify(engine, BROKEN)
    elif failure == "ERROR":
        files["lib/index.artf"] = artf("lib", {"check": command("no-such-program")})
    run = member.verify(engine, files)
    assert statuses(run)["app/check"] in ("BLOCKED", "WAIT_DEPENDENCY")

    answered(waive(maintainer, run, "lib/check"))
    if failure == "restart":
        engine.restart()
    engine.settle()
    assert [each["who"] for each in member.gate(run)["blocking"]] == [["@members"]]
    answered(maintainer.sign(by_eval(run)["notes/sign"], "GREEN"))
    engine.settle()

    ended = answered(member.get(f"runs/{run['run']}"))
    assert (ended["status"], set(statuses(ended).values())) == ("GREEN", {"GREEN"})
    assert by_eval(ended)["lib/check"]["receipt"]["waiver"]


def test_waiving_ones_own_run_is_marked_or_forbidden(engine, team, member, maintainer):
    own = maintainer.verify(engine, BROKEN)
    through_another = member.verify(engine, BROKEN)
    team.project.forbid_self_approval = True
    team.project.save()
    for run in (own, through_another):
        refused(waive(maintainer, run, "lib/check"), 403, "self_approval")
    team.project.forbid_self_approval = False
    team.project.save()
    assert answered(waive(maintainer, own, "lib/check"))["self_approved"]


def test_what_was_never_tried_or_has_no_key_cannot_be_waived(engine, member, maintainer):
    notes = {"index.artf": artf("notes", {"sign": signoff()})}
    waiting = member.verify(engine, notes, lane="main")
    refused(waive(maintainer, waiting, "notes/sign"), 409)
    member.verify(engine, notes | {"page": "new"}, lane="main")
    assert Request.objects.get(run=waiting["run"]).error_code == "SUPERSEDED"
    assert "never tried" in refused(waive(maintainer, waiting, "notes/sign"), 409)

    keyless = {"index.artf": artf("lib", {"check": command("false")}, fingerprint=False)}
    assert "no Key" in refused(waive(maintainer, member.verify(engine, keyless), "lib/check"), 409)
    assert not Receipt.objects.filter(waiver=True).exists()
