"""A diff is read back from its HTML, as a person would see it, and applied to the old file."""

import html
import random
import re

import pytest

from runs.trees.tree import EXECUTABLE, FILE, LINK, Entry, digest_of
from runs.viewers.changes import compare
from runs.viewers.contents import content_of, remarks
from runs.viewers.edits import Edit, edits
from runs.viewers.listings import SPLIT, UNIFIED, WHOLE, Listing
from runs.viewers.marking import Allowance, changed_words, marked

PIECES = [
    *(b"def f(x):", b"return 1", b'"""', b"# no", b" ", b"\t", b"}", b"", b"", b"\r", b"\x0c"),
    *(b"<b>&amp;</b>", b"\xff", b"\xef\xbb\xbf", "é\u202e\u2028\xa0".encode(), b"U+202E", b"CRLF"),
]
NAMED = {"CR": "\r", "BOM": "\ufeff", "NBSP": "\xa0"}
SEEN = re.compile(
    r'data-lines="(?P<gap>\d+)"|data-side="(?P<side>\w+)" data-line="(?P<line>\d+)"'
    r'|<(?P<tag>ins|del) class="code">(?P<code>.*?)</(?P=tag)>|(?P<same>class="line same")',
    re.DOTALL,
)


def entry(data, kind=FILE):
    return Entry(kind, digest_of(data), len(data))


def content(data, path="a.py", kind=FILE):
    return content_of(path, entry(data, kind), data)


def drawn(old, new, layout=UNIFIED, notes=None):
    listing = Listing(content(old), content(new), layout, "f", notes or {})
    shown = listing.unfolded(layout == WHOLE)
    return listing.html(shown, range(len(listing.rows)), str, Allowance(9), Allowance(9))


def versions(seed):
    chance = random.Random(seed)
    endings = chance.choice([[b"\n"], [b"\r\n"], [b"\n", b"\n", b"\r\n"]])

    def lines(most):
        return [
            b"".join(chance.choices(PIECES, k=chance.randrange(4))) + chance.choice(endings)
            for _ in range(chance.randrange(most))
        ]

    old = lines(40)
    new = old.copy()
    for _ in range(chance.randrange(5)):
        at, source = chance.randrange(len(new) + 1), chance.randrange(len(old) + 1)
        new[at : at + chance.randrange(4)] = chance.choice([lines(4), old[source : source + 3]])
    return [b"".join(each)[: chance.choice([None, None, -1])] for each in (old, new)]


def read_line(code, usual_ending):
    def character(match):
        if match[1].startswith("0x"):
            return chr(0xDC00 + int(match[1], 16))
        return NAMED.get(match[1]) or chr(int(match[1][2:], 16))

    code, _, told = code.partition('<span class="ending">')
    ending = "\r\n" if told.startswith("CRLF") else "" if told else usual_ending
    code = re.sub(r'<span class="unprintable"[^>]*>(.*?)</span>', character, code)
    return (html.unescape(re.sub("<[^>]*>", "", code)) + ending).encode(errors="surrogateescape")


def applied(page, old, usual_ending):
    """Also checks each line's number, and that what is shown as removed was there."""
    before, after, taken = re.findall(rb"[^\n]*\n|[^\n]+", old), [], 0
    numbers = {}
    for seen in SEEN.finditer(page):
        if seen["gap"] or seen["same"]:
            count = int(seen["gap"] or 1)
            after += before[taken : taken + count]
            taken += count
        elif seen["side"]:
            numbers[seen["side"]] = int(seen["line"])
        elif seen["tag"] == "del":
            assert read_line(seen["code"], usual_ending) == before[taken]
            taken += 1
            assert numbers["old"] == taken
        else:
            after.append(read_line(seen["code"], usual_ending))
            assert numbers["new"] == len(after)
    assert taken == len(before)
    return b"".join(after)


@pytest.mark.parametrize("layout", [UNIFIED, SPLIT])
def test_what_is_shown_turns_the_old_file_into_the_new(layout):
    for seed in range(150):
        old, new = versions(seed)
        only_crlf = old.count(b"\n") + new.count(b"\n") == old.count(b"\r\n") + new.count(b"\r\n")
        assert applied(drawn(old, new, layout), old, "\r\n" if only_crlf else "\n") == new, seed


def test_edits_are_whole_even_where_the_search_gives_up():
    for seed in range(400):
        chance = random.Random(seed)
        size = 1500 if seed < 2 else 25
        old, new = (chance.choices(range(2 + seed % 20), k=chance.randrange(size)) for _ in "ab")
        result = old.copy()
        for edit in reversed(edits(old, new)):
            result[edit.old.start : edit.old.stop] = new[edit.new.start : edit.new.stop]
        assert result == new, seed


def test_small_changes_stay_small_among_repeated_lines():
    old = ["a", "b", "c"] * 2000
    new = [*old[:100], "x", *old[100:5000], *old[5001:]]
    assert sum(len(edit.old) + len(edit.new) for edit in edits(old, new)) == 2
    assert edits("abc", "abxc") == [Edit(range(2, 2), range(2, 3))]


def test_the_words_that_changed_are_marked_in_the_line_that_they_came_from():
    page = drawn(b"pour 250 grams slowly\n", b"wait\npour 300 grams slowly\nserve\n")
    assert [re.sub("<.*?>", "", each) for each in re.findall("<mark>(.*?)</mark>", page)] == [
        "250",
        "300",
    ]
    assert marked("a  b", changed=changed_words("a b", "a  b")[1]) == "a <mark> </mark>b"


def test_colours_know_of_a_string_that_began_in_the_folded_lines():
    start = b'x = """\n' + b"text\n" * 20
    assert '<span class="t-string">if new' in drawn(start + b'"""', start + b'if new\n"""')


def test_a_line_with_a_note_is_never_folded():
    old = b"".join(b"%d\n" % line for line in range(1, 60))
    page = drawn(old, old + b"end\n", notes={("old", 20): "Why?"})
    assert re.search(r'id="f-new-20"(?:(?!class="line).)*<div class="notes">Why\?', page)
    assert re.findall(r'data-lines="(\d+)"', page) == ["16", "33"]


def test_what_lines_cannot_show_is_said():
    link = content_of("a", Entry(LINK, "a\n"), None)
    for old, new, said in [
        (content(b"a\n"), content(b"a\n", kind=EXECUTABLE), "now an executable"),
        (None, content(b"a\n", kind=EXECUTABLE), "an executable"),
        (content(b"a\n"), link, "now a symbolic link"),
        (content(b"a\n"), content(b"a\r\n"), "were LF, and are now CRLF"),
        (None, content("\u202e".encode()), "reorder"),
        (None, content(b"caf\xe9"), "not UTF-8"),
    ]:
        assert said in " ".join(remarks(old, new))


def test_a_script_cannot_pass_for_a_picture():
    assert content(b"GIF89a=1; rm -r data", "run.sh").form == "text"
    assert content(b"GIF89a=1; rm -r data\n\0", "run.sh").form == "binary"
    assert content(b"rm -r data", "logo.png").form == "text"
    assert content(b"GIF89a\1\0\1\0", "logo").form == "image"


class Blobs(dict):
    def files(self, contents):
        self.update({digest_of(data): data for data in contents.values()})
        return {path: entry(data) for path, data in contents.items()}

    def blobs(self, digests):
        return {digest: self[digest] for digest in digests}


def test_renames_are_found_by_content():
    store = Blobs()
    old = {"a/x": b"same", "a/y": b"same", "b": b"1\n2\n3\n", "c": b"gone", "empty": b""}
    new = {"z/y": b"same", "d": b"1\n2\n4\n", "e": b"other", "void": b""}
    changes = compare(store, store.files(old), store.files(new))
    assert [(each.status, each.old_path, each.path) for each in changes] == [
        ("deleted", "a/x", "a/x"),
        ("deleted", "c", "c"),
        ("renamed", "b", "d"),
        ("added", "", "e"),
        ("deleted", "empty", "empty"),
        ("added", "", "void"),
        ("renamed", "a/y", "z/y"),
    ]


def test_the_changes_turn_the_old_files_into_the_new():
    store, texts = Blobs(), [b"", b"1\n2\n3", b"1\n2\n4", b"1\n5\n4", b"x"]
    for seed in range(200):
        chance = random.Random(seed)
        old, new = (
            store.files({name: chance.choice(texts) for name in chance.sample("abcdefgh", 4)})
            for _ in "ab"
        )
        changes, result = compare(store, old, new), dict(old)
        for change in changes:
            assert not change.old or result.pop(change.old_path) == change.old
        assert result | {each.path: each.new for each in changes if each.new} == new, seed
