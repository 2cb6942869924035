import pytest
from django.utils import timezone

from runs.models import Claim, Receipt
from runs.projects.models import Project, Role
from tests.support.api import Api, answered, refused
from tests.support.checkouts import by_eval, statuses
from tests.support.declarations import artf, command, signoff

PASS = {"properties": {"rubric": {"const": "v1"}, "score": {"type": "integer", "maximum": 5}}}
FAIL = {
    "properties": {"changes": {"type": "array", "items": {"type": "string"}, "minItems": 1}},
    "required": ["changes"],
}
FILES = {
    "guide/index.artf": artf("guide", {"tone": signoff(pass_schema=PASS, fail_schema=FAIL)}),
    "guide/page.md": "Welcome.",
}
CHANGES = {"changes": ["Say hello."]}


@pytest.fixture
def member(team):
    return Api(team.member, team.project, can_sign=True)


@pytest.fixture
def colleague(team):
    return Api(team.colleague, team.project, can_sign=True)


@pytest.fixture
def maintainer(team):
    return Api(team.maintainer, team.project, can_sign=True)


@pytest.fixture
def tone(engine, member):
    """A sign-off that waits."""
    return by_eval(member.verify(engine, FILES, lane="main"))["guide/tone"]


def do(api, deed, request, **body):
    return api.post(f"requests/{request['id']}/{deed}", body or b"")


def queue(api):
    return [each["id"] for each in answered(api.get("./signoffs"))["items"]]


def test_signing_opens_the_gate_and_the_next_run_reuses_it(engine, member, colleague):
    files = FILES | {"site/index.artf": artf("site", {"build": command("true", needs=["guide"])})}
    run = member.verify(engine, files)
    assert statuses(run) == {"guide/tone": "DEFERRED", "site/build": "PROVISIONAL"}
    assert (run["status"], member.gate(run)["status"]) == ("YELLOW", "YELLOW")

    signed = colleague.sign(by_eval(run)["guide/tone"], "GREEN", fields={"score": 4}, comment="Ok.")
    receipt = answered(signed)["result"]
    assert (receipt["author"], receipt["comment"]) == ("colleague", "Ok.")
    assert receipt["fields"] == {"score": 4, "rubric": "v1"}
    assert (member.gate(run)["status"], queue(member)) == ("GREEN", [])
    assert answered(member.get(f"runs/{run['run']}"))["status"] == "YELLOW"
    again = answered(member.submit(files))
    assert (again["status"], again["executions_started"]) == ("GREEN", 0)


def test_runs_with_one_key_share_one_entry_one_claim_and_one_verdict(
    engine, member, colleague, maintainer, tone
):
    joined = by_eval(maintainer.verify(engine, FILES, lane="other"))["guide/tone"]
    assert queue(member) == [tone["id"]]
    answered(do(colleague, "claim", joined))
    refused(do(member, "claim", tone), 409, "claimed")
    answered(colleague.sign(joined, "RED", fields=CHANGES))
    assert member.gate(tone)["status"] == "RED"


def test_a_token_signs_only_if_it_was_made_to(team, tone):
    for api in (Api(team.owner, None), Api(team.maintainer, team.project, ci=True)):
        assert "--sign" in refused(do(api, "claim", tone), 403)
        refused(do(api, "unclaim", tone), 403)
        refused(do(api, "submit", tone, verdict="GREEN"), 403)


def test_submitting_needs_the_claim_even_for_a_maintainer(member, maintainer, tone):
    refused(do(maintainer, "submit", tone, verdict="GREEN"), 409, "not_claimed")
    assert answered(do(member, "claim", tone))["claimed_by"] == "member"
    assert "member" in refused(do(maintainer, "submit", tone, verdict="GREEN"), 409, "claimed")
    assert not Receipt.objects.exists()


def test_a_claim_is_released_by_its_holder_or_a_maintainer(member, colleague, maintainer, tone):
    for releaser in (member, maintainer):
        answered(do(member, "claim", tone))
        refused(do(colleague, "unclaim", tone), 409, "claimed")
        assert answered(do(releaser, "unclaim", tone))["claimed_by"] is None


def test_a_claim_is_renewed_by_its_holder_or_taken_over_once_it_lapses(member, colleague, tone):
    answered(do(member, "claim", tone))
    first = Claim.objects.get()
    answered(do(member, "claim", tone))
    assert Claim.objects.get(since=first.since).lapses_at > first.lapses_at

    Claim.objects.update(lapses_at=timezone.now())
    answered(do(member, "claim", tone))
    refused(do(colleague, "claim", tone), 409, "claimed")

    Claim.objects.update(lapses_at=timezone.now())
    assert answered(do(colleague, "claim", tone))["claimed_by"] == "colleague"
    refused(do(member, "submit", tone, verdict="GREEN"), 409, "claimed")


def test_a_claimant_who_was_demoted_cannot_submit(team, member, tone):
    answered(do(member, "claim", tone))
    team.member.memberships.update(role=Role.VIEWER)
    refused(do(member, "submit", tone, verdict="GREEN"), 403)


def test_a_verdict_is_submitted_once_and_repeating_it_does_nothing(engine, member, tone):
    answered(member.sign(tone, "red", fields=CHANGES))
    refused(do(member, "submit", tone, verdict="GREEN"), 409, "not_waiting")
    engine.settle()
    refused(do(member, "claim", tone), 409, "not_waiting")
    assert answered(do(member, "submit", tone, verdict="RED", fields=CHANGES))["status"] == "RED"
    assert Receipt.objects.get().verdict == "RED"


def test_fields_must_fit_the_schema_of_the_verdict(member, tone):
    for verdict, fields, faulty in [
        ("RED", {}, "changes"),
        ("RED", {"changes": []}, "changes"),
        ("RED", {"changes": [7]}, "changes"),
        ("GREEN", CHANGES, "changes"),
        ("GREEN", {"score": 6}, "score"),
        ("GREEN", {"score": True}, "score"),
        ("GREEN", {"rubric": "v0"}, "rubric"),
    ]:
        response = member.sign(tone, verdict, fields=fields)
        refused(response, 422, "invalid_fields")
        assert list(response.json()["fields"]) == [faulty]
    assert not Receipt.objects.exists()


def test_a_verdict_is_green_or_red_and_of_a_bounded_size(member, tone):
    for verdict in ("YELLOW", "", None, True):
        assert refused(member.sign(tone, verdict), 422).startswith("verdict: ")
    assert "characters" in refused(member.sign(tone, "GREEN", comment="x" * 300_000), 422)


def test_nobody_signs_a_machine_eval_or_ahead_of_one(engine, member):
    files = {"index.artf": artf("guide", {"links": command("false"), "tone": signoff()})}
    for request in member.verify(engine, files)["requests"]:
        refused(do(member, "claim", request), 409, "not_waiting")
        refused(do(member, "submit", request, verdict="GREEN"), 409, "not_waiting")
    assert queue(member) == []


def test_a_superseded_signoff_cannot_be_signed(engine, member, tone):
    newer = member.verify(engine, FILES | {"guide/page.md": "Hello."}, lane="main")
    assert queue(member) == [newer["requests"][0]["id"]]
    refused(do(member, "claim", tone), 409, "not_waiting")
    answered(member.sign(newer["requests"][0], "GREEN"))
    assert member.gate(tone)["status"] == "YELLOW"


def test_only_a_maintainer_forces_a_new_try_at_a_persons_red(engine, member, maintainer, tone):
    answered(member.sign(tone, "RED", fields=CHANGES))
    assert member.verify(engine, FILES)["status"] == "RED"
    assert "maintainer" in refused(member.submit(FILES, force=True), 403)

    forced = maintainer.verify(engine, FILES, force=True)
    assert forced["status"] == "YELLOW"
    assert answered(member.sign(forced["requests"][0], "GREEN"))["result"]["flip"]


def test_on_request_people_are_asked_only_by_ci_or_when_it_is_said(team, engine, member):
    Project.objects.update(signoffs_on_request=True)
    assert member.verify(engine, FILES)["status"] == "YELLOW"
    assert queue(member) == []
    member.verify(engine, FILES, request_review=True)
    Api(team.member, team.project, ci=True).verify(engine, FILES | {"guide/page.md": "Hello."})
    assert len(queue(member)) == 2
