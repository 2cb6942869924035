"""Inputs that nobody declared, through the real CLI, server and worker."""

import sys

from tests.support.declarations import artf, command

IMPORTS = "import sys; sys.path.append('../lib'); import near; assert near.VALUE"
LIBRARY = {
    "lib/index.artf": artf("lib", basis=True),
    "lib/near.py": "from far import VALUE",
    "lib/far.py": "VALUE = 1",
    "lib/unused.py": "",
}


def executed(cli):
    run = cli("verify", "--all", "--json", "--wait").json
    return {each["eval"]: each["status"] for each in run["requests"] if not each["reused"]}


def test_what_a_command_read_or_listed_runs_it_again_and_nothing_else_does(cli, checkout):
    evals = {
        "reads": command("grep", "-q", "yes", "../data/answer"),
        "lists": command("sh", "-c", "! ls ../plugins | grep bad"),
        "imports": command(sys.executable, "-S", "-c", IMPORTS),
        "follows": command("grep", "-q", "yes", "link"),
    }
    loose = {"data/answer": "yes", "data/other": "", "data/linked": "yes", "plugins/good": ""}
    checkout.write({"app/index.artf": artf("app", evals), **LIBRARY, **loose})
    (checkout.folder / "app/link").symlink_to("../data/linked")
    assert set(executed(cli).values()) == {"GREEN"}

    checkout.write({"data/other": "new", "plugins/good": "new", "lib/unused.py": "# new"})
    assert executed(cli) == {}

    checkout.write({"data/answer": "no", "plugins/bad": ""})
    told = cli("status").lines
    assert "traced data/answer" in told
    assert "traced plugins/ (listing)" in told
    assert "Traced app/imports lib/ (listing), lib/far.py, lib/near.py" in told
    assert any("name {lib} in its instruction" in line for line in told)
    assert executed(cli) == {"app/reads": "RED", "app/lists": "RED"}

    checkout.write({"lib/far.py": "VALUE = 0", "data/linked": "no"})
    assert executed(cli) == {"app/imports": "RED", "app/follows": "RED"}


def test_a_kept_cache_hides_no_input(cli, checkout):
    profile = {"cache": ["pyc"], "env": {"PYTHONPYCACHEPREFIX": "pyc"}}
    test = f"import os; print('warm' if os.path.exists('pyc/seen') else 'cold'); {IMPORTS}"
    test += "; open('pyc/seen', 'w')"
    check = command(sys.executable, "-S", "test.py", profile=profile)
    checkout.write({"app/index.artf": artf("app", {"test": check}), "app/test.py": test, **LIBRARY})
    assert executed(cli) == {"app/test": "GREEN"}

    checkout.write({"app/test.py": f"{test}  # edited"})
    warm = cli("verify", "--all", "--json", "--wait").json["requests"][0]
    assert (warm["status"], cli("request", "logs", warm["id"]).lines) == ("GREEN", ["warm"])

    checkout.write({"lib/far.py": "VALUE = None"})
    assert executed(cli) == {"app/test": "RED"}
