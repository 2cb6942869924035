import pytest

from runs.wording import cost


@pytest.mark.parametrize(
    ("usd", "known", "words"),
    [
        (0, 0, "$0"),
        (0.0000004, 0.0000004, "$0.0000004"),
        (0.012345, 0.012345, "$0.0123"),
        (0.5, 0.5, "$0.50"),
        (1234.567, 1234.567, "$1,234.57"),
        (None, 0, "unknown"),
        (None, 2, "unknown (at least $2.00)"),
    ],
)
def test_only_what_was_free_reads_as_nothing(usd, known, words):
    assert cost({"usd": usd, "known_usd": known}) == words
