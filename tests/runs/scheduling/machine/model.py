"""A naive reading of the rules, which works everything out again from what is stored."""

from functools import cache

from runs.scheduling.machine.events import Outcome
from runs.states import Kind

PASSED, PENDING, STUCK, FAILED = range(4)
VERDICTS = ("GREEN", "RED")


class RunModel:
    """One Run as it stands. It takes from storage only each Request's own result, if it has one."""

    def __init__(self, driver, run, gates, forgiven=()):
        self.driver, self.spec, self.gates = driver, driver.specs[run], gates
        self.requests = [each.request for each in self.spec.obligations]
        self.forgiven = forgiven
        """Requests whose own result is left out, to see how things stood before it came."""
        self.result, self.upstream = cache(self._result), cache(self._upstream)

    def is_human(self, request):
        return self.driver.obligations[request].kind is Kind.HUMAN

    def _result(self, request):
        if admitted := self.driver.obligations[request].outcome:
            return admitted.name
        status = self.driver.status(request)
        if request in self.forgiven:
            return None
        if self.driver.has_receipt(request):
            return status
        if status in ("ERROR/SUPERSEDED", "UNREVIEWED"):
            return "UNANSWERED"
        if status == "BUDGET_EXHAUSTED":
            return "UNMET"
        return "ERROR" if status.startswith("ERROR") else None

    def _upstream(self, request):
        gates = self.gates[request]
        if self.is_human(request):
            artifact = request.partition("/")[0]
            siblings = [gate for gate in gates if gate.startswith(f"{artifact}/")]
            if any(self.result(sibling) == "ERROR" for sibling in siblings):
                return FAILED
        return max(map(self._as_gate, gates), default=PASSED)

    def _as_gate(self, request):
        own = {
            "GREEN": PASSED,
            "UNANSWERED": PASSED,
            "RED": FAILED,
            "ERROR": FAILED if self.spec.speculate else STUCK,
            "UNMET": STUCK,
            None: PASSED if self.is_human(request) else PENDING,
        }[self.result(request)]
        return max(own, self.upstream(request))

    def chain(self, request):
        dependents = [each for each in self.requests if request in self.gates[each]]
        return max((1 + self.chain(each) for each in dependents), default=0)

    def unjudged(self, upstream, *, human):
        return [
            request
            for request in self.requests
            if not self.result(request)
            and (self.upstream(request), self.is_human(request)) == (upstream, human)
        ]

    @property
    def waiting_for_people(self):
        return self.unjudged(PASSED, human=True)

    @property
    def ready(self):
        return self.unjudged(PASSED, human=False)

    @property
    def ahead(self):
        return self.unjudged(PENDING, human=False) if self.spec.speculate else []

    @property
    def has_work_left(self):
        return bool(self.ready or any(self.unjudged(PENDING, human=each) for each in (True, False)))

    def statuses_allowed(self, request):
        """For a Request with no result of its own."""
        upstream, human = self.upstream(request), self.is_human(request)
        if upstream == FAILED:
            return {"BLOCKED"}
        if upstream == PASSED:
            return {"DEFERRED"} if human else {"QUEUED", "RUNNING"}
        if request in self.ahead:
            return {"WAIT_DEPENDENCY", "QUEUED", "RUNNING", *VERDICTS}
        return {"WAIT_DEPENDENCY"}

    def final_status(self):
        results = [self.result(request) for request in self.requests]
        if self.spec.run in self.driver.cancelled:
            return "ERROR"
        for worst in ("RED", "ERROR"):
            if worst in results:
                return worst
        unmet = results.count(None) > len(self.waiting_for_people) or "UNMET" in results
        if unmet or self.spec.unreviewed:
            return "INCOMPLETE"
        return "GREEN" if set(results) <= {Outcome.GREEN.name} else "YELLOW"


def tags_conflict(first, second):
    return any(
        f"{a}:".startswith(f"{b}:") or f"{b}:".startswith(f"{a}:") for a in first for b in second
    )
