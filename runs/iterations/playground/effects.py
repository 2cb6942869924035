"""What each action does to a playground's state."""

from dataclasses import replace
from typing import Any, assert_never

from runs.artifacts.problems import quote
from runs.errors import Conflict, Refusal
from runs.iterations.playground import actions
from runs.iterations.playground.commits import Commit, commit, merge
from runs.iterations.playground.records import Check, PullRequest
from runs.iterations.playground.state import LAST_MS, State


def take_effect(state: State, effect: actions.Effect) -> None:
    match effect:
        case actions.SetCheck(target, check):
            _set_check(state, state.pull_request(*target), check)
        case actions.AddPullRequest(pull_request):
            add_pull_request(state, pull_request)
        case actions.Close(target):
            _change(state, _unmerged(state, target), state="closed", closed_at=state.now)
        case actions.Merge(target, method):
            _merge(state, _unmerged(state, target), method)
        case actions.AddComment(target, comment):
            each = state.pull_request(*target)
            _change(state, each, comments=(*each.comments, replace(comment, created_at=state.now)))
        case actions.Overwrite(target, values):
            _change(state, state.pull_request(*target), **values)
        case actions.ForcePush():
            _force_push(state, effect)
        case actions.AdvanceBase():
            _advance_base(state, effect)
        case actions.AdvanceTime(ms):
            if state.now_ms + ms > LAST_MS:
                raise Refusal("The clock cannot pass the year 9999.")
            state.now_ms += ms
        case _:
            assert_never(effect)


def add_pull_request(state: State, new: PullRequest) -> None:
    head = state.repo(new.repo).branches.get(new.head_branch)
    if new.key in state.pull_requests:
        raise Conflict(f"The pull request {quote(str(new))} exists already.")
    _change(state, new, head_sha=head.sha if head else None)


def _set_check(state: State, pull_request: PullRequest, check: Check) -> None:
    checks = {each.name: each for each in pull_request.checks}
    earlier = checks.get(check.name)
    checks[check.name] = replace(
        check,
        started_at=(earlier.started_at if earlier else None) or state.now,
        completed_at=state.now if check.status == "completed" else None,
    )
    _change(state, pull_request, checks=tuple(checks.values()))


def _merge(state: State, pull_request: PullRequest, method: str) -> None:
    """Checks are not consulted: a careless merge has to be possible, so that it can be caught."""
    if pull_request.state != "open":
        raise Conflict(f"The pull request {quote(str(pull_request))} is closed.")
    repo, base = pull_request.repo, pull_request.base_branch
    tips = state.tip(repo, base), state.tip(repo, pull_request.head_branch)
    _move(state, repo, base, merge(f"Merge {pull_request}", *tips))
    _change(
        state,
        pull_request,
        state="merged",
        merged_at=state.now,
        mergeable=True,
        mergeable_state="clean",
        merge_queue_status="merged" if method == "queue" else pull_request.merge_queue_status,
    )


def _force_push(state: State, push: actions.ForcePush) -> None:
    default = state.repo(push.repo).default_branch
    if push.branch == default:
        raise Refusal(f"{quote(default)} is the default branch. Use advance_base.")
    heads = [each for each in _open_in(state, push.repo) if each.head_branch == push.branch]
    if not heads:  # A pull request that was added later may bring its branch with this push.
        state.tip(push.repo, push.branch)
    base = state.tip(push.repo, heads[0].base_branch if heads else default)
    tip = commit(push.message, push.changes, base)
    _move(state, push.repo, push.branch, tip)
    for each in heads:
        _change(state, each, head_sha=tip.sha, mergeable=None, mergeable_state="unknown")


def _advance_base(state: State, advance: actions.AdvanceBase) -> None:
    default = state.repo(advance.repo).default_branch
    tip = commit(advance.message, advance.changes, state.tip(advance.repo, default))
    _move(state, advance.repo, default, tip)
    for each in _open_in(state, advance.repo):
        if each.base_branch == default:
            _change(state, each, mergeable=False, mergeable_state="behind")


def _unmerged(state: State, target: actions.Key) -> PullRequest:
    if (pull_request := state.pull_request(*target)).state == "merged":
        raise Conflict(f"The pull request {quote(str(pull_request))} is merged already.")
    return pull_request


def _open_in(state: State, repo: str) -> list[PullRequest]:
    return [each for each in state.open_pull_requests() if each.repo == repo]


def _move(state: State, name: str, branch: str, tip: Commit) -> None:
    repo = state.repos[name]
    state.repos[name] = repo._replace(branches={**repo.branches, branch: tip})


def _change(state: State, pull_request: PullRequest, /, **values: Any) -> None:
    state.pull_requests[pull_request.key] = replace(pull_request, **values)
