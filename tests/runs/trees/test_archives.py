import gzip
import os
import tarfile
import zipfile
from collections.abc import Callable

import pytest

from runs.errors import LimitExceeded, Refusal
from runs.trees.archives import read_archive
from runs.trees.limits import GIB, PIECE_BYTES, Limits
from runs.trees.tree import digest_of
from tests.runs.trees.support import (
    Disk,
    Files,
    Link,
    Memory,
    Script,
    tar_header,
    tar_of,
    tar_of_headers,
    zip_of,
)

Pack = Callable[[Files], bytes]

FILES: Files = {
    "read me.md": b"# Hello\n",
    "empty": b"",
    "bin/run": Script(b"#!/bin/sh\n"),
    "bin/readme": Link("../read me.md"),
    f"résumé/文書/{'long' * 40}": b"text",
}


def tar_gz_of(files: Files) -> bytes:
    return gzip.compress(tar_of(files), compresslevel=1)


each_format = pytest.mark.parametrize("pack", [tar_of, tar_gz_of, zip_of])


def root_of(body: bytes) -> str:
    return read_archive(body, Limits()).root


@pytest.mark.parametrize("form", ["tar", "tar.gz", "zip"])
def test_git_archive_gives_the_digest_of_its_files(repository: Disk, form: str) -> None:
    repository.commit(FILES)

    assert root_of(repository.git("archive", "--format", form, "HEAD")) == Memory(FILES).root


@pytest.mark.parametrize("form", ["tar", "tar.gz", "zip"])
def test_git_archive_that_left_files_out_is_refused(repository: Disk, form: str) -> None:
    files = {**FILES, ".gitattributes": b"bin export-ignore\r\n"}
    repository.commit(files)

    with pytest.raises(Refusal, match="export-ignore") as refused:
        root_of(repository.git("archive", "--format", form, "HEAD"))

    remedy = refused.value.detail.rpartition(": ")[2]
    assert root_of(repository.run("sh", "-c", remedy)) == Memory(files).root


def test_tar_of_a_checkout_leaves_out_git_and_empty_folders(repository: Disk) -> None:
    repository.commit(FILES)
    (repository / "nothing/here").mkdir(parents=True)

    assert root_of(repository.run("tar", "-czf", "-", ".")) == Memory(FILES).root


def test_a_hard_link_is_a_copy(disk: Disk) -> None:
    disk.write({"a": Script(b"same")})
    os.link(disk / "a", disk / "b")

    expected = Memory({"a": Script(b"same"), "b": Script(b"same")})
    assert root_of(disk.run("tar", "-cf", "-", ".")) == expected.root


def test_zip_names_are_utf8_even_without_the_flag() -> None:
    body = zip_of({"cafXX": b"1"}).replace(b"cafXX", "café".encode())

    assert root_of(body) == Memory({"café": b"1"}).root


def test_a_zip_from_windows_has_no_executables() -> None:
    assert root_of(zip_of({"a": Script(b"1")}, system=0)) == Memory({"a": b"1"}).root


@each_format
def test_an_empty_archive_is_an_empty_snapshot(pack: Pack) -> None:
    assert root_of(pack({})) == Memory({}).root


@each_format
def test_contents_streams_each_wanted_blob_once_in_whole_pieces(pack: Pack) -> None:
    large = bytes(PIECE_BYTES) + b"end"
    files = {"a": b"twice", "large": large, "unwanted": b"no", "b": b"twice", "empty": b""}
    wanted = [digest_of(b""), digest_of(large), digest_of(b"twice")]

    contents = read_archive(pack(files), Limits()).contents(wanted)

    assert [(digest, list(pieces)) for digest, pieces in contents] == [
        (digest_of(b"twice"), [b"twice"]),
        (digest_of(large), [bytes(PIECE_BYTES), b"end"]),
        (digest_of(b""), []),
    ]


@each_format
@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"../a": b""}, "'../a' leaves the tree"),
        ({"/tmp/a": b""}, "'/tmp/a' leaves the tree"),
        ({"a": Link("/etc")}, "'a' to '/etc' is absolute"),
        ({"a/top": Link(".."), "b": Link("a/top/..")}, "'b' to 'a/top/..' leaves the tree"),
        ({"a": Link("")}, "'a' has an empty target"),
        ({"a": b"1", "./a": b"2"}, "'a' twice"),
        ({"a": b"", "a/b": b""}, "'a' both as a folder"),
        ({"a/b/c": b"", "a": b""}, "'a' both as a folder"),
        ({"a": Link("b"), "a/through": b""}, "'a' both as a folder"),
        ({".": b""}, "empty name"),
        ({f"{'x' * 256}/a": b""}, "longer than 255 bytes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unsafe_paths_are_refused_by_name(pack: Pack, files: Files, cause: str) -> None:
    with pytest.raises(Refusal, match=cause):
        root_of(pack(files))


def zip_with_bad(field: int) -> bytes:
    """Sets one byte of the first member's record in the central directory to 1."""
    body = bytearray(zip_of({"a": b"1", "b": b"2"}))
    body[body.index(b"PK\x01\x02") + field] = 1
    return bytes(body)


FLAGS, COMPRESSED_SIZE, COMMENT_LENGTH = 8, 22, 33
TWO_FILES = tar_of({"a": b"1", "b": b"2"})
BROKEN = {
    "nothing": (b"", "not a tar"),
    "text": (b"<html>Sign in</html>" * 100, "not a tar"),
    "tar cut between files": (TWO_FILES[:1024], "cut short"),
    "tar cut in a header": (TWO_FILES[:1100], "cut short"),
    "tar cut in a file": (tar_of({"a": bytes(2000)})[:1024], "damaged"),
    "tar with a bad header": (TWO_FILES[:1024] + b"X" + TWO_FILES[1025:], "bad header"),
    "two tars in a row": (TWO_FILES + TWO_FILES, "after its end marker"),
    "gzip without its checksum": (gzip.compress(TWO_FILES)[:-4], "damaged"),
    "zip cut short": (zip_of(FILES)[:-30], "damaged"),
    "zip with a changed byte": (zip_of({"a": b"yes"}, method=0).replace(b"yes", b"not"), "CRC"),
    "encrypted zip": (zip_with_bad(FLAGS), "'a' is encrypted"),
    "overlapping zip": (zip_with_bad(COMPRESSED_SIZE), "overlap"),
    "zip that hides a member": (zip_with_bad(COMMENT_LENGTH), "1 of its 2 members"),
    "zip folder with contents": (zip_of({"a/": b"1"}), "'a/' has the contents of a file"),
    "bzip2 in zip": (zip_of({"a": b"1"}, method=zipfile.ZIP_BZIP2), "other than deflate"),
    "backslashes": (zip_of({"docs\\a": b""}, system=0), "backslash"),
    "NUL in zip": (zip_of({"aXb": b""}).replace(b"aXb", b"a\0b"), "NUL"),
    "Latin-1 in zip": (zip_of({"cafX": b""}).replace(b"cafX", b"caf\xe9"), "caf.*not UTF-8"),
    "Latin-1 in tar": (tar_of({"caf\udce9": b""}), "caf.*not UTF-8"),
    "FIFO": (tar_of_headers(tar_header("p", type=tarfile.FIFOTYPE)), "'p' is not a regular"),
    "device": (tar_of_headers(tar_header("d", type=tarfile.CHRTYPE)), "'d' is not a regular"),
    "sparse": (tar_of_headers(tar_header("s", type=tarfile.GNUTYPE_SPARSE)), "'s' as a sparse"),
    "negative size": (tar_header("a", size=-512).tobuf(tarfile.GNU_FORMAT), "damaged"),
    "huge header": (tar_header("x", type=tarfile.XHDTYPE, size=GIB).tobuf(), "headers take more"),
    "endless global fields": (
        tarfile.TarInfo.create_pax_global_header({f"k{n}": "" for n in range(200)}) + TWO_FILES,
        "global header fields",
    ),
    "hard link to nothing": (
        tar_of_headers(tar_header("a", type=tarfile.LNKTYPE, linkname="b")),
        "hard link 'a' names 'b'",
    ),
    "hard link out of the tree": (
        tar_of_headers(tar_header("a", type=tarfile.LNKTYPE, linkname="../b")),
        "leaves the tree",
    ),
}


@pytest.mark.parametrize(("body", "cause"), BROKEN.values(), ids=BROKEN)
def test_a_broken_archive_is_refused_with_its_cause(body: bytes, cause: str) -> None:
    with pytest.raises(Refusal, match=cause):
        root_of(body)


@each_format
@pytest.mark.parametrize(
    ("limit", "needed"),
    [("snapshot_files", 2), ("snapshot_bytes", 7), ("file_bytes", 4), ("folder_depth", 2)],
)
def test_a_limit_admits_its_own_value_and_no_more(pack: Pack, limit: str, needed: int) -> None:
    files = {"a/b/c": b"1234", "d": b"123"}

    assert read_archive(pack(files), Limits(**{limit: needed})).root == Memory(files).root
    with pytest.raises(LimitExceeded, match=limit):
        read_archive(pack(files), Limits(**{limit: needed - 1}))


def test_a_bomb_is_refused_from_its_header_alone() -> None:
    with pytest.raises(LimitExceeded, match="'bomb' is past the limit file_bytes"):
        root_of(gzip.compress(tar_header("bomb", size=3 * GIB).tobuf()))


def test_hard_links_count_towards_the_size() -> None:
    body = tar_of_headers(
        tar_header("a", size=6), tar_header("b", type=tarfile.LNKTYPE, linkname="a")
    )

    with pytest.raises(LimitExceeded, match="snapshot_bytes"):
        read_archive(body, Limits(snapshot_bytes=10))


def test_a_few_files_cannot_imply_countless_folders() -> None:
    body = tar_of({f"{n}/{'a/' * 250}file": b"" for n in range(100)})

    with pytest.raises(LimitExceeded, match="more folders and names"):
        read_archive(body, Limits(snapshot_files=100))
