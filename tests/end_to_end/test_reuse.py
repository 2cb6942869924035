import shutil
from pathlib import Path

import pytest

from tests.support.checkouts import by_eval, statuses
from tests.support.declarations import artf, command, signoff

EXAMPLE = Path(__file__).parents[3] / "shared" / "data" / "artf" / "runtime-relations"
CHECK_TERMS = r"""
import re, sys
glossary, *pages = (open(path).read() for path in sys.argv[1:])
defined = {line.partition(":")[0].strip().lower() for line in glossary.splitlines()}
used = {term.lower() for page in pages for term in re.findall(r"\*\*(.+?)\*\*", page)}
sys.exit(f"Undefined: {sorted(used - defined)}" if used - defined else 0)
"""


def executed(run):
    return {request["eval"] for request in run["requests"] if request["started_at"]}


@pytest.fixture
def example(bench):
    if not EXAMPLE.exists():
        pytest.skip("The public example projects are not beside the repository.")
    for file in filter(Path.is_file, EXAMPLE.rglob("*")):
        bench.write({file.relative_to(EXAMPLE): file.read_bytes()})
    bench.write({"guide/check_terms.py": CHECK_TERMS})
    return bench


@pytest.mark.conformance
def test_an_edit_to_the_public_example_reruns_exactly_the_evals_that_cover_it(example):
    first = example.json("verify", "--all", "--wait")
    assert executed(first) == {"guide/terms", "intro/heading", "usage/heading"}
    second = example.json("verify", "--all", "--wait")
    assert (executed(second), second["executions_started"]) == (set(), 0)
    assert {(each["reused"], each["receipt"]["run"]) for each in second["requests"]} == {
        (True, first["run"])
    }

    page = example.folder / "guide/usage/page.md"
    page.write_text(page.read_text() + "\nOne more line.\n")
    forecast = example.json("status", "--all", exits=1)
    assert {each["id"]: (each["action"], each["changes"]) for each in forecast["evals"]} == {
        "guide/terms": ("execute", ["dependency usage: guide/usage/page.md"]),
        "intro/heading": ("reuse", []),
        "usage/heading": ("execute", ["guide/usage/page.md"]),
    }
    assert executed(example.json("verify", "--all", "--wait")) == {"guide/terms", "usage/heading"}

    page.write_text(page.read_text() + "\nA **neologism**.\n")
    failed = example.cli("verify", "--all")
    assert (failed.returncode, "neologism" in failed.stdout) == (1, True)


def test_a_verdict_is_reused_from_a_copy_elsewhere(bench):
    bench.write({"app/index.artf": artf("app", {"check": command("cat", "ré sumé 文.txt")})})
    bench.write({"app/ré sumé 文.txt": "text"})
    assert bench.verified()["executions_started"] == 1

    other = bench.another_checkout()
    shutil.copytree(bench.folder, other.folder, dirs_exist_ok=True)

    again = other.verified()
    assert (again["status"], again["executions_started"]) == ("GREEN", 0)


def test_a_red_is_reused_and_blocks_what_depends_on_it(bench):
    bench.declare("up", check=command("false"))
    bench.declare("down", check=command("true", needs=["up"]))

    first, second = bench.verified(), bench.verified()

    assert statuses(first) == statuses(second) == {"down/check": "BLOCKED", "up/check": "RED"}
    assert (second["status"], second["executions_started"]) == ("RED", 0)


@pytest.mark.parametrize(
    ("check", "code"),
    [
        (command("sh", "-c", "echo changed > data"), "INPUT_CHANGED"),
        (command("rm", "data"), "INPUT_CHANGED"),
        (command("sleep", "60", profile={"timeout_ms": 50}), "TIMEOUT"),
        (command("no-such-program"), "SPAWN_FAILED"),
        (command("sh", "-c", "kill -9 $$"), "ABNORMAL_EXIT"),
        (command("cat", "{app}/absent"), "PREPARATION_FAILED"),
    ],
)
def test_what_was_not_judged_is_an_error_and_never_a_receipt(bench, check, code):
    bench.write({"app/index.artf": artf("app", {"check": check, "sign": signoff()})})
    bench.write({"app/data": "original"})

    ended = bench.json("verify", "--all", "--wait", exits=2)

    assert by_eval(ended)["app/check"]["error_code"] == code
    assert statuses(ended) == {"app/check": "ERROR", "app/sign": "BLOCKED"}
    assert bench.receipts() == bench.waiting() == []


def test_a_file_that_is_named_but_ignored_is_refused_by_name(bench):
    bench.write({"index.artf": artf("app", {"check": command("cat", "{app}/built.txt")})})
    bench.write({".gitignore": "built.txt", "built.txt": "made by a build"})

    refused = bench.cli("verify", "--all")

    assert refused.returncode == 2
    assert '"built.txt" is not in the Snapshot. If it is on disk, it is ignored' in refused.stdout


def test_a_fingerprint_script_runs_every_time_and_decides_what_is_reused(bench):
    version = bench.server.outside / "version"
    script = {"script": {"command": "cat", "args": [str(version)]}}
    bench.write({"index.artf": artf("app", {"check": command("true")}, fingerprint=script)})

    def executions(printed):
        version.write_text(printed)
        return bench.verified()["executions_started"]

    assert [executions(printed) for printed in ("v1", "v1", "v2", "v1")] == [1, 0, 1, 0]
    version.write_text("two words")
    failed = bench.verified()
    assert (failed["status"], "script of app failed" in failed["error"]) == ("ERROR", True)
    assert bench.cli("status", "--all").returncode == 2


def test_a_result_without_a_key_counts_for_its_own_run_alone(bench):
    evals = {"check": command("true"), "sign": signoff()}
    bench.write({"index.artf": artf("app", evals, fingerprint=False)})
    first = bench.verified()
    bench.sign(first, "app/sign")

    second = bench.verified()

    assert (second["status"], second["executions_started"]) == ("YELLOW", 1)
    assert (bench.gate(first)["status"], bench.gate(second)["status"]) == ("GREEN", "YELLOW")


def test_a_selection_needs_its_dependencies_and_runs_them_only_if_recursive(bench):
    bench.declare("up", check=command("true"))
    bench.declare("down", check=command("true", needs=["up"]))
    bench.declare("aside", check=command("false"))

    alone = bench.json("verify", "down", "--wait", exits=4)
    assert statuses(alone) == {"down/check": "WAIT_DEPENDENCY", "up/check": "UNREVIEWED"}
    assert alone["executions_started"] == 0

    assert executed(bench.json("verify", "down", "--recursive", "--wait")) == set(statuses(alone))
    forced = bench.json("verify", "down/check", "--recursive", "--force", "--wait")
    assert executed(forced) == {"down/check"}

    bench.change("up", "edited")
    assert statuses(bench.json("verify", "down", "--wait", exits=4))["up/check"] == "STALE"


def test_a_request_key_never_passes_what_its_run_did_not_judge(bench):
    bench.declare("docs", check=command("true"))
    bench.declare("app", check=command("false"))

    def exit_code(*selection):
        return bench.cli("verify", *selection, "--request-key", "build-7").returncode

    assert [exit_code("docs"), exit_code("docs"), exit_code("--all")] == [0, 0, 2]
    bench.call("POST", f"receipts/{bench.receipts()[0]['id']}/revoke", reason="Too lax.")
    assert exit_code("docs") == 4
    bench.change("docs", "edited")
    assert exit_code("docs") == 2
    [run] = bench.json("run", "list")
    assert "Only for docs." in bench.cli("gate", run["run"]).stdout


def test_a_profile_variant_has_verdicts_of_its_own(bench):
    strict = {"strict": {"kind": "runtime", "command": "false"}}
    bench.declare("app", check=command("true", profile_variants=strict))

    verdicts = [bench.verified(*each)["status"] for each in ([], ["--profile", "strict"], [])]

    assert verdicts == ["GREEN", "RED", "GREEN"]
    assert bench.cli("verify", "--all", "--profile", "lax").returncode == 2
