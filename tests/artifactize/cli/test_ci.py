"""A CI job, from its variables to its exit code, against a real server and a fake GitHub."""

import json
import os
import re
import subprocess
from functools import partial
from pathlib import Path

import pytest

from artifactize.cli.ci.jobs import branch_of, job_of
from artifactize.cli.ci.origin import origin_of
from tests.support.declarations import artf, command, signoff
from tests.support.github import REPOSITORY, TOKEN, FakeGitHub, git, pull_request
from tests.support.receivers import Receiver

FILES = {"docs/index.artf": artf("docs", {"read": signoff(), "lint": command("sleep", "0.3")})}


@pytest.fixture
def github():
    with FakeGitHub() as fake:
        yield fake


@pytest.fixture
def reviewer(checkout, signer):
    with checkout.server.api(signer) as api:
        yield api


@pytest.fixture
def job(checkout, reviewer):
    """The variables that a job is given, in a Project whose Runs wait for people."""
    wanted = {"project": checkout.project, "role": "member", "ci": True, "can_sign": False}
    token = reviewer.post("me/tokens", json=wanted).raise_for_status().json()["token"]
    reviewer.patch(f"projects/{checkout.project}/limits", json={"signoff_idle_grace_seconds": 300})
    checkout.write(FILES)
    return {
        "ARTIFACTIZE_URL": checkout.server.url,
        "ARTIFACTIZE_TOKEN": token,
        "ARTIFACTIZE_PROJECT": checkout.project,
    }


def sign_all(reviewer, project):
    for each in reviewer.get(f"projects/{project}/signoffs").json()["items"]:
        reviewer.post(f"requests/{each['id']}/claim").raise_for_status()
        reviewer.post(f"requests/{each['id']}/submit", json={"verdict": "GREEN"}).raise_for_status()


def test_the_whole_story_with_the_manuals_curl_recipe(checkout, job, reviewer, github):
    manual = (Path(__file__).parents[3] / "docs/ci.md").read_text()
    recipe = re.search(r"## Plain curl.*?```sh\n(.*?)```", manual, re.DOTALL)[1]
    checkout.write({"docs/.gitattributes": "index.artf export-ignore"})
    checkout.write({".gitattributes": "docs export-ignore\n.gitattributes export-ignore"})
    commit, _ = pull_request(checkout.folder)
    project = f"projects/{checkout.project}"
    reviewer.put(f"{project}/github", json=github.settings).raise_for_status()
    with Receiver() as hook:
        hook.secret = reviewer.post(f"{project}/webhooks", json={"url": hook.url}).json()["secret"]
        variables = job | {"COMMIT": commit, "BRANCH": "feature", "PATH": os.environ["PATH"]}
        follow = partial(
            subprocess.run,
            ["sh", "-c", recipe],
            cwd=checkout.folder,
            capture_output=True,
            text=True,
        )
        assert follow(env=variables | {"ARTIFACTIZE_PROJECT": "unknown"}, timeout=30).returncode
        done = follow(env=variables, timeout=60)
        assert (done.returncode, done.stdout.split()[:1]) == (0, ["YELLOW"]), done.stderr
        assert set(github.states(commit)) == {"pending"}
        run = done.stdout.split()[1]
        assert reviewer.get(f"runs/{run}").json()["eval_count"] == 3

        sign_all(reviewer, checkout.project)
        assert github.wait_for(commit, "success")["target_url"].endswith(run)
        told = hook.wait_for("gate.changed", lambda data: data["gate"]["status"] == "GREEN")
        assert told["gate"]["run"] == run
        assert reviewer.get(f"runs/{run}/gate").json()["status"] == "GREEN"

        receipt = reviewer.get(f"{project}/receipts").json()["items"][0]["id"]
        reviewer.post(f"receipts/{receipt}/revoke", json={"reason": "A mistake."})
        github.wait_for(commit, "error")


def test_yellow_passes_only_once_the_pending_status_is_posted(
    cli, checkout, job, github, monkeypatch
):
    def verify(*words):
        with monkeypatch.context() as patch:
            for name, value in (job | variables).items():
                patch.setenv(name, value)
            return cli("verify", "--ci", "--timeout", "60", *words)

    def turn_on(token):
        assert cli("github", "on", REPOSITORY, "--api-url", github.url, stdin=token).code == 0

    commit, variables = pull_request(checkout.folder)
    done = verify("--json")
    assert (done.code, "statuses are off" in done.err) == (5, True)
    assert (done.json["status"], done.json["lane"]) == ("WAITING_HUMAN", "feature")
    assert {each["status"] for each in done.json["requests"]} == {"GREEN", "DEFERRED"}

    turn_on("has_expired\n")
    done = verify()
    assert (done.code, "Bad credentials" in done.err) == (5, True)
    assert "Bad credentials" in cli("github", "list").out
    turn_on(TOKEN)
    assert verify("--request-key", "once").code == 0
    assert {(each["sha"], each["state"]) for each in github.statuses} == {(commit, "pending")}

    assert verify("docs").code == 5
    variables["GITHUB_SHA"] = variables["GITHUB_REF"] = variables["GITHUB_EVENT_PATH"] = "c" * 40
    assert verify("--request-key", "once").code == 2
    done = verify()
    assert (done.code, "Its checkout is at" in done.err) == (5, True)


def test_only_the_commit_or_the_forges_merge_of_it_is_clean(tmp_path):
    def origin(root=tmp_path, **changes):
        return origin_of(str(root), job_of(variables | changes))

    (tmp_path / "app").mkdir()
    (tmp_path / "app/a.txt").write_text("One")
    (tmp_path / ".gitignore").write_text("build/")
    commit, variables = pull_request(tmp_path)
    merge = variables["GITHUB_SHA"]
    assert origin() == {
        "commit": commit,
        "merge": merge,
        "clean": True,
        "difference": None,
        "folder": "",
        "repository": REPOSITORY,
        "pull_request": 12,
        "pipeline": 77,
        "link": "https://github.example/team/shop/actions/runs/77",
    }
    assert origin(GITHUB_EVENT_PATH="missing") == origin()
    assert origin(tmp_path / "app")["folder"] == "app/"
    # Someone else's merge of the head commit may hold anything.
    assert not origin(GITHUB_SHA="c" * 40)["clean"]

    gitlab = {"CI_COMMIT_SHA": merge, "CI_MERGE_REQUEST_SOURCE_BRANCH_SHA": commit}
    found = origin(GITHUB_SHA="", CI_MERGE_REQUEST_IID="3", **gitlab)
    assert (found["commit"], found["pull_request"], found["clean"]) == (commit, 3, True)
    (queue := tmp_path / ".git/queue.json").write_text(
        json.dumps({"merge_group": {"head_sha": merge}})
    )
    found = origin(GITHUB_EVENT_PATH=str(queue), GITHUB_REF="refs/heads/gh-readonly-queue/main/x")
    assert (found["commit"], found["merge"], found["clean"]) == (merge, None, True)

    (tmp_path / "build").mkdir()
    (tmp_path / "build/a.txt").write_text("")
    assert "none of its files" in origin(tmp_path / "build")["difference"]
    (tmp_path / "new\n.txt").write_text("")
    assert r"'new\n.txt' is untracked" in origin()["difference"]
    (tmp_path / "new\n.txt").unlink()
    (tmp_path / "app/a.txt").write_text("Two")
    assert "'app/a.txt' differs" in origin()["difference"]
    git(tmp_path, "update-index", "--assume-unchanged", "app/a.txt")
    assert "overlook" in origin()["difference"]

    # `pull_request_target` checks out the base.
    git(tmp_path, "update-index", "--no-assume-unchanged", "app/a.txt")
    git(tmp_path, "switch", "-qf", "main")
    assert "checkout is at" in origin(GITHUB_SHA=git(tmp_path, "rev-parse", "HEAD"))["difference"]


def test_a_project_in_a_subfolder_is_not_clean_without_its_submodule(tmp_path):
    (tmp_path / "app/lib").mkdir(parents=True)
    (tmp_path / ".gitmodules").write_text('[submodule "lib"]\npath = app/lib\nurl = ../lib\n')
    git(tmp_path, "init", "-q")
    git(tmp_path, "update-index", "--add", "--cacheinfo", f"160000,{'a' * 40},app/lib")
    git(tmp_path, "add", ".gitmodules")
    git(tmp_path, "commit", "-qm", "Begin")
    assert "lacks the submodule 'lib'" in origin_of(str(tmp_path / "app"), None)["difference"]


def test_a_forks_branch_has_a_lane_of_its_own(tmp_path):
    event = {"pull_request": {"head": {"repo": {"full_name": "fork/shop"}}}}
    (path := tmp_path / "event.json").write_text(json.dumps(event))
    github = {"GITHUB_HEAD_REF": "main", "GITHUB_REPOSITORY": REPOSITORY, "GITHUB_EVENT_PATH": path}
    gitlab = {
        "CI_COMMIT_REF_NAME": "main",
        "CI_MERGE_REQUEST_PROJECT_PATH": REPOSITORY,
        "CI_MERGE_REQUEST_SOURCE_PROJECT_PATH": "fork/shop",
    }
    assert branch_of(github) == branch_of(gitlab) == "fork/shop:main"
