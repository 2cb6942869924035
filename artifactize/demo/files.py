"""The sample's files: as they ship, as a folder for the user, and altered for history."""

from collections.abc import Iterable
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from zipfile import ZipFile

SAMPLE = Path(__file__).with_name("sample")


class Edit(NamedTuple):
    path: str
    old: str
    new: str


def sample_files() -> dict[str, bytes]:
    """Bytes alone, because an installer adds bytecode and changes modes."""
    paths = (file.relative_to(SAMPLE) for file in SAMPLE.rglob("*") if file.is_file())
    return {
        path.as_posix(): (SAMPLE / path).read_bytes()
        for path in paths
        if "__pycache__" not in path.parts
    }


def copy_sample(folder: Path) -> None:
    """The folder appears whole or not at all."""
    with TemporaryDirectory(dir=folder.parent) as scratch:
        draft = Path(scratch, folder.name)
        for path, content in sample_files().items():
            (draft / path).parent.mkdir(parents=True, exist_ok=True)
            (draft / path).write_bytes(content)
        draft.rename(folder)


def altered_archive(edits: Iterable[Edit]) -> bytes:
    files = sample_files()
    for path, old, new in edits:
        assert old.encode() in files[path], f"{path} no longer has {old!r}."
        files[path] = files[path].replace(old.encode(), new.encode())
    body = BytesIO()
    with ZipFile(body, "w") as archive:
        for path, content in files.items():
            archive.writestr(path, content)
    return body.getvalue()
