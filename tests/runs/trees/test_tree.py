from hashlib import sha256

from runs.trees.tree import FILE, FOLDER, LINK, Entry, compare, decode, encode, find, walk
from tests.runs.trees.support import Link, Memory, Script


def test_the_encoding_that_receipts_depend_on_is_fixed() -> None:
    blob = sha256(b"hi").hexdigest()
    folder = sha256(f"run\0x\0{blob}\x002\0".encode()).hexdigest()
    root = f"Z\0f\0{blob}\x002\0bin\0d\0{folder}\x000\0é\0l\0Z\x000\0".encode()

    snapshot = Memory({"é": Link("Z"), "bin/run": Script(b"hi"), "Z": b"hi"})

    assert snapshot.root == sha256(root).hexdigest()
    assert encode(decode(root)) == root


def test_a_file_a_script_and_a_link_with_the_same_text_differ() -> None:
    assert len({Memory({"a": file}).root for file in (b"b", Script(b"b"), Link("b"))}) == 3


def test_trees_are_built_children_first() -> None:
    seen = set()
    for digest, tree in Memory({"a/b/c": b"1", "a-b/c": b"2", "a/d": b"3"}).by_digest.items():
        assert {entry.ref for entry in tree.values() if entry.kind == FOLDER} <= seen
        seen.add(digest)
    assert len(seen) == 4


def test_find_follows_folders_but_not_links() -> None:
    snapshot = Memory({"docs/a": b"1", "alias": Link("docs")})

    assert find(snapshot, snapshot.root, "") == Entry(FOLDER, snapshot.root)
    assert find(snapshot, snapshot.root, "docs/a") == Entry(FILE, sha256(b"1").hexdigest(), 1)
    assert find(snapshot, snapshot.root, "alias") == Entry(LINK, "docs")
    for absent in ("alias/a", "docs/a/b", "missing/a"):
        assert find(snapshot, snapshot.root, absent) is None


def test_walk_gives_folders_before_what_they_hold() -> None:
    snapshot = Memory({"a/b/c": b""})

    assert [path for path, _ in walk(snapshot, snapshot.root)] == ["a", "a/b", "a/b/c"]


def test_compare_names_only_what_differs() -> None:
    old = Memory({"same/a": b"1", "edited": b"1", "gone": b"1", "swapped": b"1"})
    new = Memory({"same/a": b"1", "edited": b"2", "swapped/inner": b"1"})
    new.by_digest |= old.by_digest

    kinds = {
        path: (before and before.kind, after and after.kind)
        for path, before, after in compare(new, old.root, new.root)
    }

    assert kinds == {
        "edited": (FILE, FILE),
        "gone": (FILE, None),
        "swapped": (FILE, FOLDER),
        "swapped/inner": (None, FILE),
    }
