"""What must hold once the faults are over. Each check yields what is wrong."""

from collections import Counter
from contextlib import suppress

from tests.support.servers import PATIENCE, eventually

VERDICTS = "GREEN", "RED"
EXITS = {"GREEN": 0, "RED": 1, "ERROR": 2}
TIMED_OUT = 3
_OPEN = """
    SELECT id FROM runs_run WHERE ended_at IS NULL
    UNION ALL SELECT id FROM runs_execution WHERE state IN ('RUNNING', 'STOPPING')
    UNION ALL SELECT id FROM convergence_convergence WHERE ended_at IS NULL
    UNION ALL SELECT id FROM iterations_iteration WHERE ended_at IS NULL
"""


class Checks:
    def __init__(self, cluster, load, faults):
        self._query, self._outside = cluster.query, cluster.outside
        self._load, self._ledger, self._faults = load, load.ledger, faults
        self.ends = Counter()
        """How Runs, Convergences and Iterations ended."""

    def await_quiet(self):
        with suppress(AssertionError):
            eventually(lambda: not self._query(_OPEN), 2 * PATIENCE)

    def problems(self):
        self.ends.clear()
        checks = self._ends, self._signoffs, self._receipts, self._runs, self._others, self._mutexes
        found = [problem for check in checks for problem in check()]
        return self._faults.problems + self._ledger.problems + found

    def _get(self, path):
        return self._load.call("GET", path)

    def _ends(self):
        yield from (f"{name} never ended." for (name,) in self._query(_OPEN))
        stored = {name for (name,) in self._query("SELECT id FROM runs_run")}
        yield from (
            f"{name} was accepted, and is gone." for name in self._ledger.runs.keys() - stored
        )
        yield from (f"{name} was submitted twice." for name in stored - self._ledger.runs.keys())

    def _signoffs(self):
        standing = "SELECT comment, verdict FROM runs_submission WHERE voided_at IS NULL"
        for comment, _ in self._ledger.signoffs.items() - set(self._query(standing)):
            yield f"The acknowledged sign-off {comment} is gone."
        for work, name, people, has_red, has_receipt in self._query(
            """SELECT s.work, min(q.eval), count(DISTINCT s.author_id), bool_or(s.verdict = 'RED'),
                bool_and(s.receipt_id IS NOT NULL)
            FROM runs_submission s JOIN runs_request q ON q.id = s.request_id GROUP BY s.work"""
        ):
            if has_receipt != (has_red or people == (2 if name == "release/check" else 1)):
                yield f"The Receipt of {work} does not follow from the answers of {people}."

    def _receipts(self):
        """Nothing is forced or revoked, so a Key has one Receipt, let alone one per Execution."""
        twice = "SELECT key FROM runs_receipt GROUP BY key HAVING count(*) > 1"
        yield from (f"The Key {key} has two Receipts." for (key,) in self._query(twice))
        for run, name, verdict in self._query("SELECT run_id, eval, verdict FROM runs_receipt"):
            if run in self._ledger.runs and verdict != self._ledger.runs[run][name]:
                yield f"{name} of {run} has the wrong verdict, {verdict}, as a Receipt."

    def _runs(self):
        for (name,) in self._query("SELECT id FROM runs_run"):
            if truth := self._ledger.runs.get(name):
                run = self._get(f"runs/{name}")
                self.ends[f"Runs {run['status']}"] += 1
                yield from (f"{name}: {each}" for each in self._faults_of(run, truth))

    def _faults_of(self, run, truth):
        status, shown = run["status"], {each["eval"]: each for each in run["requests"]}
        for name, request in shown.items():
            verdict = "GREEN" if request["status"] == "PROVISIONAL" else request["status"]
            if verdict in VERDICTS and verdict != truth[name]:
                yield f"{name} shows the wrong verdict, {verdict}."
            if request["error_code"] not in (None, "OWNER_DIED", "SUPERSEDED"):
                yield f"{name} is {request['error_code']}: {request['reason']}"
        # Work that was under way when three workers died is given up, as the likely cause.
        gave_up = "OWNER_DIED" in str(run)
        right = "RED" if "RED" in truth.values() else "GREEN"
        allowed = {right, *["ERROR"] * gave_up, *["YELLOW"] * ("tone/check" in truth)}
        for what, said in ("Run", status), ("Gate", self._get(f"runs/{run['run']}/gate")["status"]):
            if said not in allowed | ({"INCOMPLETE"} if gave_up and what == "Gate" else set()):
                yield f"the {what} is {said}, and not {right}. {run['error'] or ''}"
        if (code := self._ledger.exits.get(run["run"])) not in (None, TIMED_OUT, EXITS.get(status)):
            yield f"the CLI exited {code} on {status}."

    def _others(self):
        for name in self._ledger.convergences:
            found = self._get(f"convergences/{name}")
            self.ends[f"Convergences {found['status']}"] += 1
            survivors = [each["title"] for each in found["surviving_findings"]]
            if survivors != ["BUG"] and "OWNER_DIED" not in str(found):
                yield f"{name} is {found['status']}, with the survivors {survivors}."
        for name, outcomes in self._ledger.iterations.items():
            found = self._get(f"iterations/{name}")
            self.ends[f"Iterations {found['status']}"] += 1
            cells = self._get(f"iterations/{name}/cells?limit=1000")["items"]
            gave_up = found["status"] == "ERROR" and "died" in found["error"]
            played = [(each["position"], each["outcome"]) for each in cells]
            wrong = set(played) - set(enumerate(outcomes))
            if len(played) != len(outcomes) or any(o != "SKIPPED" or not gave_up for _, o in wrong):
                yield f"{name} is {found['status']}, with wrong cells. {found['error']}"

    def _mutexes(self):
        """A worker that wakes from a pause may start one command before it hears of its death."""
        clashes = self._outside / "clashes"
        for moment in map(int, clashes.read_text().split() if clashes.exists() else ()):
            if not any(-1 <= moment - resumed <= 3 for resumed in self._faults.resumed_at):
                yield f"Two commands held one mutex at {moment}."
