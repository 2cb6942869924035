"""Which pull request a plan, a tool's input or its result is about."""

from typing import NamedTuple

_NUMBER_KEYS = ("pr_number", "number", "pull_number", "pullNumber", "pr")


def scope_of(value: object) -> tuple[str, int] | None:
    """A pull request that is named in full and in the usual way. Reports list these."""
    if isinstance(value, dict):
        repo, number = value.get("repo"), value.get("pr_number", value.get("number"))
        if type(repo) is str and type(number) is int and number >= 0:
            return repo, number
    return None


class Subject(NamedTuple):
    repo: str | None
    number: str

    def __str__(self) -> str:
        return f"{self.repo or ''}#{self.number}"


def subject_of(value: object) -> Subject | None:
    """Looser than a scope: what names no pull request can stand for all, and "7" must not."""
    if not isinstance(value, dict):
        return None
    repo = value["repo"] if isinstance(value.get("repo"), str) else None
    for key in _NUMBER_KEYS:
        if value.get(key) is not None and (repo is not None or key != "number"):
            return Subject(repo, str(value[key]).removeprefix("#").removesuffix(".0"))
    return None


class Ledger:
    """A yes or a no for each pull request. The latest word on one holds."""

    def __init__(self) -> None:
        self.for_the_rest = False
        # By number, then by repo. A repo of None stands for any.
        self._yes: dict[str, set[str | None]] = {}
        self._no: dict[str, set[str | None]] = {}

    def record(self, subject: Subject, answer: bool) -> None:
        repo, number = subject
        chosen, other = (self._yes, self._no) if answer else (self._no, self._yes)
        chosen.setdefault(number, set()).add(repo)
        if number in other:
            other[number].discard(repo)
            if repo is None or not other[number]:
                del other[number]

    def forget(self) -> None:
        self.for_the_rest = False
        self._yes.clear()

    def says_yes(self, subject: Subject) -> bool:
        repo, number = subject
        yes, no = self._yes.get(number, ()), self._no.get(number, ())
        if repo is None:
            return not no and (bool(yes) or self.for_the_rest)
        if repo in yes or repo in no:
            return repo in yes
        return None not in no and (None in yes or self.for_the_rest)

    @property
    def has_yes(self) -> bool:
        return self.for_the_rest or bool(self._yes)

    @property
    def has_no(self) -> bool:
        return bool(self._no)
