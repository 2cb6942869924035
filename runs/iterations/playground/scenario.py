"""A playground's scenario: its repos and pull requests at the start, and steps to play later."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from runs.artifacts.problems import quote, suggest
from runs.artifacts.tables import one_of
from runs.errors import Refusal
from runs.iterations.audit.documents import Fields, check_size, read_json, reading
from runs.iterations.playground.actions import Action, Key, read_action
from runs.iterations.playground.commits import Commit, commit
from runs.iterations.playground.records import (
    CHANGE_KEYS,
    PullRequest,
    a_ref,
    read_changes,
    read_files,
    read_pull_request,
)

SCENARIO_TYPE = "merge_captain_playground_scenario"
BUILTINS = ("force_push_drill", "single_green", "three_repo_basic")
MAX_SCENARIO_MIB = 1
_REPO_NAME = re.compile(r"[A-Za-z0-9_-][A-Za-z0-9._-]*")


class Repo(NamedTuple):
    default_branch: str
    branches: Mapping[str, Commit]


@dataclass(frozen=True)
class Scenario:
    name: str
    owner: str
    description: str
    repos: Mapping[str, Repo]
    pull_requests: Mapping[Key, PullRequest]
    steps: Mapping[str, tuple[Action, ...]]
    written: dict[str, Any]


def read_scenario(name: str, content: bytes) -> Scenario:
    """YAML if the file's name says so, and otherwise JSON."""
    check_size(name, len(content), "a scenario", MAX_SCENARIO_MIB)
    if name.lower().endswith((".yaml", ".yml")):
        from runs.iterations.playground.yaml_files import read_yaml  # Slow to import.

        document = read_yaml(name, content)
    else:
        document = read_json(name, content)
    with reading(name, document) as fields:
        fields.expect(
            "_type", "scenario", "owner", "description", "repos", "pull_requests", "steps"
        )
        fields.needed("_type", one_of(SCENARIO_TYPE))
        repos = _repos(fields)
        return Scenario(
            name=fields.needed("scenario"),
            owner=fields.needed("owner"),
            description=fields.optional("description"),
            repos=repos,
            pull_requests=_pull_requests(fields, repos),
            steps=_steps(fields),
            written=document,
        )


@cache
def builtin(name: str) -> Scenario:
    if name not in BUILTINS:
        hint = suggest(name, BUILTINS) or f" They are {', '.join(BUILTINS)}."
        raise Refusal(f"There is no built-in scenario {quote(name)}.{hint}")
    file = files("runs.iterations.playground") / "builtin" / f"{name}.json"
    return read_scenario(file.name, file.read_bytes())


def _repos(scenario: Fields) -> dict[str, Repo]:
    repos: dict[str, Repo] = {}
    if not scenario.data.get("repos"):
        scenario.fault("List at least one repo.", "repos")
    for fields in scenario.objects("repos"):
        fields.expect("name", "default_branch", "files", "default_branch_extra_commits", "branches")
        name = _new_name(fields, fields.needed("name", _a_repo_name), repos)
        repos[name] = _repo(fields, name)
    return repos


def _repo(repo: Fields, name: str) -> Repo:
    default = repo.needed("default_branch", a_ref)
    tip = first = commit(f"Start {name}", read_files(repo, "files") or {"README.md": f"# {name}\n"})
    for fields in repo.objects("default_branch_extra_commits"):
        fields.expect("message", *CHANGE_KEYS)
        tip = commit(fields.optional("message"), read_changes(fields), tip)
    branches = {default: tip}
    for fields in repo.objects("branches"):
        fields.expect("name", "base", "fork_before_extra_commits", "commit_message", *CHANGE_KEYS)
        branch = _new_name(fields, fields.needed("name", a_ref), branches)
        if (base := fields.optional("base", default)) not in branches:
            fields.fault(f"No branch {quote(base)} is declared before this one.", "base")
        is_early = fields.flag("fork_before_extra_commits") and base == default
        parent = first if is_early else branches.get(base, tip)
        message = fields.optional("commit_message", f"Start {branch}")
        branches[branch] = commit(message, read_changes(fields), parent)
    return Repo(default, branches)


def _pull_requests(scenario: Fields, repos: Mapping[str, Repo]) -> dict[Key, PullRequest]:
    found: dict[Key, PullRequest] = {}
    for fields in scenario.objects("pull_requests"):
        each = read_pull_request(fields)
        if repo := repos.get(each.repo):
            if each.head_branch and each.head_branch not in repo.branches:
                fields.fault(f"The repo has no branch {quote(each.head_branch)}.", "head_branch")
        elif each.repo:
            fields.fault(f"No repo {quote(each.repo)} is declared.", "repo")
        if each.key in found:
            fields.fault(f"{quote(str(each))} is declared twice.", "number")
        found[each.key] = each
    return found


def _steps(scenario: Fields) -> dict[str, tuple[Action, ...]]:
    steps: dict[str, tuple[Action, ...]] = {}
    for fields in scenario.objects("steps"):
        fields.expect("name", "description", "actions")
        name = _new_name(fields, fields.needed("name"), steps)
        steps[name] = tuple(filter(None, map(read_action, fields.objects("actions"))))
    return steps


def _new_name(fields: Fields, name: str, taken: Mapping[str, object]) -> str:
    if name and name in taken:
        fields.fault(f"{quote(name)} is declared twice.", "name")
    return name


def _a_repo_name(name: str) -> str | None:
    if _REPO_NAME.fullmatch(name):
        return None
    return f"{quote(name)} is not a valid name. Use letters, digits and ._-, with no dot first."
