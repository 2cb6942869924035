import pytest

from tests.support.declarations import artf, command


def test_a_secret_is_set_from_stdin_listed_and_deleted(cli, checkout):
    key = "-----BEGIN KEY-----\nbm90IGEga2V5\n-----END KEY-----\n"
    script = 'printf %s "$PEM" | wc -c > $ARTIFACTIZE_OUTPUT_DIR/size'
    evals = {"signs": command("sh", "-c", script, profile={"secrets": ["PEM"]})}
    checkout.write({"app/index.artf": artf("app", evals)})

    assert cli("secret", "set", "PEM", stdin=key).code == 0
    [request] = cli("verify", "--all", "--wait", "--json").json["requests"]

    assert cli("evidence", "list", request["id"]).lines == ["File Bytes", "size 3"]
    assert cli("evidence", "get", request["id"], "size").out == f"{len(key)}\n"
    assert cli("secret", "list").lines[1].startswith("PEM owner ")
    assert [cli("secret", "delete", "PEM").code for _ in range(2)] == [0, 2]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["secret", "set", "KEY=hunter2"], "comes from stdin"),
        (["secret", "set", "KEY", "hunter2"], "comes from stdin"),
        (["worker", "--pass-env", "KEY=hunter2"], "only the name"),
        (["worker", "--allow-read", "absent"], "there is nothing at"),
        (["worker", "--allow-write", "."], "would open the state folder"),
    ],
)
def test_a_slip_that_would_give_something_away_is_refused(offline, arguments, cause):
    done = offline(*arguments)
    assert (done.code, cause in done.err, "hunter2" in done.err) == (2, True, False)
