"""What an admin gives one worker, through the real CLI and two real workers."""

import json

from tests.support.checkouts import Checkout, by_eval, statuses
from tests.support.declarations import artf, command, signoff
from tests.support.holds import is_running
from tests.support.servers import eventually
from tests.support.workbench import Workbench

SETTINGS = """
[setup.cuda]
commands = ['echo "$HTTPS_PROXY $MIRROR $PRIVATE" > settings']
toolchain = ["cat {version}"]
"""


def test_a_labelled_worker_runs_its_evals_with_its_own_grants(own_server, tmp_path):
    version = tmp_path / "cuda-version"
    version.write_text("13.0")
    script = 'cd $ARTIFACTIZE_OUTPUT_DIR; cp ../tree/settings .; test "$LICENCE" = "for ten"'
    profile = {"setup": ["cuda"], "runs_on": "gpu", "secrets": ["LICENCE"]}
    evals = {
        "kernels": command("sh", "-c", script, profile=profile),
        "state": command("cat", str(own_server.state / "server.json")),
    }
    checkout = Checkout(own_server.start("--slots", "1"), tmp_path / "checkout")
    checkout.write(
        {"artifactize.toml": SETTINGS.format(version=version), "app/index.artf": artf("app", evals)}
    )
    own_server.env |= {"HTTPS_PROXY": "http://me:pw@127.0.0.1:9", "MIRROR": "near", "PRIVATE": "x"}
    own_server.spawn("worker", "--label", "gpu", "--allow-read", version, "--pass-env", "MIRROR")
    place = "--project", checkout.project
    secret = own_server.run(*place, "secret", "set", "LICENCE", input="\ufefffor ten\r\n")
    assert secret.returncode == 0, secret.stderr

    # Only the second worker can read the toolchain's version.
    eventually(lambda: "evals" in json.loads(checkout.cli("status", "--json").stdout))
    requests = by_eval(checkout.json("verify", "--all", "--wait", exits=1))

    assert (requests["app/kernels"]["status"], requests["app/state"]["status"]) == ("GREEN", "RED")
    given = checkout.cli("evidence", "get", requests["app/kernels"]["id"], "settings").stdout
    assert given == "http://127.0.0.1:9 near \n"
    assert (
        "Permission denied" in checkout.cli("request", "logs", requests["app/state"]["id"]).stdout
    )


def test_a_reviewers_tool_runs_confined_on_the_runs_snapshot(checkout):
    args = ["page.md", str(checkout.server.state / "secret_key")]
    tool = {"description": "Show it.", "kind": "output", "command": "cat", "args": args}
    declaration = artf("guide", {"tone": signoff()}, views={"human_tools": {"show": tool}})
    checkout.write({"guide/index.artf": declaration, "guide/page.md": "The page.\n"})
    [request] = checkout.json("verify", "--all", "--wait", exits=5)["requests"]

    with checkout.server.api() as api:
        answer = api.post(f"requests/{request['id']}/tools/guide/show")

    assert answer.is_success, answer.text
    assert answer.json()["text"].startswith(f"The page.\ncat: {args[1]}: Permission denied\n")


def test_draining_ends_at_a_second_signal_or_in_time(own_server, holds, tmp_path):
    bench = Workbench(own_server.start("--no-worker"), tmp_path / "checkout")
    bench.write({"index.artf": artf("app", {name: holds.command(name) for name in "abc"})})
    run = bench.submit()

    patient = own_server.spawn("worker", "--slots", "2")
    slow = holds.await_start("b")
    holds.await_start("a")
    patient.terminate()
    eventually(lambda: "None is running" in by_eval(bench.show(run))["app/c"]["reason"])
    holds.release("a")
    bench.until(run, {"app/a": "GREEN", "app/b": "RUNNING", "app/c": "QUEUED"})
    patient.terminate()
    assert (patient.wait(10), is_running(slow)) == (0, False)

    hasty = own_server.spawn("worker", "--slots", "1", "--drain-seconds", "1")
    slow = holds.await_start("b", 2)
    hasty.terminate()
    assert (hasty.wait(10), is_running(slow)) == (0, False)
    assert statuses(bench.show(run)) == {"app/a": "GREEN", "app/b": "QUEUED", "app/c": "QUEUED"}
    assert bench.show(run)["executions_started"] == 3
