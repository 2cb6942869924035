import pytest

from runs.workspaces.logs import HEAD_BYTES, TAIL_BYTES, Capture, render


def log_of(*chunks: bytes) -> str:
    capture = Capture()
    for chunk in chunks:
        capture.add(chunk)
    return render(bytes(capture.kept), capture.size)


@pytest.mark.parametrize(
    ("output", "log"),
    [
        (b"a\tb\r\nc\n", "a\tb\nc\n"),
        (b"10%\r90%\rdone\n", "10%\n90%\ndone\n"),
        (b"\x1b[1;31mred\x1b[0m\x1b[?25l", "red"),
        (b"\x1b]0;title\x07text", "text"),
        (b"\x1b]8;;file:///a\x1b\\link\x1b]8;;\x1b\\", "link"),
        (b"\x1b(Bplain\x1b7", "plain"),
        (b"\x1b]unclosed\nnext line\x07", "unclosed\nnext line"),
        (b"a\x00b\x08c\x7fd\xc2\x9be", "abcde"),
        (b"caf\xc3\xa9 \xff", "caf\u00e9 \ufffd"),
    ],
)
def test_a_log_holds_only_printable_text(output: bytes, log: str) -> None:
    assert log_of(output) == log


def test_output_that_just_fits_is_kept_whole() -> None:
    text = "a" * (HEAD_BYTES - 1) + "\u00e9" + "z" * (TAIL_BYTES - 1)
    assert log_of(text.encode()) == text


def test_longer_output_loses_its_middle() -> None:
    log = log_of(b"a" * HEAD_BYTES, *[b"m" * 1000] * 2000, b"z" * TAIL_BYTES)
    assert log.split("\n") == ["a" * HEAD_BYTES, "[2,000,000 bytes left out]", "z" * TAIL_BYTES]
