import json
import random
from types import SimpleNamespace

import pytest

from runs.traces import Layout, Read, Trace, Use, judged_alike
from runs.trees.tree import Entry, build

PATHS = ["a", "b/c", "b/d/e", "b/d/f", "g/h", "g/i/j"]
PLACES = ["", "b", "b/d", "g", "g/i", "a/below-a-file", *PATHS]


def layout_of(files):
    root, trees = build(files)
    return Layout(
        SimpleNamespace(trees=lambda digests: {each: trees[each] for each in digests}), root
    )


def seen(files, read):
    """What a command would find, worked out from the flat list of files."""
    if read.path in files:
        return files[read.path]
    prefix = f"{read.path}/".lstrip("/")
    below = {path[len(prefix) :]: entry for path, entry in files.items() if path.startswith(prefix)}
    if read.use is Use.LISTED:
        return {
            (path.split("/")[0], "/" in path or (entry.kind == "l" and "link"))
            for path, entry in below.items()
        }
    return below if read.use is Use.ASSUMED else bool(below) or not read.path


@pytest.mark.parametrize("seed", range(5))
def test_a_trace_holds_exactly_where_the_same_reads_find_the_same(seed):
    chance = random.Random(seed)

    def entry():
        return Entry(chance.choice("ffxl"), chance.choice("12"))

    for _ in range(100):
        before = {path: entry() for path in chance.sample(PATHS, 4)}
        after = before | {chance.choice(PATHS): entry()}
        after.pop(chance.choice(PATHS * 2 + PLACES), None)
        reads = [Read(path, chance.choice(list(Use))) for path in chance.sample(PLACES, 2)]
        stored = json.dumps(layout_of(before).trace("app", reads).as_json)
        trace = Trace.from_json(json.loads(stored))

        differing = {read for read in reads if seen(before, read) != seen(after, read)}
        assert set(layout_of(after).changed(trace)) == differing
        assert layout_of(after).holds(trace, "app") == (not differing)
        assert not layout_of(before).holds(trace, "moved")


def test_verdicts_are_about_the_same_unless_something_that_both_read_differs():
    def trace(use=Use.OPENED, **found):
        return Trace("app", {Read(path, use): value for path, value in found.items()})

    assert judged_alike(trace(a="1", b="1"), trace(a="1"))
    assert not judged_alike(trace(a="1", b="1"), trace(a="2"))
    assert not judged_alike(trace(a="1"), trace(Use.ASSUMED, root="1"))
