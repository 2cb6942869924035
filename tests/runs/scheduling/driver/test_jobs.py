"""What a worker gives a command, and what it keeps of it."""

import pytest
from django.db import transaction

from runs.errors import Refusal
from runs.fingerprints import run_scripts
from runs.models import Execution, Log, Receipt, Request, Run
from runs.opening import Opening
from runs.planning import plan_run
from runs.projects.models import Project, Secret
from runs.scheduling.driver import jobs
from runs.trees.limits import MIB
from runs.workspaces.confinement.policy import Availability
from tests.support.api import Api, answered, refused
from tests.support.checkouts import by_eval
from tests.support.declarations import artf, command, review
from tests.support.models import verdict

VALUE = "correct horse battery"
SETUP = """
[setup.fetch]
commands = ["test -n \\"$INDEX_KEY\\" && test -z \\"$API_KEY\\" && echo $INDEX_KEY > fetched"]
secrets = ["INDEX_KEY"]
"""


def shell(script, **profile):
    return command("sh", "-c", script, profile=profile)


def outcomes(run):
    return {name: each["error_code"] or each["status"] for name, each in by_eval(run).items()}


@pytest.fixture
def maintainer(team):
    api = Api(team.maintainer, team.project)
    answered(api.call("PUT", "./secrets/API_KEY", {"value": VALUE}))
    return api


def test_a_secret_reaches_only_the_trusted_commands_that_list_it(team, engine, maintainer):
    answered(maintainer.call("PUT", "./secrets/INDEX_KEY", {"value": "index-key"}))
    leak = 'echo "key $API_KEY" | tee $ARTIFACTIZE_OUTPUT_DIR/report'
    evals = {
        "listed": shell(f"{leak}; test $(echo $API_KEY | wc -w) = 3", secrets=["API_KEY"]),
        "unlisted": shell('test -z "$API_KEY"'),
        "set-up": shell('test -z "$INDEX_KEY" && grep -q index- ../fetched', setup=["fetch"]),
        "unset": shell("true", secrets=["API_KEY", "OTHER_KEY"]),
    }
    files = {"artifactize.toml": SETUP, "app/index.artf": artf("app", evals), "app/main": ""}

    untrusted = Api(team.member, team.project).verify(engine, files)
    trusted = Api(team.member, team.project, ci=True).verify(engine, files)

    assert outcomes(untrusted) == dict.fromkeys(by_eval(trusted), "NOT_TRUSTED") | {
        "app/unlisted": "GREEN"
    }
    assert outcomes(trusted) == dict.fromkeys(by_eval(trusted), "GREEN") | {
        "app/unset": "SECRET_UNAVAILABLE"
    }
    assert "secret set OTHER_KEY" in by_eval(trusted)["app/unset"]["reason"]
    listed = f"requests/{by_eval(trusted)['app/listed']['id']}"
    assert answered(maintainer.get(f"{listed}/logs"))["log"] == "key ***\n"
    assert maintainer.get(f"{listed}/evidence/report").content == b"key ***\n"
    models = Secret, Run, Request, Execution, Log, Receipt
    assert VALUE not in repr([list(model.objects.values()) for model in models])


def test_a_trusted_reviews_transcript_and_receipt_mask_secrets(engine, maintainer, provider):
    provider.respond = [verdict("RED", rationale=f"It gives away {VALUE}.")]
    files = {"app/index.artf": artf("app", {"tone": review()}), "app/notes": f"Use {VALUE}.\n"}

    [request] = maintainer.verify(engine, files)["requests"]

    transcript = maintainer.get(f"requests/{request['id']}/transcript").text
    assert ("Use ***." in transcript, VALUE in transcript) == (True, False)
    assert Receipt.objects.get().comment == "It gives away ***."


def test_without_confinement_only_the_owner_and_trusted_projects_run_commands(
    team, engine, maintainer, provider, monkeypatch
):
    Project.objects.update(trusted=False)
    tool = {"description": "Count.", "protocol": "plain", "command": "wc", "args": ["page"]}
    tools = {"wc": tool, "read": {"builtin": "read"}}
    files = {
        "app/index.artf": artf("app", {"tests": command("true"), "tone": review()}),
        "doc/index.artf": artf("doc", {"tone": review()}, views={"agent_tools": tools}),
        "app/page": "An app.",
        "doc/page": "A page.",
    }
    green = dict.fromkeys(("app/tests", "app/tone", "doc/tone"), "GREEN")
    member = Api(team.member, team.project)
    assert outcomes(member.verify(engine, files)) == green

    monkeypatch.setattr(jobs, "confinement_available", lambda: Availability("it needs Linux"))
    run = maintainer.verify(engine, files, force=True)
    assert outcomes(run) == green | dict.fromkeys(("app/tests", "doc/tone"), "NOT_TRUSTED")
    assert "because it needs Linux" in by_eval(run)["app/tests"]["reason"]
    assert outcomes(Api(team.owner, team.project).verify(engine, files, force=True)) == green
    Project.objects.update(trusted=True)
    assert outcomes(member.verify(engine, files, force=True)) == green


def test_a_worker_whose_toolchain_is_not_the_keys_gives_no_verdict(team, engine, monkeypatch):
    version = engine.outside / "version"
    version.write_text("v20")
    files = {
        "artifactize.toml": f'[setup.node]\ntoolchain = ["cat {version}"]',
        "app/index.artf": artf("app", {"tests": shell("true", setup=["node"])}),
    }
    monkeypatch.setattr("runs.actions.runs.prepare_run", lambda _: None)
    run = engine.submit(team.member, team.project, files)
    planned = plan_run(run)
    scripts = run.snapshot.digest, planned.scope.scripts
    with transaction.atomic():
        Opening(run, planned, run_scripts(engine.pool, run.rights, *scripts)).commit()

    version.write_text("v18")
    engine.settle()

    request = run.requests.get()
    assert (request.error_code, Receipt.objects.count()) == ("SETUP_FAILED", 0)
    assert "prints 'v18' on this worker, but the Key has 'v20'" in request.reason
    monkeypatch.setattr(jobs, "confinement_available", lambda: Availability("it needs Linux"))
    with pytest.raises(Refusal, match=r"The toolchain command .* cannot confine commands"):
        run_scripts(engine.pool, run.rights._replace(unconfined=False), *scripts)


def test_what_a_command_leaves_is_evidence_of_its_verdict_wherever_that_is_reused(team, engine):
    script = rf"""
        cd $ARTIFACTIZE_OUTPUT_DIR; mkdir shots; echo '<script>' > 'shots/a #1.html'
        : > "$(printf 'caf\351\n.txt')"; ln -s /etc/hostname link
        truncate -s {8 * MIB + 1} large; truncate -s {64 * MIB + 1} huge; exit 1
    """
    api = Api(team.member, team.project)
    files = {"app/index.artf": artf("app", {"tests": shell(script)})}
    api.verify(engine, files)

    [request] = api.verify(engine, files)["requests"]

    assert (request["status"], request["reused"]) == ("RED", True)
    route = f"requests/{request['id']}"
    sizes = {each["path"]: each["size"] for each in answered(api.get(f"{route}/evidence"))["items"]}
    assert sizes == {r"caf\xe9\u000a.txt": 0, "large": 8 * MIB + 1, "shots/a #1.html": 9}
    assert "64 MiB. Files left out: 1]" in answered(api.get(f"{route}/logs"))["log"]
    assert api.get(f"{route}/evidence/large").content == bytes(8 * MIB + 1)
    page = api.get(f"{route}/evidence/shots/a%20%231.html")
    assert (page.content, page["Content-Type"]) == (b"<script>\n", "application/octet-stream")
    refused(api.get(f"{route}/evidence/huge"), 404)


def test_a_verdict_whose_evidence_cannot_be_stored_is_an_error(team, engine, settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path / "not a folder"
    settings.MEDIA_ROOT.touch()
    script = f"truncate -s {2 * MIB} $ARTIFACTIZE_OUTPUT_DIR/video"
    files = {"app/index.artf": artf("app", {"tests": shell(script)})}

    run = Api(team.member, team.project).verify(engine, files)

    assert (outcomes(run), Receipt.objects.count()) == ({"app/tests": "ABNORMAL_EXIT"}, 0)
