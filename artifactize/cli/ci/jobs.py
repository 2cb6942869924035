"""The job that GitHub Actions or GitLab describes in its variables."""

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

# For a pull request, GitHub's second variable holds `123/merge` and only its first the branch.
_BRANCH_VARIABLES = ("GITHUB_HEAD_REF", "GITHUB_REF_NAME", "CI_COMMIT_REF_NAME")


class Job(NamedTuple):
    commit: str
    """For a pull request its head, which is empty if the job does not say."""
    merges: tuple[str, ...]
    """The commits that the forge may have made by merging it."""
    pull_request: int | None
    repository: str
    pipeline: int
    link: str


def branch_of(variables: Mapping[str, str]) -> str | None:
    """A fork's has the fork's name first, or its `main` would supersede the project's."""
    branch = next(filter(None, map(variables.get, _BRANCH_VARIABLES)), None)
    if variables.get("GITHUB_HEAD_REF"):
        event = _event(variables)
        # A fork that has been deleted has no name.
        source = _at(event, "pull_request", "head", "repo", "full_name") or _at(event, "number")
        target = variables.get("GITHUB_REPOSITORY")
    else:
        source = variables.get("CI_MERGE_REQUEST_SOURCE_PROJECT_PATH", "")
        target = variables.get("CI_MERGE_REQUEST_PROJECT_PATH")
    return f"{source}:{branch}" if branch and source and source != target else branch


def job_of(variables: Mapping[str, str]) -> Job | None:
    if variables.get("GITHUB_SHA"):
        return _on_github(variables)
    return _on_gitlab(variables) if variables.get("CI_COMMIT_SHA") else None


def _on_github(variables: Mapping[str, str]) -> Job:
    event, built = _event(variables), variables["GITHUB_SHA"]
    server, repository, pipeline = (
        variables.get(f"GITHUB_{name}", "") for name in ("SERVER_URL", "REPOSITORY", "RUN_ID")
    )
    link = f"{server}/{repository}/actions/runs/{pipeline}" if server and pipeline else ""
    job = Job(built, (), None, repository, _number(pipeline) or 0, link)
    if head := _at(event, "pull_request", "head", "sha"):
        merges = built, _at(event, "pull_request", "merge_commit_sha")
        number = _number(_at(event, "pull_request", "number"))
        return job._replace(commit=head, merges=merges, pull_request=number)
    # A container that the job starts may get the variables, and not the event's file.
    if merging := re.fullmatch(r"refs/pull/(\d+)/merge", variables.get("GITHUB_REF", "")):
        return job._replace(commit="", merges=(built,), pull_request=_number(merging[1]))
    return job._replace(commit=_at(event, "merge_group", "head_sha") or built)


def _on_gitlab(variables: Mapping[str, str]) -> Job:
    built = variables["CI_COMMIT_SHA"]
    # It is set only where the pipeline is on a merged result.
    head = variables.get("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA")
    return Job(
        head or built,
        (built,) if head else (),
        _number(variables.get("CI_MERGE_REQUEST_IID", "")),
        variables.get("CI_PROJECT_PATH", ""),
        _number(variables.get("CI_PIPELINE_ID", "")) or 0,
        variables.get("CI_JOB_URL", ""),
    )


def _event(variables: Mapping[str, str]) -> Any:
    try:
        with open(variables["GITHUB_EVENT_PATH"], "rb") as file:
            return json.load(file)
    except (KeyError, OSError, ValueError):
        return None


def _at(value: Any, *names: str) -> str:
    for name in names:
        value = value.get(name) if isinstance(value, dict) else None
    return str(value or "")


def _number(word: str) -> int | None:
    return int(word) if word.isdecimal() else None
