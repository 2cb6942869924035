"""The commands that open the database. Each starts Django, so they are few."""

import re
import shlex
import subprocess
from contextlib import closing

from tests.support.servers import PATIENCE, Server, eventually


def test_serve_prints_its_url_and_at_the_first_start_a_login_link(server):
    eventually(lambda: f"{server.url}/login/" in server.output.read_text())
    assert f"artifactize is serving at {server.url}\n" in server.output.read_text()


def test_demo_prints_a_tunnel_a_login_link_and_a_command_that_works_elsewhere(own_server, tmp_path):
    own_server.state = tmp_path / "my state"
    own_server.env["ARTIFACTIZE_STATE_DIR"] = str(own_server.state)
    own_server.env["SSH_CONNECTION"] = "127.0.0.2 50000 127.0.0.1 2222"
    own_server.start(command="demo")
    [to_paste] = eventually(lambda: re.findall(r".*verify --all", own_server.output.read_text()))
    greeting, port = own_server.output.read_text(), own_server.port
    assert f"ssh -L {port}:127.0.0.1:{port} -p 2222 " in greeting
    assert f"{own_server.url}/login/" in greeting

    elsewhere = {name: value for name, value in own_server.env.items() if "ARTIFACTIZE" not in name}
    done = subprocess.run(
        shlex.split(to_paste), env=elsewhere, cwd="/", capture_output=True, timeout=PATIENCE
    )
    assert done.returncode == 5, done.stdout + done.stderr


def test_a_tokens_role_is_its_ceiling_and_it_creates_no_project(cli, checkout, monkeypatch):
    options = "--user", "owner", "--project", checkout.project, "--role", "viewer"
    [token] = checkout.server.run("token", "create", *options).stdout.splitlines()
    monkeypatch.setenv("ARTIFACTIZE_TOKEN", token)
    assert cli("limits").code == 0
    assert cli("limits", "--claim-lapse", 5, "--json").json["code"] == "forbidden"
    assert cli("limits", "--project", "another", "--json").json["code"] == "unknown_project"


def test_login_link_prints_only_a_link(server):
    assert re.fullmatch(rf"{server.url}/login/\S+\n", server.run("login-link").stdout)


def test_login_link_names_an_unknown_user(server):
    done = server.run("login-link", "nobody")
    assert (done.returncode, "'nobody'" in done.stderr) == (2, True)


def test_a_mistyped_state_folder_becomes_an_installation_only_for_those_that_add(tmp_path):
    with closing(Server(tmp_path, migrated=False)) as host:
        for words in (["login-link"], ["prune", "--keep-all"], ["backup", tmp_path / "file"]):
            done = host.run(*words)
            assert (done.returncode, "There is no installation in" in done.stderr) == (2, True)
        assert not list(tmp_path.glob("**/artifactize.sqlite3"))

        created = host.run("token", "create", "--user", "ci", "--project", "shop")
        assert (created.returncode, "Made a new installation" in created.stderr) == (0, True)
        assert host.run("login-link", "ci").returncode == 0


def test_a_test_mail_says_that_mail_is_off(server):
    done = server.run("manage", "sendtestemail", "owner@example.com")
    assert done.returncode == 2
    assert done.stderr.endswith("No mail is sent until ARTIFACTIZE_EMAIL_URL is set.\n")


def test_manage_passes_on_even_help(server):
    done = server.run("manage", "migrate", "--help", "--state-dir", server.state)
    assert (done.returncode, "--fake-initial" in done.stdout) == (0, True)
