import os
from collections import defaultdict
from itertools import count

from hypothesis import HealthCheck, settings
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule

from runs.scheduling.machine import events
from runs.scheduling.machine.events import Outcome, Result
from runs.states import ErrorCode, Kind, Verdict
from tests.runs.scheduling.machine.checked_driver import CheckedDriver
from tests.runs.scheduling.machine.driver import GREEN, HOLDS_CAPACITY, INTERRUPTED, RED, Eval
from tests.runs.scheduling.machine.memory import names_in
from tests.runs.scheduling.machine.projects import NAMES, random_project, randoms

LANES = ("main", "main", "main", "other", "")
RESULTS = (*[GREEN] * 12, RED, INTERRUPTED, Result(error_code=ErrorCode.TIMEOUT))
PROVIDERS = ("openai", "anthropic")


class Histories(RuleBasedStateMachine):
    """Events gather into batches, so many of them cross with others that they did not see."""

    driver = None

    @initialize(random=randoms)
    def set_up(self, random):
        self.project = random_project(random)
        self.plan = self.project.plan()
        self.driver = CheckedDriver(slots=random.randint(1, 4), openai=1)
        self.versions = defaultdict(lambda: dict.fromkeys(NAMES, 0))
        self.batch, self.leases = [], []
        self.worker_names = (f"worker{number}" for number in count())
        self.speculation = random.choice([0, 0.5, 1, 1])
        self.submit(random)

    def send(self, random, *batch):
        self.batch += batch
        if random.random() < 0.7:
            self.flush()

    def flush(self):
        batch, self.batch = self.batch, []
        self.driver.tell(*batch)
        self.leases += self.driver.in_state(*HOLDS_CAPACITY)

    @rule(random=randoms)
    def submit(self, random):
        lane = random.choice(LANES)
        names = list(self.project.wholes)
        selected = random.choice([names, names, [random.choice(names)]])
        scope = self.plan.select(selected, recursive=True)
        evals = [self.oblige(each, lane, random) for each in self.project.obligations_of(selected)]
        assert [each.id for each in scope.evals] == [each.id for each in evals]
        spec = self.driver.admit(
            *evals,
            gates=scope.gates,
            lane=lane,
            speculate=random.random() < self.speculation,
            jobs=random.choice([None, None, 1, 2]),
            max_executions=random.choice([*[None] * 8, 0, 1, 2, 4]),
            idle_grace=random.choice([0, 10, 100]),
            asks_people=random.random() < 0.9,
            unreviewed=random.random() < 0.03,
        )
        self.send(random, spec)

    def oblige(self, declared, lane, random):
        content = self.project.content_of(declared, self.versions[lane])
        return Eval(
            declared.id,
            self.project.gates_of(declared),
            declared.kind,
            content if random.random() < 0.95 else None,
            declared.mutex,
            declared.provider,
            random.choice([*[None] * 60, Outcome.UNMET, Outcome.ERROR]),
        )

    @rule(random=randoms)
    def edit_and_submit(self, random):
        for versions in random.sample([self.versions[lane] for lane in LANES], 2):
            versions[random.choice(list(self.project.wholes))] = random.randint(0, 3)
        self.submit(random)

    @rule(random=randoms)
    def finish_and_submit_at_once(self, random):
        live = self.driver.in_state(*HOLDS_CAPACITY)
        self.batch += [
            events.AttemptEnded(each.execution, each.attempt, GREEN) for each in live[1:]
        ]
        self.submit(random)

    @rule(random=randoms)
    def finish_attempts(self, random):
        for _ in range(random.randint(1, 5)):
            if live := self.driver.in_state(*HOLDS_CAPACITY):
                self.report(random.choice(live), random)

    @rule(random=randoms)
    def report_on_an_old_lease(self, random):
        if self.leases:
            self.report(random.choice(self.leases[-20:]), random)

    def report(self, lease, random):
        self.send(
            random, events.AttemptEnded(lease.execution, lease.attempt, random.choice(RESULTS))
        )

    def unanswered_signoff(self, random):
        """Now and then one that has been withdrawn."""
        driver = self.driver
        states = random.choice([*[["WAITING_HUMAN"]] * 5, ["WITHDRAWN"]])
        found = [
            (driver.work_of(each), each.execution)
            for each in driver.in_state(*states)
            if driver.obligations[each.request].kind is Kind.HUMAN
            and driver.work_of(each) not in driver.receipts
        ]
        return random.choice(found) if found else None

    @rule(random=randoms)
    def claim_or_release(self, random):
        if signoff := self.unanswered_signoff(random):
            self.send(random, events.ClaimChanged(*signoff, random.random() < 0.6))

    @rule(random=randoms)
    def sign(self, random):
        if signoff := self.unanswered_signoff(random):
            verdict = Verdict.GREEN if random.random() < 0.75 else Verdict.RED
            self.driver.receipts[signoff[0]] = verdict
            self.send(random, events.Signed(*signoff, verdict))

    @rule(random=randoms)
    def cancel_or_close_lane(self, random):
        if random.random() < 0.75:
            self.send(random, events.RunCancelled(random.choice(list(self.driver.specs)[-4:])))
        else:
            self.flush()
            self.driver.tell(events.LaneClosed(random.choice(["main", "other"])))

    @rule(random=randoms)
    def change_capacity(self, random):
        self.flush()
        for _ in range(random.choice([1, 1, 2, 3])):
            workers = list(self.driver.workers)
            lost = [events.WorkerLost(random.choice(workers))] if workers else []
            joined = [events.WorkerJoined(next(self.worker_names), random.randint(1, 2))]
            limited = [events.ProviderLimited(random.choice(PROVIDERS), random.randint(1, 2))]
            self.send(random, *random.choice([*[lost + joined] * 5, lost, joined, limited]))

    @rule(random=randoms)
    def restart(self, random):
        self.flush()
        dead = [worker for worker in self.driver.workers if random.random() < 0.3]
        self.driver.restart(dead)
        if dead:
            self.send(random, events.WorkerJoined(next(self.worker_names), random.randint(1, 3)))

    @rule(random=randoms)
    def let_time_pass(self, random):
        self.driver.now += random.choice([1, 9, 10, 100])
        self.flush()

    @rule(random=randoms)
    def settle(self, random):
        if random.random() < 0.15:
            self.end_every_run()

    def end_every_run(self):
        driver = self.driver
        self.flush()
        if not driver.workers:
            driver.tell(events.WorkerJoined(next(self.worker_names), 1))
        for _ in range(2 * len(driver.requests)):
            if live := driver.in_state(*HOLDS_CAPACITY):
                driver.tell(*(events.AttemptEnded(x.execution, x.attempt, GREEN) for x in live))
        offered = [(driver.work_of(x), x.execution) for x in driver.in_state("WAITING_HUMAN")]
        driver.tell(*(events.ClaimChanged(*signoff, False) for signoff in offered))
        driver.wait(100)
        assert not any(map(driver.is_open, driver.specs)), "a Run never ends"

    def teardown(self):
        if not (driver := self.driver):
            return
        self.end_every_run()
        driver.tell(events.LaneClosed("main"), events.LaneClosed("other"))
        for signoff in driver.in_state("WAITING_HUMAN"):
            driver.tell(events.Signed(driver.work_of(signoff), signoff.execution, Verdict.GREEN))
        driver.wait(100)
        assert names_in(driver.scheduler) <= {*driver.workers, *PROVIDERS}


TestHistories = Histories.TestCase
TestHistories.settings = settings(
    max_examples=int(os.environ.get("SCHEDULER_HISTORIES", "250")),
    stateful_step_count=40,
    derandomize=True,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
