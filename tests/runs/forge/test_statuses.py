"""What GitHub is told, through the real API, scheduler and lookout."""

import time
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from runs.forge.models import CommitStatus, Forge
from runs.forge.posting import post_status
from runs.models import KeyNews
from tests.support.api import Api, answered, refused
from tests.support.checkouts import by_eval
from tests.support.declarations import artf, command, signoff
from tests.support.github import TOKEN

A, B = "a" * 40, "b" * 40
MONTH = 30 * 24 * 3600
FILES = {"docs/index.artf": artf("docs", {"read": signoff()}), "docs/a.md": "One"}
CHECKED = {"code/index.artf": artf("code", {"test": command("test", "-e", "ok")})}


def origin(commit=A, **more):
    return {"commit": commit, "clean": True, **more}


def sign_all(maintainer, engine, run):
    for request in run["requests"]:
        if request["status"] == "DEFERRED":
            answered(maintainer.sign(request, "GREEN"))
    engine.settle()


def revoke(maintainer, eval_id):
    receipt = answered(maintainer.get(f"./receipts?eval={eval_id}"))["items"][0]["id"]
    answered(maintainer.post(f"receipts/{receipt}/revoke", {"reason": "A mistake."}))


def test_it_follows_the_gate_of_every_commit_that_relies_on_a_receipt(
    engine, ci, maintainer, github, catch_up
):
    first = ci.verify(engine, FILES, origin=origin(), lane="feature")
    catch_up()
    assert github.shown(A) == {
        "sha": A,
        "state": "pending",
        "description": "Waiting for 2 sign-offs.",
        "context": "artifactize/handbook",
        "target_url": first["url"],
    }
    sign_all(maintainer, engine, first)
    reusing = ci.verify(engine, FILES, origin=origin(B))
    catch_up()
    catch_up()
    assert (github.states(A), github.states(B)) == (["pending", "success"], ["success"])
    assert reusing["reused_count"] == 2

    revoke(maintainer, "docs/read")
    catch_up(MONTH)
    assert (github.shown(A)["state"], github.shown(B)["state"]) == ("error", "error")
    assert not KeyNews.objects.exists()

    # Another Run's sign-off mends both. Revoked between two looks, it must not leave a success.
    sign_all(maintainer, engine, ci.verify(engine, FILES))
    CommitStatus.objects.ask()
    post_status(CommitStatus.objects.get(commit=B).pk, timezone.now())
    assert github.shown(B)["state"] == "success"
    revoke(maintainer, "docs/read")
    catch_up()
    assert github.shown(B)["state"] == "error"

    sign_all(maintainer, engine, ci.verify(engine, FILES))
    catch_up(MONTH)
    assert (github.shown(A)["state"], github.shown(B)["state"]) == ("success", "success")


def test_several_runs_of_one_commit(engine, ci, maintainer, github, catch_up):
    def shown_after(files, **more):
        run = ci.verify(engine, files, origin=origin(**more))
        sign_all(maintainer, engine, run)
        catch_up()
        return run, github.shown(A)["state"]

    good = CHECKED | {"code/ok": ""}
    old, state = shown_after(good, pull_request=1, pipeline=1)
    assert state == "success"
    ci.submit(CHECKED, origin=origin(pull_request=1, pipeline=2))
    catch_up()
    assert github.shown(A)["description"] == "Evals are running."
    red, state = shown_after(CHECKED, pull_request=1, pipeline=2)
    assert state == "failure"

    # Neither the push, nor the old pipeline, nor the old Run's button gets past the RED merge.
    assert shown_after(good, pipeline=3)[1] == "failure"
    assert shown_after(good, pull_request=1, pipeline=1)[1] == "failure"
    answered(ci.post(f"runs/{old['run']}/again"))
    catch_up()
    assert github.states(A).count("success") == 1

    request = by_eval(red)["code/test"]["id"]
    answered(maintainer.post(f"requests/{request}/waive", {"reason": "Known."}))
    catch_up(MONTH)
    assert github.shown(A)["state"] == "success"

    # A RED after a waiver is no flip, and ends the success at any age all the same.
    maintainer.verify(engine, CHECKED, force=True)
    catch_up(MONTH)
    assert github.shown(A)["state"] == "failure"


@pytest.mark.parametrize(
    ("files", "options", "objection"),
    [
        ({}, {"selectors": ["docs"]}, "some Evals"),
        ({}, {"eval": "docs/read"}, "some Evals"),
        ({}, {"profile": "quick"}, "profile quick"),
        ({}, {"origin": {"commit": A}}, "does not say that the checkout was clean"),
        ({}, {"origin": origin(clean=False, difference="It is dirty.")}, "It is dirty."),
        ({}, {"origin": origin(repository="fork/shop")}, "from fork/shop"),
        ({}, {"origin": None}, "names no commit"),
        ({".gitmodules": '[submodule "x"]\r\n\tpath = lib/x\r\n'}, {}, "submodule 'lib/x'"),
    ],
)
def test_a_run_of_less_than_the_commit_posts_nothing(
    ci, github, catch_up, files, options, objection
):
    variants = {"quick": {"kind": "runtime", "command": "true"}}
    code = {"code/index.artf": artf("code", {"test": command("false", profile_variants=variants)})}
    run = answered(ci.submit(FILES | code | files, **{"origin": origin(), **options}))["run"]
    again = answered(ci.post(f"runs/{run}/again"))["run"]
    catch_up()
    for each in (run, again):
        assert objection in answered(ci.get(f"runs/{each}/commit-status?wait=5"))["objection"]
    assert github.statuses == []


def test_not_even_a_maintainers_own_token_gets_one(maintainer, team, client):
    run = answered(maintainer.submit(FILES, origin=origin(link="https://ci.example/1")))
    client.force_login(team.viewer)
    page = client.get(f"/runs/{run['run']}").text
    assert ("not made with --ci" in page, 'href="https://ci.example/1"' in page) == (True, True)
    assert not CommitStatus.objects.exists()
    refused(maintainer.submit(FILES, origin=origin(link="javascript:alert(1)")), 422)
    refused(maintainer.submit(FILES, origin=origin("../../user")), 422)


def test_a_retry_posts_what_is_due_then_and_again_after_a_lost_post(
    engine, ci, maintainer, github, catch_up
):
    run = ci.verify(engine, FILES, origin=origin())
    sign_all(maintainer, engine, run)
    github.troubles.append((502, {}, "Bad gateway"))
    catch_up()
    report = answered(ci.get(f"runs/{run['run']}/commit-status"))
    assert (report["due"], report["posted"]) == ("success", False)
    assert report["status"]["error"] == "GitHub answered 502."
    revoke(maintainer, "docs/read")
    catch_up(2)
    catch_up(60)
    assert github.states(A) == ["error"]
    catch_up(200)
    catch_up(1000)
    assert github.states(A) == ["error", "error"]


def test_a_change_during_a_post_waits_for_it_and_is_not_lost(
    engine, ci, maintainer, github, catch_up
):
    def meanwhile():
        revoke(maintainer, "docs/read")
        catch_up()
        connection.close()

    sign_all(maintainer, engine, ci.verify(engine, FILES, origin=origin()))
    github.troubles.append(meanwhile)
    catch_up()
    catch_up()
    assert github.states(A) == ["success", "error"]


def test_refusals_and_rate_limits_are_shown_and_outlasted(
    ci, maintainer, github, catch_up, client, team
):
    answered(maintainer.call("PUT", "./github", github.settings | {"token": "has_expired"}))
    run = answered(ci.submit(FILES, origin=origin()))["run"]
    catch_up()
    began = time.monotonic()
    assert not answered(ci.get(f"runs/{run}/commit-status?wait=30"))["posted"]
    assert time.monotonic() - began < 20, "It waited for a try that was not going to come."
    error = "GitHub answered 401: Bad credentials. Set a new token."
    assert answered(ci.get("./github"))["last_error"] == error
    client.force_login(team.viewer)
    assert error in client.get("/projects/handbook/github").text

    reset = int((timezone.now() + timedelta(minutes=10)).timestamp())
    spent = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": reset}
    github.troubles += [(200, {}, "A login page"), (403, spent, {"message": "Slow down"})]
    answered(maintainer.call("PUT", "./github", github.settings))
    catch_up()
    catch_up(130)
    CommitStatus.objects.ask()
    catch_up(500)
    assert (github.statuses, github.troubles) == ([], [])
    catch_up(800)
    assert (github.states(A), answered(ci.get("./github"))["failing"]) == (["pending"], 0)


def test_the_settings_guard_the_token_and_the_criteria(maintainer, github, team, client):
    def put(api, **changes):
        return api.call("PUT", "./github", github.settings | changes)

    assert answered(maintainer.get("./limits"))["protect_criteria"]
    off = {"protect_criteria": False}
    assert "Turn those off first" in refused(maintainer.call("PATCH", "./limits", off), 422)
    client.force_login(team.maintainer)
    limits = {"signoff_idle_grace_seconds": 0, "claim_lapse_seconds": 60}
    assert "Turn those off first" in client.post("/projects/handbook/limits", limits).text

    elsewhere = {"api_url": f"{github.url}/other", "token": ""}
    page = client.post("/projects/handbook/github", github.settings | elsewhere).text
    assert "kept only for the same API URL" in page
    assert client.post("/projects/handbook/github", github.settings | {"token": ""}).url
    assert TOKEN not in page + maintainer.get("./github").text + Forge.objects.get().encrypted
    for bad in ("https://github.com/team/shop", "team/shop.git", "team/..", "team/shop\nx"):
        assert "OWNER/NAME" in refused(put(maintainer, repository=bad), 422)
    assert "https" in refused(put(maintainer, api_url="http://github.example/api/v3"), 422)
    refused(put(maintainer, token="two\nlines here"), 422)

    program = Api(team.maintainer, team.project)
    refused(put(Api(team.member, team.project, can_sign=True)), 403)
    refused(put(program, repository="team/other"), 403)
    refused(program.call("DELETE", "./github"), 403)
    assert maintainer.call("DELETE", "./github").status_code == 204
    refused(maintainer.get("./github"), 404, "statuses_off")
    answered(maintainer.call("PATCH", "./limits", off))
