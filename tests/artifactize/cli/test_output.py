import io
import sys

import pytest

from artifactize.cli import output
from artifactize.cli.views.words import duration


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("a\x1b[2Jb", "ab"),
        ("a\x1b]8;;link\x1b\\b", "ab"),
        ("a\x1bcb", "acb"),
        ("a\x9b\x07\r\u202eb", "ab"),
        ("a\nGREEN", "a GREEN"),
        ("é 한글", "é 한글"),
    ],
)
def test_text_from_elsewhere_stays_one_harmless_line(capsys, text, shown):
    output.say(text, output.bold(text))
    assert capsys.readouterr().out == f"{shown}{shown}\n"


def test_an_error_cannot_steer_the_terminal(capsys):
    output.warn("one\x1b[2J\ntwo")
    assert capsys.readouterr().err == "one\ntwo\n"


def test_what_the_terminal_cannot_encode_is_escaped(monkeypatch):
    stream = io.TextIOWrapper(io.BytesIO(), encoding="ascii")
    monkeypatch.setattr(sys, "stdout", stream)
    output.say("é")
    assert stream.buffer.getvalue() == b"\\xe9\n"


@pytest.mark.parametrize(
    ("seconds", "words"),
    [(0, "0 s"), (0.25, "250 ms"), (1.24, "1.2 s"), (119.7, "2 min"), (3725, "1 h 2 min 5 s")],
)
def test_a_duration_reads_naturally(seconds, words):
    assert duration(seconds) == words
