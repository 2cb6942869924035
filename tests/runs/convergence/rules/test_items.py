import csv
import io
import json
from random import Random

import pytest

from runs.convergence.rules.doubts import Sources
from runs.convergence.rules.findings import Location
from runs.convergence.rules.items import LONGEST_ITEM, MOST_ITEMS, Item, items_of, read_items
from runs.errors import LimitExceeded, Refusal
from tests.support.panels import CODE, FILE, finding

ROWS = [{"name": "V60", "note": "Rinse, then pour"}, {"name": "Café", "note": ""}]


def values(name, text):
    return [item.value for item in read_items(name, text.encode())]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", "\ufeff" + json.dumps(ROWS, indent=2)),
        ("a.JSONL", "\r\n\r\n".join(map(json.dumps, ROWS))),
        ("a.json", "\n".join(map(json.dumps, ROWS))),
        ("-", json.dumps(ROWS)),
        ("a.csv", '\ufeffname,note\r\nV60,"Rinse, then pour"\r\n,\r\nCafé,\r\n'),
        ("a.CSV", "\nname ; note;\nV60;Rinse, then pour;\nCafé;;"),
        ("-", "name\tnote\nV60\tRinse, then pour\nCafé\t"),
    ],
)
def test_each_format_gives_the_same_items(name, text):
    assert values(name, text) == ROWS


def test_any_cells_come_back_from_csv_and_json_lines():
    dice = Random(0)
    for _ in range(100):
        rows = [
            {name: "x" + "".join(dice.choices(',;\t"\n\u2028é ', k=4)) for name in "ab"}
            for _ in range(3)
        ]
        writer = csv.writer(table := io.StringIO(), delimiter=dice.choice(",;\t"))
        writer.writerows([rows[0], *(row.values() for row in rows)])
        lines = "\n".join(json.dumps(row, ensure_ascii=False) for row in rows)

        assert values("a.csv", table.getvalue()) == values("a.jsonl", lines) == rows


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.json", b" \n", "a.json is empty"),
        ("a.json", b'["a",\n"b",]', "a.json:2: This is not JSON"),
        ("a.json", b'{"items": [1, 2]}', "not an array"),
        ("a.json", b"[NaN]", "not finite"),
        ("a.json", b"[" * 5000, "nested too deeply"),
        ("a.jsonl", b'1\n\n{"a": 1, "a": 2}', "a.jsonl:3: .* repeats a key"),
        ("a.csv", "café\n1".encode("latin-1"), "Save it as UTF-8"),
        ("a.csv", "a\n1".encode("utf-16-le"), "Save it as UTF-8"),
        ("a.csv", b"name,note\n", "has no item"),
        ("a.csv", b"a,a\n1,2", "Two columns are named 'a'"),
        ("a.csv", b"a,b\n1,2,3", "a.csv:2: A cell is in a column that has no name"),
        ("a.csv", b"Recipes\n\na,b\n1,2", "Remove any title"),
        ("a.csv", b"Recipes;\na;b\n1;2", "Remove any title"),
        ("a.csv", b'a,b\n1,"2\n3,4', "This is not CSV"),
    ],
)
def test_a_file_that_could_be_misread_is_refused_with_the_cause(name, content, cause):
    with pytest.raises(Refusal, match=cause):
        read_items(name, content)


@pytest.mark.parametrize("given", [[0] * (MOST_ITEMS + 1), ["x" * (LONGEST_ITEM + 1)]])
def test_too_much_is_refused_and_never_cut(given):
    with pytest.raises(LimitExceeded):
        items_of(given)


@pytest.mark.parametrize(("name", "header"), [("a.csv", b"n\n"), ("a.jsonl", b"")])
def test_a_file_with_one_item_too_many_is_refused(name, header):
    with pytest.raises(LimitExceeded):
        read_items(name, header + b"1\n" * (MOST_ITEMS + 1))


def test_an_object_is_shown_as_a_file_only_if_that_hides_nothing():
    file = {"path": "brew.py", "content": CODE}

    plain, annotated = items_of([file, file | {"note": "See the ratio"}])

    assert (plain.path, plain.text) == ("brew.py", CODE)
    assert "See the ratio" in annotated.text


def doubts(item, **changes):
    other = Item("pour.py", None, "pour.py", "import brew\n")
    return Sources([item, other]).doubts(item.id, finding(**changes))


@pytest.mark.parametrize(
    "changes",
    [
        {"location": None},
        {"evidence": ("water = grams * 61\nreturn   water", "3|    return water")},
        {"location": Location("pour.py", 1), "evidence": ("import brew", "grams")},
    ],
)
def test_what_is_in_the_source_raises_no_doubt(changes):
    assert doubts(FILE, **changes) == ()


@pytest.mark.parametrize(
    ("changes", "doubt"),
    [
        ({"location": Location("brew.py", 4)}, "Line 4 is not in the source, which ends at 3."),
        ({"location": Location("pour.py", 2)}, "Line 2 is not in the source, which ends at 1."),
        ({"location": Location("grind.py", 1)}, 'The file "grind.py" is not in the source.'),
        ({"evidence": ("eval(x)",)}, 'The quotation "eval(x)" is not in the source.'),
    ],
)
def test_a_place_or_quotation_that_is_not_in_the_source_is_doubted(changes, doubt):
    assert doubts(FILE, **changes) == (doubt,)


def test_code_inside_json_is_quoted_without_its_escapes():
    [item] = items_of([{"name": "brew.py", "code": 'print("a")\n' * 9}])

    assert doubts(item, location=Location("brew.py", 9), evidence=('print("a")',)) == ()
