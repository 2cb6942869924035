import pytest

from tests.support.declarations import artf, command, signoff

PASSES = {"docs/index.artf": artf("docs", {"spell": command("true")}), "docs/page.md": "Hello"}
SLEEPS = {"slow/index.artf": artf("slow", {"nap": command("sleep", "60")})}


def one_eval(declared):
    return {"docs/index.artf": artf("docs", {"check": declared})}


@pytest.mark.parametrize(
    ("declared", "options", "status", "code"),
    [
        (command("true"), [], "GREEN", 0),
        (command("false"), [], "RED", 1),
        (command("no-such-program"), [], "ERROR", 2),
        (command("true"), ["--reuse-only", "agent,Runtime"], "INCOMPLETE", 4),
        (command("true"), ["--max-executions", "0"], "INCOMPLETE", 4),
        (signoff(), [], "YELLOW", 5),
    ],
)
def test_verify_ends_with_the_status_and_url(cli, checkout, declared, options, status, code):
    checkout.write(one_eval(declared))
    done = cli("verify", "--all", *options)
    [run] = cli("run", "list", "--json").json
    first, *_, last = done.lines[-1].split()
    assert (done.code, first, last) == (code, status, run["url"])


def test_a_failure_shows_the_tail_of_its_log(cli, checkout):
    checkout.write(one_eval(command("sh", "-c", "seq 40; exit 3")))
    done = cli("verify", "docs")
    tail = [line.removeprefix("│ ") for line in done.lines if line.startswith("│")]
    assert tail[0].startswith("… 25 earlier lines: artifactize request logs run-")
    assert tail[1:] == [str(number) for number in range(26, 41)]
    assert "RED docs/check exit 3" in "\n".join(done.lines)


def test_what_a_failure_blocked_is_named(cli, checkout):
    site = artf("site", {"build": command("true", needs=["docs"])})
    checkout.write(one_eval(command("false")) | {"site/index.artf": site})
    assert any(line.startswith("BLOCKED site/build") for line in cli("verify", "--all").lines)


def test_reused_results_are_grouped_by_the_run_and_person_behind_them(cli, checkout):
    checkout.write({"index.artf": artf("a", {f"e{n}": command("echo", str(n)) for n in range(6)})})
    first = cli("verify", "--all", "--json", "--wait").json["run"]
    reuse, closing = cli("verify", "--all").lines
    assert reuse == f"Reused a/e0, a/e1, a/e2 and 3 more from {first}, by owner"
    assert "0 executed · 6 reused" in closing


def test_a_flip_is_pointed_out(cli, checkout, tmp_path):
    checkout.write(one_eval(command("test", "-e", str(tmp_path / "switch"))))
    cli("verify", "--all")
    (tmp_path / "switch").touch()
    assert any(
        line.startswith("Flip docs/check") for line in cli("verify", "docs", "--force").lines
    )


def test_a_run_that_could_not_be_prepared_says_why(cli, checkout):
    script = {"script": {"command": "false", "args": []}}
    checkout.write({"index.artf": artf("docs", {"check": command("true")}, fingerprint=script)})
    done = cli("verify", "--all")
    [run] = cli("run", "list", "--json").json
    assert done.code == 2
    assert run["error"].splitlines()[0] in done.out


def test_a_log_cannot_steer_the_terminal_or_pose_as_a_verdict(cli, checkout):
    script = r"printf '\033[31mred\033]0;title\007\nGREEN forged\n'; false"
    checkout.write(one_eval(command("sh", "-c", script)))
    done = cli("verify", "--all")
    assert [line for line in done.lines if line.startswith("│")] == ["│ red", "│ GREEN forged"]
    request = cli("run", "list", "--json").json[0]["run"] + "-1"
    assert cli("request", "logs", request).out == "red\nGREEN forged\n"


def test_options_reach_the_run(cli, checkout):
    checkout.write(PASSES)
    flags = ["--recursive", "--force", "--speculate", "--request-review"]
    values = ["--jobs", 3, "--max-executions", 7, "--request-key", "k", "--lane", "feature"]
    run = cli("verify", *flags, "docs", *values, "--eval", "docs/spell", "--json").json
    assert run["options"] == {
        **dict.fromkeys(["recursive", "force", "speculate", "request_review"], True),
        "jobs": 3,
        "max_executions": 7,
        "request_key": "k",
        "max_cost_usd": None,
        "lane": "feature",
        "selectors": ["docs", "docs/spell"],
        "all": False,
        "reuse_only": [],
        "eval": None,
        "profile": None,
        "origin": None,
    }


@pytest.mark.parametrize("option", ["--detach", "--json"])
def test_an_accepted_run_exits_0_at_once(cli, checkout, option):
    checkout.write(SLEEPS)
    done = cli("verify", "--all", option)
    assert (done.code, "RUNNING" in done.out) == (0, True)


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_a_wait_that_times_out_exits_3(cli, checkout, options):
    checkout.write(SLEEPS)
    done = cli("verify", "--all", "--timeout", "0.05", *options)
    assert (done.code, "The Run goes on" in done.err) == (3, True)


def test_a_request_key_that_answers_for_other_files_is_pointed_out(cli, checkout):
    checkout.write(PASSES)
    assert cli("verify", "--all", "--request-key", "once").err == ""
    checkout.write({"docs/page.md": "Edited"})
    assert "first used for other files" in cli("verify", "--all", "--request-key", "once").err


def test_an_unknown_selector_is_the_apis_error_object(cli, checkout):
    checkout.write(PASSES)
    done = cli("verify", "dogs", "--json")
    assert (done.code, done.json["detail"]) == (2, done.err.rstrip())
    assert "dogs" in done.err


def test_status_names_changed_files_and_dependencies(cli, checkout):
    site = artf("site", {"build": command("true", needs=["docs"])})
    checkout.write(PASSES | {"site/index.artf": site})
    cli("verify", "--all")
    assert cli("status").code == 0
    checkout.write({"docs/page.md": "Edited"})
    done = cli("status")
    assert done.code == 1
    assert {"docs/page.md", "dependency docs: docs/page.md"} <= set(done.lines)
    assert done.lines[-1] == "Unsatisfied 2 Evals · 2 to execute"
