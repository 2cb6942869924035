"""Which files a review's page shows: those changed since an earlier verdict, or all of them."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from reviews.baselines import last_answered, last_approved, last_approved_at_all, last_rejected
from reviews.review import path_of
from reviews.views.delta import Baselines, Delta, delta_of, has_same_files, whole
from runs.models import Receipt, Request
from runs.projects.models import User
from runs.snapshots.store import Store
from runs.viewers.changes import Change

APPROVED, OTHER, MINE, RED, NOTHING = "approved", "other", "mine", "red", "nothing"
_TITLES = {
    APPROVED: "Since the last approval",
    OTHER: "Since an approval under other criteria",
    MINE: "Since my last verdict",
    RED: "Since the last RED",
    NOTHING: "All files",
}


class Rejection(NamedTuple):
    receipt: Receipt
    path: str
    """With `each`, its file."""
    same_files: bool


class Comparison:
    def __init__(
        self, store: Store, requests: Sequence[Request], user: User, asked: str, before: int | None
    ) -> None:
        self.store, self.requests = store, requests
        self.approved = last_approved(requests, before)
        found = {
            APPROVED: self.approved,
            OTHER: {} if self.approved else last_approved_at_all(requests, before),
            MINE: last_answered(user, requests, before),
            RED: last_rejected(requests, before),
        }
        Receipt.with_inputs(receipt for each in found.values() for receipt in each.values())
        self.criteria_changed = bool(found[OTHER])
        self._reds = {
            request: red
            for request, red in found[RED].items()
            if request not in self.approved or red.pk > self.approved[request].pk
        }
        self._last_reds = found[RED]
        self._choices: dict[str, Baselines] = {}
        for name, baselines in (found | {RED: self._reds}).items():
            if baselines and baselines not in self._choices.values():
                self._choices[name] = baselines
        # Only an approval excuses a file from being read, so nothing else is the default.
        default = APPROVED if self.approved else NOTHING
        self.since = asked if asked in (*self._choices, NOTHING) else default
        self.baselines = self._choices.get(self.since, {})

    @property
    def choices(self) -> dict[str, str]:
        return {name: _TITLES[name] for name in (*self._choices, NOTHING)}

    @property
    def hides_only_approved(self) -> bool:
        return all(self.approved.get(name) == each for name, each in self.baselines.items())

    @property
    def baseline(self) -> Receipt | None:
        """The newest, where the files of an `each` have several."""
        return max(self.baselines.values(), key=lambda receipt: receipt.pk, default=None)

    @cached_property
    def delta(self) -> Delta | None:
        return delta_of(self.store, self.requests, self.baselines) if self.baselines else None

    @cached_property
    def everything(self) -> list[Change]:
        return whole(self.store, self.requests)

    @cached_property
    def changes(self) -> list[Change]:
        """A file of an `each` is always among them, since it is what gets the verdict."""
        if not self.delta:
            return self.everything
        changed = {change.path for change in self.delta.changes}
        if unchanged := set(filter(None, map(path_of, self.requests))) - changed:
            return self.delta.changes + [c for c in self.everything if c.path in unchanged]
        return self.delta.changes or self.everything

    @property
    def to_be_read(self) -> list[Change]:
        """What neither an approval nor one's own last verdict excuses, whichever is shown."""
        if self.since == MINE or (self.delta and self.hides_only_approved):
            return self.delta.changes if self.delta else []
        if not self.approved:
            return self.everything
        changes = delta_of(self.store, self.requests, self.approved).changes
        # With all files shown, a deletion shows as an absence.
        return [each for each in changes if each.new or self.since != NOTHING]

    @property
    def relied_on(self) -> list[int]:
        """The approvals that excuse what this page leaves out."""
        return [each.pk for name, each in self.baselines.items() if each == self.approved.get(name)]

    @cached_property
    def rejections(self) -> list[Rejection]:
        """Each last RED that no approval has followed, or that judged these very files."""
        return [
            Rejection(red, path_of(request), same)
            for request in self.requests
            if (red := self._last_reds.get(request.pk))
            and ((same := has_same_files(red, request)) or request.pk in self._reds)
        ]
