"""Input just past each default limit, as a folder for the CLI and as an archive for the API."""

import gzip
import json
import os
import tarfile
from typing import NamedTuple

from runs.trees.limits import GIB, MIB
from tests.support.declarations import artf, command

_SOUND = {"index.artf": artf("app", {"check": command("true")})}
_ZEROS = gzip.compress(bytes(MIB))


class Twin(NamedTuple):
    """A hard link."""

    original: str


def _manifest(scenarios=1, variants=1, **more):
    listed = [{"id": f"s{n}", "backend": {"path": "log.jsonl"}} for n in range(scenarios)]
    return json.dumps(
        {"scenarios": listed, "variants": [{"id": f"v{n}"} for n in range(variants)], **more}
    )


# Each gives files: a text, a number of mebibytes of zeros, or a Twin.
OF_RUNS = {
    "snapshot_files": lambda: _SOUND | {f"{n // 1000}/{n % 1000}": "" for n in range(500_000)},
    "snapshot_bytes": lambda: _SOUND | {"0": 64} | {str(n): Twin("0") for n in range(1, 320)},
    "file_bytes": lambda: _SOUND | {"video": 2 * GIB // MIB + 1},
    "folder_depth": lambda: _SOUND | {"a/" * 257 + "file": ""},
    "artifacts": lambda: {f"{n // 100}/{n}/index.artf": artf(f"a{n}") for n in range(20_001)},
    "declaration_bytes": lambda: {"index.artf": _SOUND["index.artf"] + "#" * MIB},
}
OF_ITERATIONS = {
    "manifest_bytes": lambda: {"trial.json": _manifest() + " " * MIB, "log.jsonl": ""},
    "iteration_cells": lambda: {"trial.json": _manifest(1001, 100), "log.jsonl": ""},
    "transcript_bytes": lambda: {"trial.json": _manifest(), "log.jsonl": 257},
}
OVERSIZED = OF_RUNS | OF_ITERATIONS


def write(folder, files):
    for parent in {os.path.dirname(path) for path in files}:
        os.makedirs(f"{folder}/{parent}", exist_ok=True)
    for path, content in files.items():
        if isinstance(content, Twin):
            os.link(f"{folder}/{content.original}", f"{folder}/{path}")
            continue
        with open(f"{folder}/{path}", "w") as file:
            file.write(content) if isinstance(content, str) else file.truncate(content * MIB)


def archive(files):
    """A tar.gz. It has many gzip members, so that gigabytes of zeros take no time to make."""
    members, pending = [], []
    for path, content in files.items():
        header = tarfile.TarInfo(path)
        if isinstance(content, Twin):
            header.type, header.linkname = tarfile.LNKTYPE, content.original
            pending.append(header.tobuf())
        elif isinstance(content, str):
            header.size = len(content)
            pending += header.tobuf(), content.encode(), bytes(-header.size % tarfile.BLOCKSIZE)
        else:
            header.size = content * MIB
            members += gzip.compress(b"".join([*pending, header.tobuf()]), 1), _ZEROS * content
            pending = []
    return b"".join([*members, gzip.compress(b"".join([*pending, bytes(1024)]), 1)])


def ask_cli(checkout, limit):
    """What it says of a checkout that it refuses."""
    manifest = checkout.folder / "trial.json"
    done = checkout.cli(*(("verify", "--all") if limit in OF_RUNS else ("iterate", manifest)))
    assert done.returncode == 2, done
    return done.stderr


def ask_api(api, project, limit, body):
    """What it says of an archive that it refuses, or of the work on it."""
    answer = api.post(f"projects/{project}/snapshots", content=body)
    if answer.is_success:
        work = "runs" if limit in OF_RUNS else "iterations"
        answer = api.post(
            f"projects/{project}/{work}", json={"snapshot": answer.json()["snapshot"]}
        )
    assert answer.is_client_error, answer.text[:500]
    return answer.text
