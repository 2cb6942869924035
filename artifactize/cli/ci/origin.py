"""Whether the checkout is the commit that a job is about. A status on it says that it was."""

import os
import re

from artifactize.cli.ci.jobs import Job
from runs.trees.git import run_git

_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_LINK = re.compile(r"https?://[!-~]{1,1990}")
_LONGEST_PATH = 200
_ANY_OTHER_CI = Job("", (), None, "", 0, "")


def origin_of(root: str, job: Job | None) -> dict[str, object] | None:
    """None if no commit is known. Call it after the scan, so that it sees all that the scan did."""
    head = _git(root, "rev-parse", "--verify", "HEAD").strip()
    job = job or _ANY_OTHER_CI._replace(commit=head)
    merged = _merged_in(root, head) if head and head in job.merges else None
    commit = job.commit or merged or ""
    if not _COMMIT.fullmatch(commit):
        return None
    if not head:
        difference = "It is not from a git checkout."
    elif commit not in (head, merged):
        difference = (
            f"Its checkout is at {head[:12]}, not {commit[:12]} or the forge's merge of it."
        )
    else:
        difference = _difference(root)
    return {
        "commit": commit,
        "merge": head if merged == commit else None,
        "clean": not difference,
        "difference": difference or None,
        "folder": folder_of(root),
        "repository": job.repository or None,
        "pull_request": job.pull_request or None,
        "pipeline": job.pipeline,
        "link": job.link if _LINK.fullmatch(job.link) else None,
    }


def folder_of(root: str) -> str:
    """Within its repository: empty, or ending in a slash."""
    prefix = _git(root, "rev-parse", "--show-prefix").removesuffix("\n")
    return os.fsencode(prefix).decode(errors="replace")


def _merged_in(root: str, commit: str) -> str | None:
    """From the commit's own text, since a shallow clone hides its parents from `git log`."""
    header = _git(root, "cat-file", "commit", commit).partition("\n\n")[0]
    parents = re.findall(r"^parent (\w+)$", header, re.MULTILINE)
    return parents[1] if len(parents) == 2 else None


def _difference(root: str) -> str:
    options = "--porcelain", "-z", "--untracked-files=normal", "--ignore-submodules=none"
    status = run_git(root, ["--no-optional-locks", "status", *options, "--", "."])
    if status.returncode:
        return "Git cannot tell whether its checkout is clean."
    if change := os.fsdecode(status.stdout).partition("\0")[0]:
        cause = "is untracked" if change.startswith("??") else "differs from the commit"
        return f"Its checkout is not clean: {change[3:_LONGEST_PATH]!a} {cause}."
    tracked = _git(root, "ls-files", "-v", "-z", "--recurse-submodules").split("\0")[:-1]
    if not tracked:
        return "The commit has none of its files."
    # With assume-unchanged or skip-worktree, `git status` does not look at a file.
    if hidden := next((each for each in tracked if not each.startswith("H")), None):
        return f"Git has been told to overlook changes to {hidden[2:_LONGEST_PATH]!a}."
    # Nor does it mind an empty submodule, and the server sees only the root's .gitmodules.
    submodules = os.fsdecode(run_git(root, ["submodule", "status", "--recursive", "."]).stdout)
    if missing := re.search(r"^-\w+ (.*)", submodules, re.MULTILINE):
        return f"Its checkout lacks the submodule {missing[1][:_LONGEST_PATH]!a}."
    return ""


def _git(root: str, *arguments: str) -> str:
    """Empty if it fails, or is not installed."""
    try:
        done = run_git(root, list(arguments))
    except FileNotFoundError:
        return ""
    return "" if done.returncode else os.fsdecode(done.stdout)
