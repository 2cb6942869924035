from runs.convergence.views.passages import LONGEST_LINE, Line, excerpt


def test_an_excerpt_keeps_to_the_file_and_cuts_a_long_line():
    assert excerpt(["x" * 9000, "y"], 2) == [
        Line(1, "x" * LONGEST_LINE + "…", False),
        Line(2, "y", True),
    ]
