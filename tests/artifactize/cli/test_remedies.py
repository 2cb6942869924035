from tests.support.declarations import artf, command, signoff


def test_a_red_is_retried_and_then_waived(cli, checkout, signer, monkeypatch):
    pages = command("true", "{file}", each="*.md")
    evals = {"check": command("false"), "pages": pages, "read": signoff(each="*.md")}
    checkout.write({"app/index.artf": artf("app", evals), "app/a.md": "", "app/b.md": ""})
    run = cli("verify", "--all", "--json", "--wait").json["run"]

    assert "These failed: app/check." in cli("run", "retry", run, "app/chek").err
    retried = cli("run", "retry", run, "app/check")
    assert (retried.code, "1 executed" in retried.lines[-1]) == (1, True)
    assert "BLOCKED app/read (2 files: a.md, b.md) app/check did not pass." in retried.lines

    assert "cannot sign" in cli("run", "waive", run, "app/check", "--reason", "Known.").err
    monkeypatch.setenv("ARTIFACTIZE_URL", checkout.server.url)
    monkeypatch.setenv("ARTIFACTIZE_TOKEN", signer)
    waived = cli("run", "waive", run, "app/check", "--reason", "Known.")
    assert (waived.lines[0], "Reason Known." in waived.lines) == ("GREEN app/check waiver", True)
    gate = cli("gate", run)
    assert "Waived app/check By reviewer0: Known." in gate.lines
    assert "since app/check passed only later. Run it again." in " ".join(gate.lines)

    again = cli("run", "again", run)
    assert again.code == 5
    assert any(line.startswith("Waived app/check By reviewer0.") for line in again.lines)
    assert "Sign off app/read (2 files: a.md, b.md) Sign off · for any member" in again.lines
