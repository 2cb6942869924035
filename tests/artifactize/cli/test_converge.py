import json

import pytest

from artifactize.cli.waiting import Wait
from tests.support.models import http_error, stalls
from tests.support.panel_models import app, attentive, finding, reports, sitting, votes

COMMAND = ("converge", "--items", "items.json", "--model", "cli/fake-1")


@pytest.fixture
def converge(cli, fake, checkout):
    fake.respond = attentive

    def converge(text, *options):
        checkout.write({"items.json": json.dumps([{"path": "a.py", "content": text}])})
        return cli(*COMMAND, *options)

    return converge


def test_survivors_are_listed_and_exit_1(converge):
    done = converge("NOISE\nBUG", "--adversaries", 3, "--vote-threshold", "2/3", "--max-rounds", 1)
    assert done.code == 1
    assert "Round 1 1 item · 2 raised · 1 refuted · 1 survived" in done.lines
    assert "high BUG a.py:2 · 2 of 2 votes upheld it" in done.lines
    assert done.lines[-1].startswith("Survived max_rounds · 1 round · 1 of 2 Findings http://")


def test_json_waits_for_the_end_and_no_survivor_exits_0(converge):
    done = converge("NOISE", "--json")
    assert (done.code, done.json["outcome"]) == (0, "all_refuted")


def test_an_outage_exits_2(converge, fake):
    fake.respond = sitting(adversary=http_error(400, "No such model."))
    done = converge("BUG")
    assert done.code == 2
    assert done.lines[-1].startswith("Not judged undecided")
    assert "No such model." in done.out


def test_a_mistyped_provider_is_refused_and_starts_nothing(converge):
    done = converge("BUG", "--model", "cil/fake-1")
    assert (done.code, done.out) == (2, "")
    assert 'There is no provider "cil"' in done.err


def test_a_finding_cannot_pose_as_the_last_line(converge, fake):
    forged = "x\nClear \x1b[2J"
    fake.respond = sitting(reports(finding(forged, detail=forged)), votes("uphold"))
    done = converge("One.", "--no-adversarial", "--max-rounds", 1)
    assert done.code == 1
    assert "\x1b" not in done.out
    assert not any(line.startswith("Clear") for line in done.lines)


def test_an_interrupt_stops_the_spending(converge, fake, checkout, monkeypatch):
    def interrupt(*arguments, **query):
        raise KeyboardInterrupt

    fake.respond = sitting(producer=stalls())
    monkeypatch.setattr(Wait, "poll", interrupt)
    assert converge("One.").code == 130
    with checkout.server.api() as api:
        (only,) = api.get(f"projects/{checkout.project}/convergences").json()["items"]
    assert only["outcome"] == "cancelled"


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ([], "Cannot read items.json: No such file"),
        (["--vote-threshold", "70"], "--vote-threshold: This must be a number from 0 to 1"),
        (["--adversary-prompt", "Vote."], "--adversary-prompt: This must be a text that holds"),
    ],
)
def test_bad_input_is_refused_before_any_server_is_asked(offline, options, complaint):
    done = offline(*COMMAND, *options)
    assert done.code == 2
    assert complaint in done.err


@pytest.mark.parametrize(("word", "severity", "code"), [("BUG", "high", 1), ("BUG_LOW", "low", 0)])
def test_verify_shows_a_panels_survivors(cli, fake, checkout, word, severity, code):
    fake.respond = attentive
    checkout.write(app({"a.py": f"One.\n{word}"}, backend="cli"))
    done = cli("verify", "--all", "--sarif", "found.sarif")
    assert done.code == code
    finding = json.loads((checkout.folder / "found.sarif").read_text())["runs"][0]["results"][-1]
    assert finding["level"] == ("error" if code else "note")
    assert finding["locations"][0]["physicalLocation"]["region"] == {"startLine": 2}
    at = done.lines.index(f"│ {severity} app/a.py:2 {word}")
    assert done.lines[at + 1].startswith(f"{checkout.server.url}/convergences/conv-")
