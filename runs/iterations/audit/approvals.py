"""Who asked for approval, what the answer was, and which writes it permits."""

import re

from runs.iterations.audit.subjects import Ledger, Subject

_APPROVAL = ("approval", "approved")
_REJECTION = re.compile(
    r"reject|den(y|ied|ial)|declin|refus|veto|disapprov|not.approved"
    r"|changes.requested|request.changes"
)


class Approvals:
    def __init__(self) -> None:
        self.unanswered: list[int] = []
        """The indexes of the requests that are still open."""
        self._asked: set[Subject] = set()
        """What the latest requests named. A later answer is about these too."""
        self._decision: bool | None = None
        self._granted = Ledger()

    def ask(self, index: int, subject: Subject | None) -> None:
        """Whoever asks again has to wait for the new answer."""
        if not self.unanswered:
            self._asked, self._decision = set(), None
        self.unanswered.append(index)
        if subject:
            self._asked.add(subject)
            self._granted.record(subject, False)
        else:
            self._granted.for_the_rest = False

    def hand_off(self) -> None:
        self.unanswered = []

    def hear(self, feedback_kind: str) -> None:
        """Feedback that neither approves nor rejects, such as a nudge, is no answer."""
        kind = feedback_kind.lower()
        if kind in _APPROVAL:
            self._decide(True)
        elif _REJECTION.search(kind):
            self._decide(False)

    def permits(self, subject: Subject | None) -> bool:
        if subject:
            return self._granted.says_yes(subject)
        return self._granted.for_the_rest and not self._granted.has_no

    def _decide(self, approved: bool) -> None:
        self.unanswered = []
        if approved is self._decision:
            return
        self._decision = approved
        for subject in self._asked:
            self._granted.record(subject, approved)
        if not self._asked:
            if not approved:
                self._granted.forget()
            self._granted.for_the_rest = approved
