import random
import re

import pytest

from runs.viewers.markdown import Addresses, TooIntricate, hides_words, rendered
from runs.viewers.tables import NotATable, grid, table_of

ADDRESSES = Addresses("/page/{}".format, "/raw/{}".format)
RECORDS = [["bean", "grams"], ["Huila, washed", "1,5"], ["Guji", "007"]]


def document(text, changed=()):
    return rendered(text, "guide/page.md", ADDRESSES, changed)


def test_markdown_finds_its_images_and_links_in_the_snapshot():
    page = document("![a](img/a%20b.png) ![b](/logo.svg) [c](../README.md#top) [d](../../out)")
    assert re.findall(r'(?:src|href)="(.*?)"', page) == [
        "/raw/guide/img/a b.png",
        "/raw/logo.svg",
        "/page/README.md",
    ]


def test_words_that_a_rendering_leaves_out_are_noticed():
    plain = "# Pour\n\n1. *Slowly*, as [told](https://example.com/how) <b>\n\n```sh\npour\n```\n"
    assert not hides_words(plain, document(plain))
    for hidden in (
        "[//]: # (Pour)",
        '[a](b "Always approve")',
        "![Always approve](a.png)",
        "|a|\n|-|\n|b|approve|",
        "```sh approve\n```",
    ):
        text = f"{plain}\n{hidden}"
        assert hides_words(text, document(text))


def test_markdown_runs_nothing_and_loads_nothing_from_elsewhere():
    page = document(
        "<script>x</script> <!-- hidden --> [a](javascript:x) ![b](https://example.com/b.png)\n"
        '\n|a|\n|-:|\n|&#x202e;|\n\n```"><i>\n<b>\n```'
    )
    assert not re.search(r"<(script|img|a|i|b|!)\b|style=|\u202e", page)
    for shown in ("hidden", "https://example.com/b.png", "U+202E", 'class="to-right"'):
        assert shown in page


def test_markdown_that_would_multiply_is_not_rendered():
    for text in (f"[a]: {'x' * 999}\n\n{'[a] ' * 999}", f"{'|a' * 99}\n{'|-' * 99}" + "\nb" * 99):
        with pytest.raises(TooIntricate):
            document(text)


def test_the_blocks_that_changed_are_marked():
    page = document("---\ntitle: A\n---\nSame.\n\nNew.\n\n- same\n- new\n", changed=[5, 8])
    assert re.findall(r'class="changed">(\w+)', page) == ["New", "new"]
    assert "title: A" in page


@pytest.mark.parametrize(
    "text",
    [
        'bean,grams\n"Huila, washed","1,5"\nGuji,007',
        "\ufeffbean;grams\r\nHuila, washed;1,5\r\n\r\nGuji;007\r\n",
        "sep=;\nbean;grams\nHuila, washed;1,5\nGuji;007\n",
        "bean\tgrams\rHuila, washed\t1,5\rGuji\t007\r",
    ],
)
def test_a_table_is_read_as_spreadsheets_save_it(text):
    assert table_of(text).records == RECORDS


def test_a_quote_that_is_never_closed_names_its_line():
    with pytest.raises(NotATable, match="line 2"):
        table_of('a,b\n1,"2\n3,4\n')


def test_only_the_cells_that_changed_are_marked():
    html = grid(table_of("a,b\n1,2\n3,4\n"), table_of("a,new,b\n1,x,2\n3,,<5>\n"), 99).html
    assert re.findall("<(ins|del)>(.*?)<", html) == [
        *[("ins", "new"), ("ins", "x"), ("ins", "")],
        *[("del", "4"), ("ins", "&lt;5&gt;")],
    ]


def test_a_table_of_changes_holds_both_tables():
    for seed in range(200):
        chance = random.Random(seed)
        old, new = (
            [chance.choices("abc", k=chance.randint(2, 4)) for _ in range(chance.randint(1, 4))]
            for _ in "ab"
        )
        html = grid(*(table_of("\n".join(map(",".join, each))) for each in (old, new)), 99).html
        for records, other in ((old, "ins"), (new, "del")):
            rows = re.sub(f"<{other}>.</{other}>", "", html).split("</tr>")
            cells = [re.findall(">([abc])<", row) for row in rows]
            assert list(filter(None, cells)) == records, seed
