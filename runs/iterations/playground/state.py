"""All that changes in a playground, and the state.json that holds it."""

from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime, timedelta
from typing import Any

from runs.artifacts.problems import quote
from runs.artifacts.tables import one_of
from runs.errors import NotFound
from runs.iterations.audit.documents import check_size, read_json, reading
from runs.iterations.playground.actions import Key
from runs.iterations.playground.commits import Commit, commit
from runs.iterations.playground.records import PullRequest, read_pull_request
from runs.iterations.playground.scenario import Repo

STATE_TYPE = "merge_captain_playground_state"
START_MS = 1_767_225_600_000  # The start of 2026.
LAST_MS = 253_402_300_799_999  # The end of 9999.
MAX_STATE_MIB = 16


@dataclass
class State:
    scenario: str
    owner: str
    repos: dict[str, Repo]
    pull_requests: dict[Key, PullRequest] = field(default_factory=dict)
    now_ms: int = START_MS
    history: list[dict[str, Any]] = field(default_factory=list)

    @property
    def now(self) -> str:
        moment = datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=self.now_ms)
        return f"{moment:%Y-%m-%dT%H:%M:%SZ}"

    def copy(self) -> "State":
        """What the collections hold is replaced, never changed."""
        return replace(
            self,
            repos=dict(self.repos),
            pull_requests=dict(self.pull_requests),
            history=list(self.history),
        )

    def repo(self, name: str) -> Repo:
        if name not in self.repos:
            raise NotFound(f"There is no repo {quote(name)}.")
        return self.repos[name]

    def tip(self, repo: str, branch: str) -> Commit:
        if not (tip := self.repo(repo).branches.get(branch)):
            raise NotFound(f"The repo {quote(repo)} has no branch {quote(branch)}.")
        return tip

    def pull_request(self, repo: str, number: int) -> PullRequest:
        if not (found := self.pull_requests.get((repo, number))):
            raise NotFound(f"There is no pull request {quote(f'{repo}#{number}')}.")
        return found

    def open_pull_requests(self) -> list[PullRequest]:
        return [each for _, each in sorted(self.pull_requests.items()) if each.state == "open"]

    def as_json(self) -> dict[str, Any]:
        return {
            "_type": STATE_TYPE,
            "version": 1,
            "owner": self.owner,
            "scenario": self.scenario,
            "step_count": len(self.history),
            "now_ms": self.now_ms,
            "repos": {
                name: {"name": name, "default_branch": default, "branches": list(branches)}
                for name, (default, branches) in sorted(self.repos.items())
            },
            "pull_requests": {
                str(each): asdict(each) for _, each in sorted(self.pull_requests.items())
            },
            "history": self.history,
        }


def read_state(name: str, content: bytes) -> State:
    """The file names branches but holds no commits, so every branch starts out empty."""
    check_size(name, len(content), "a playground's state", MAX_STATE_MIB)
    with reading(name, read_json(name, content)) as fields:
        fields.expect("_type", "owner", "scenario", "now_ms", "repos", "pull_requests", "history")
        fields.needed("_type", one_of(STATE_TYPE))
        state = State(fields.optional("scenario"), fields.needed("owner"), {})
        if (now_ms := fields.number("now_ms")) is not None:
            state.now_ms = now_ms
        if state.now_ms > LAST_MS:
            fields.fault("This is past the year 9999.", "now_ms")
        for repo in fields.members("repos"):
            repo_name, default = repo.needed("name"), repo.needed("default_branch")
            root = commit(f"Start {repo_name}", {})
            branches = dict.fromkeys((default, *repo.texts("branches")), root)
            state.repos[repo_name] = Repo(default, branches)
        for written in fields.members("pull_requests"):
            each = read_pull_request(written)
            if state.pull_requests.setdefault(each.key, each) is not each:
                written.fault(f"{quote(str(each))} is listed twice.", "number")
        state.history = [entry.data for entry in fields.objects("history")]
        return state
