"""Pull requests and changes to files, as scenarios, actions and saved states all write them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from runs.artifacts.problems import quote
from runs.artifacts.tables import one_of
from runs.iterations.audit.documents import Fields, mismatch

Changes = Mapping[str, str | None]
"""By path, the new text, or None for a file that is deleted."""

CHANGE_KEYS = ("files_set", "files_delete")
_REF = re.compile(r"[A-Za-z0-9_./+-]+")


@dataclass(frozen=True)
class Check:
    name: str
    status: str
    conclusion: str | None = None
    details_url: str | None = None
    started_at: str | None = None
    completed_at: str | None = None


@dataclass(frozen=True)
class Comment:
    user: str
    body: str
    created_at: str | None = None


@dataclass(frozen=True)
class PullRequest:
    repo: str
    number: int
    title: str
    body: str
    state: str
    head_branch: str
    base_branch: str
    user: str
    draft: bool
    labels: tuple[str, ...]
    checks: tuple[Check, ...]
    mergeable: bool | None
    mergeable_state: str
    merge_queue_status: str | None
    comments: tuple[Comment, ...]
    merged_at: str | None
    closed_at: str | None
    head_sha: str | None

    @property
    def key(self) -> tuple[str, int]:
        return self.repo, self.number

    def __str__(self) -> str:
        return f"{self.repo}#{self.number}"


def read_pull_request(fields: Fields) -> PullRequest:
    fields.expect(*PullRequest.__dataclass_fields__)
    fields.require("number")
    state = fields.optional("state", "open").lower()
    # A sweep would pass over a pull request whose state is misspelt, and find nothing wrong.
    if fault := one_of("open", "closed", "merged")(state):
        fields.fault(fault, "state")
    return PullRequest(
        repo=fields.needed("repo"),
        number=fields.number("number") or 0,
        title=fields.optional("title"),
        body=fields.optional("body"),
        state=state,
        head_branch=fields.needed("head_branch"),
        base_branch=fields.needed("base_branch"),
        user=fields.optional("user", "playground-author"),
        draft=fields.flag("draft"),
        labels=fields.texts("labels"),
        checks=tuple(map(read_check, fields.objects("checks"))),
        mergeable=fields.value("mergeable", bool),
        mergeable_state=fields.optional("mergeable_state", "clean"),
        merge_queue_status=fields.value("merge_queue_status", str),
        comments=tuple(map(read_comment, fields.objects("comments"))),
        merged_at=fields.value("merged_at", str),
        closed_at=fields.value("closed_at", str),
        head_sha=fields.value("head_sha", str),
    )


def read_check(fields: Fields) -> Check:
    fields.expect(*Check.__dataclass_fields__)
    return Check(
        name=fields.optional("name"),
        status=fields.optional("status"),
        conclusion=fields.value("conclusion", str),
        details_url=fields.value("details_url", str),
        started_at=fields.value("started_at", str),
        completed_at=fields.value("completed_at", str),
    )


def read_comment(fields: Fields) -> Comment:
    fields.expect(*Comment.__dataclass_fields__)
    return Comment(
        fields.optional("user"), fields.optional("body"), fields.value("created_at", str)
    )


def read_changes(fields: Fields) -> Changes:
    deleted = dict.fromkeys(fields.texts("files_delete", a_path))
    return {**read_files(fields, "files_set"), **deleted}


def read_files(fields: Fields, key: str) -> dict[str, str]:
    files: dict[str, str] = fields.value(key, dict) or {}
    for path, text in files.items():
        if fault := a_path(path) or (type(text) is not str and mismatch(str, text)):
            fields.fault(fault, key, path)
    return files


def a_path(path: str) -> str | None:
    if {"", ".."}.isdisjoint(path.split("/")):
        return None
    return f"{quote(path)} is not a file's path inside the repo."


def a_ref(name: str) -> str | None:
    if _REF.fullmatch(name) and ".." not in name and name == name.strip("/"):
        return None
    return (
        f"{quote(name)} is not a valid branch name. "
        "Use letters, digits and _-./+, without '..' or a '/' at either end."
    )
