import pytest

from runs.errors import Refusal
from runs.trees.rules import check_links, parse
from runs.trees.tree import digest_of, encode
from tests.runs.trees.support import Link, Memory, Script

DIGEST = digest_of(b"content")


def entry(name: str = "a", kind: str = "f", ref: str = DIGEST, size: str = "0") -> bytes:
    return f"{name}\0{kind}\0{ref}\0{size}\0".encode()


def check(links: dict[str, str]) -> None:
    snapshot = Memory({"docs/deep/page": b"", **{path: Link(to) for path, to in links.items()}})
    check_links(snapshot, snapshot.root, links.items())


def test_parse_reads_what_encode_wrote() -> None:
    snapshot = Memory({"é 文/a": b"1", ".github": Script(b""), "x" * 255: Link("../a")})

    for tree in [*snapshot.by_digest.values(), {}]:
        assert parse(encode(tree)) == tree


@pytest.mark.parametrize(
    ("encoded", "cause"),
    [
        (entry(name=""), "empty name"),
        (entry(name="."), "reserved name"),
        (entry(name=".."), "reserved name"),
        (entry(name=".GiT"), "reserved name"),
        (entry(name="a/b"), "slash"),
        (entry(name="é" * 128), "longer than 255 bytes"),
        (b"\xff" + entry(), "not UTF-8"),
        (entry(kind="p"), "unknown kind"),
        (entry(ref=DIGEST.upper()), "64 lowercase hex"),
        (entry(ref=DIGEST[1:]), "64 lowercase hex"),
        (entry(ref=f"{DIGEST[:30]}/../{DIGEST[:30]}"), "64 lowercase hex"),
        (entry(kind="d", ref=digest_of(b"")), "is empty"),
        (entry(kind="l", ref=""), "empty target"),
        (entry(kind="l", ref="a" * 4096), "longer than 4,095 bytes"),
        (entry(size="-1"), "impossible size"),
        (entry(size=str(2**63)), "impossible size"),
        (entry(kind="d", size="1"), "impossible size"),
        (entry(size="many"), "needs a name, kind, digest and size"),
        (entry()[:-1], "needs a name, kind, digest and size"),
        (entry(size="01"), "not canonical"),
        (entry("b") + entry("a"), "not canonical"),
        (entry() + entry(), "not canonical"),
        (entry() + b"more", "not canonical"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_parse_names_what_is_wrong(encoded: bytes, cause: str) -> None:
    with pytest.raises(Refusal, match=cause):
        parse(encoded)


@pytest.mark.parametrize(
    "links",
    [
        {"docs/up": ".."},
        {"dangling": "not/built/yet"},
        {"self": "self"},
        {"a": "b", "b": "a/../.."},
        {"down": "docs/deep", "back": "down/../.."},
        {"down": "docs/deep", "twice": "down/../../down/./page"},
    ],
    ids=str,
)
def test_links_within_the_tree_pass_until_one_that_leaves(links: dict[str, str]) -> None:
    with pytest.raises(Refusal, match="The link 'last'"):
        check({**links, "last": ".."})


@pytest.mark.parametrize(
    ("links", "fault"),
    [
        ({"bad": "/etc"}, "is absolute"),
        ({"bad": "../project/docs"}, "leaves the tree"),
        ({"bad": "missing/../.."}, "leaves the tree"),
        ({"docs/top": "..", "bad": "docs/top/.."}, "leaves the tree"),
        ({"here": ".", "bad": "missing/../here/.."}, "leaves the tree"),
        ({"bad": "other", "other": "/etc"}, "leaves the tree"),
    ],
    ids=str,
)
def test_a_link_out_of_the_tree_is_refused_by_name(links: dict[str, str], fault: str) -> None:
    with pytest.raises(Refusal, match=f"The link 'bad' to .* {fault}"):
        check(links)


def test_a_long_chain_of_doubling_links_is_followed_to_its_end() -> None:
    chain = {f"l{n}": f"l{n + 1}/l{n + 1}" for n in range(3000)}

    with pytest.raises(Refusal, match="The link 'bad'"):
        check({"bad": "l0/..", **chain, "l3000": "."})
