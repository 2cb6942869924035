import json
import logging
from secrets import token_hex, token_urlsafe
from urllib.parse import quote

import pytest
from django.contrib.auth.tokens import default_token_generator
from django.urls import reverse

from artifactize.logs.lines import JsonLines, TextLines
from runs.projects.actions import issue_login_link, issue_token
from runs.projects.models import Token
from runs.projects.secrets import encrypt


def line_of(message, lines=JsonLines, error=None, **extra):
    failure = error and (type(error), error, None)
    record = {"name": "runs", "levelname": "ERROR", "msg": message, "exc_info": failure}
    return lines().format(logging.makeLogRecord(record | extra))


@pytest.mark.parametrize("lines", [JsonLines, TextLines])
def test_no_secret_is_in_a_message_a_path_or_a_traceback(team, lines):
    secret, reset = token_urlsafe(32), default_token_generator.make_token(team.member)
    token, link = issue_token(Token(user=team.member)), issue_login_link(team.member)
    encrypt(stored := f"two lines\n{token_hex(8)}/+")
    telling = [
        (token, token),
        (link, link.rpartition("/")[2]),
        (reverse("invitation", args=[secret]), secret),
        (reverse("shared-cell", args=[secret, 3]), secret),
        (f"/login?next={quote(reverse('shared-iteration', args=[secret]), '')}", secret),
        (reverse("reset-password", args=["MQ", reset]), reset),
        ("postgres://me:pw@db/portal", ":pw"),
        ("s3://ID:a%2Fb@files", "a%2Fb"),
        ("host=db password=pw", "=pw"),
        (f"Bearer {secret}", secret),
        (f"sk-{secret}", secret),
        *((form, stored[10:26]) for form in (stored, repr(stored), quote(stored, ""))),
    ]
    for text, hidden in telling:
        line = line_of(f"At {text}.", lines, ValueError(text), path=text)
        assert hidden not in line
        assert line.count("[hidden]") >= 2


def test_a_record_is_one_json_line_with_its_ids():
    message = "GET /projects/login/runs\ncaf\udce9"
    line = line_of(message, error=KeyError("x"), run="run-1", request=object())
    assert line.isprintable()
    fields = json.loads(line)
    assert (fields["message"], fields["level"], fields["run"]) == (message, "error", "run-1")
    assert (fields["traceback"], "request" in fields) == ("KeyError: 'x'", False)


def test_text_from_elsewhere_neither_starts_a_record_nor_steers_a_terminal():
    first, second = line_of("a\n2027 ERROR \x1b[2Jb", TextLines, run="run-1").splitlines()
    assert first.endswith(" ERROR runs: a")
    assert second == r"    2027 ERROR \x1b[2Jb run=run-1"
