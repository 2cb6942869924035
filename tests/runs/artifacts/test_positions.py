import pytest

from runs.artifacts.positions import key_lines

TEXT = '''\
note = """
[not.a.table] \\""" fake = 1
"""  # other = 2
[evals . "a.b"]
profile = { kind = 'x = [', args = [
  1.5, [],
  { deep.er = {} }, # ]
], last = true }
[[rows]]
[[rows]]
cell = 1
[rows.sub]
'''


@pytest.mark.parametrize(
    ("key", "line"),
    [
        (("note",), 1),
        (("not",), None),
        (("other",), None),
        (("evals", "a.b"), 4),
        (("evals", "a.b", "profile", "args", 1), 6),
        (("evals", "a.b", "profile", "args", 2, "deep", "er"), 7),
        (("evals", "a.b", "profile", "last"), 8),
        (("rows", 1, "cell"), 11),
        (("rows", 1, "sub"), 12),
    ],
)
def test_keys_are_found_past_strings_comments_and_nesting(key, line):
    assert key_lines(TEXT).get(key) == line
