"""`run`, `gate`, `request`, `cache` and `limits`."""

import pytest

from artifactize.cli import client
from artifactize.cli.views import listing
from tests.support.declarations import artf, command, signoff


@pytest.fixture
def verify(cli, checkout):
    def run(declared, *options):
        checkout.write({"index.artf": artf("docs", {"check": declared})})
        return cli("verify", "--all", "--json", *options).json

    return run


@pytest.fixture
def claimed(cli, verify, signer, monkeypatch):
    """A YELLOW Run's only Request, claimed by the person at the keyboard."""
    [request] = verify(signoff(), "--wait")["requests"]
    monkeypatch.setenv("ARTIFACTIZE_TOKEN", signer)
    assert cli("request", "claim", request["id"]).code == 0
    return request


def test_lists_follow_pagination_up_to_the_limit(cli, verify, monkeypatch):
    monkeypatch.setattr(client, "PAGE_SIZE", 2)
    newest_first = [verify(command("true"), "--wait")["run"] for _ in range(5)][::-1]
    assert [run["run"] for run in cli("run", "list", "--json").json] == newest_first
    assert [row.split()[0] for row in cli("run", "list", "--limit", 3).lines[1:]] == newest_first[
        :3
    ]


@pytest.mark.parametrize("kind", ["run", "cache"])
def test_a_table_has_only_the_newest_and_json_has_all(cli, verify, monkeypatch, kind):
    monkeypatch.setattr(listing, "_NEWEST_SHOWN", 1)
    for number in range(2):
        verify(command("true", str(number)), "--wait")
    assert len(cli(kind, "list").lines[1:]) == 1
    assert len(cli(kind, "list", "--json").json) == 2


def test_run_show_exits_with_the_status_only_when_it_waits(cli, verify):
    run = verify(command("false"))["run"]
    assert cli("run", "show", run, "--wait").code == 1
    shown = cli("run", "show", run)
    assert (shown.code, shown.lines[-1].split()[0]) == (0, "RED")


def test_a_cancelled_run_is_an_error(cli, verify):
    run = verify(command("sleep", "60"))["run"]
    cancelled = cli("run", "cancel", run)
    assert (cancelled.code, "ERROR" in cancelled.lines[-1]) == (0, True)
    assert (cli("run", "show", run, "--wait").code, cli("gate", run).code) == (2, 2)


@pytest.mark.parametrize("words", ["gate", "run show", "request logs", "cache show", "lane close"])
def test_an_unknown_id_is_named(cli, words):
    done = cli(*words.split(), "no such?")
    assert (done.code, "no such?" in done.err) == (2, True)


def test_the_gate_links_to_the_signoff_that_it_waits_for(cli, claimed):
    done = cli("gate", claimed["run"])
    assert done.code == 5
    assert f"{claimed['url']} It is up to reviewer0." in done.lines
    assert cli("gate", claimed["run"], "--timeout", "0.05").code == 3


def test_the_queue_shows_who_holds_a_claim(cli, claimed):
    assert "reviewer0" in cli("request", "list").out
    cli("request", "unclaim", claimed["id"])
    assert [each["claimed_by"] for each in cli("request", "list", "--json").json] == [None]


def test_a_submitted_signoff_opens_the_gate(cli, claimed):
    assert cli("request", "submit", claimed["id"], "--verdict", "green").code == 0
    assert cli("gate", claimed["run"], "--wait").code == 0


def test_a_signoff_is_not_called_reused_where_it_was_signed(cli, verify, signer, monkeypatch):
    verify(signoff(), "--wait")
    [joined] = verify(signoff(), "--wait")["requests"]
    monkeypatch.setenv("ARTIFACTIZE_TOKEN", signer)
    cli("request", "claim", joined["id"])
    signed = cli("request", "submit", joined["id"], "--verdict", "green")
    assert signed.lines[0] == "GREEN docs/check by reviewer0"
    [later] = verify(signoff(), "--wait")["requests"]
    shown = cli("request", "show", later["id"])
    assert shown.lines[0] == f"GREEN docs/check reused from {joined['run']}, by reviewer0"


def test_a_persons_red_is_shown_with_their_comment(cli, claimed):
    submitted = cli("request", "submit", claimed["id"], "--verdict", "RED", "--comment", "Too long")
    assert (submitted.code, "Comment Too long" in submitted.lines) == (0, True)
    assert "│ Too long" in cli("verify", "--all").lines


@pytest.mark.parametrize("by", ["id", "key"])
def test_a_receipt_is_shown_and_revoked_by_its_id_or_key(cli, verify, by):
    verify(command("true"), "--wait")
    [receipt] = cli("cache", "list", "--json").json
    assert cli("cache", "show", receipt[by], "--json").json == receipt
    assert (
        "Revoked by owner: Flaky" in cli("cache", "revoke", receipt[by], "--reason", "Flaky").lines
    )
    assert cli("cache", "list").lines[1].endswith("revoked")


def test_limits_change_only_what_is_named(cli):
    cli("limits", "--signoff-idle-grace", 7, "--claim-lapse", 8, "--signoffs-on-request", "on")
    assert cli("limits", "--signoffs-on-request", "off").lines[:3] == [
        "signoff-idle-grace 7 s",
        "claim-lapse 8 s",
        "signoffs-on-request off",
    ]


def test_a_limit_out_of_range_is_refused(cli):
    done = cli("limits", "--signoff-idle-grace", 86_401)
    assert (done.code, "86400" in done.err) == (2, True)
