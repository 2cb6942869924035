from runs.models import Receipt, Run
from runs.projects.models import Role
from tests.support.api import Api, answered, refused
from tests.support.checkouts import by_eval, statuses
from tests.support.declarations import artf, command, signoff

NOTES = {"notes/index.artf": artf("notes", {"sign": signoff()})}


def test_a_members_retry_clears_the_gate_of_cis_flaky_run(engine, team, holds):
    ci = Api(team.colleague, team.project, role=Role.MEMBER, ci=True)
    member = Api(team.member, team.project)
    files = {
        "lib/index.artf": artf("lib", {"flaky": holds.command("flaky"), "sure": command("true")}),
        "app/index.artf": artf("app", {"check": command("true", needs=["lib"])}),
    }
    holds.release("flaky", code=1)
    run = ci.verify(engine, files, lane="main", request_key="job-1")
    route = {name: f"requests/{each['id']}/retry" for name, each in by_eval(run).items()}
    refused(Api(team.viewer, team.project).post(route["lib/flaky"]), 403)
    refused(member.post(route["lib/sure"]), 409, "nothing_to_retry")

    holds.release("flaky")
    retry = answered(member.post(route["lib/flaky"]))
    assert answered(member.post(route["lib/flaky"]))["run"] == retry["run"]
    facts = [retry[name] for name in ("submitter", "repeated_by", "repeats", "trusted", "lane")]
    assert facts == ["colleague", "member", run["run"], True, "main"]
    assert ci.gate(run)["pending"]
    refused(member.post(f"runs/{retry['run']}/cancel"), 403)
    engine.settle()

    assert Run.objects.get(pk=retry["run"]).executions_started == 2
    assert (ci.gate(run)["status"], Receipt.objects.get(flip=True).eval) == ("GREEN", "lib/flaky")


def test_a_repeat_gains_no_trust_and_leaves_newer_signoffs_alone(engine, team):
    member = Api(team.member, team.project)
    maintainer = Api(team.maintainer, team.project, can_sign=True)
    old = member.verify(engine, NOTES, lane="main", force=True)
    new = member.verify(engine, NOTES | {"notes/page": "new"}, lane="main")

    again = answered(maintainer.post(f"runs/{old['run']}/again"))
    engine.settle()

    assert (again["trusted"], again["lane"], again["options"]["force"]) == (False, None, False)
    shown = [statuses(answered(member.get(f"runs/{run['run']}"))) for run in (again, new)]
    assert shown == [{"notes/sign": "UNREVIEWED"}, {"notes/sign": "DEFERRED"}]

    answered(maintainer.sign(new["requests"][0], "RED"))
    assert "not a command" in refused(
        member.post(f"requests/{new['requests'][0]['id']}/retry"), 409
    )


def test_a_former_maintainers_run_is_repeated_without_trust(engine, team):
    run = Api(team.maintainer, team.project).verify(engine, NOTES)
    team.maintainer.memberships.update(role=Role.MEMBER)
    again = answered(Api(team.member, team.project).post(f"runs/{run['run']}/again"))
    assert (run["trusted"], again["trusted"]) == (True, False)
