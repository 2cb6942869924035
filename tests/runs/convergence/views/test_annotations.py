import random

from runs.convergence.views.annotations import annotated
from runs.convergence.views.passages import LONGEST_LINE, Line, excerpt


def test_every_line_and_every_survivor_shows_once_and_in_place():
    chance = random.Random(1)
    for _ in range(200):
        lines = [chance.choice(["", "a\fb", "c"]) for _ in range(chance.randrange(6))]
        named = [chance.choice([None, *range(1, 8)]) for _ in range(chance.randrange(5))]
        survivors = [{"id": at, "location": {"line": line}} for at, line in enumerate(named)]

        parts = annotated("".join(f"{line}\r\n" for line in lines), survivors)

        assert [line.text for part in parts for line in part.lines] == lines
        follows = {
            each["id"]: part.lines[-1].number if part.lines else None
            for part in parts
            for each in part.findings
        }
        assert follows == {at: n if n and n <= len(lines) else None for at, n in enumerate(named)}


def test_an_excerpt_keeps_to_the_file_and_cuts_a_long_line():
    assert excerpt(["x" * 9000, "y"], 2) == [
        Line(1, "x" * LONGEST_LINE + "…", False),
        Line(2, "y", True),
    ]
