"""What is done to a cluster. Each fault heals later, so the next may come while it lasts."""

import random
import signal
import time
from collections import Counter

from tests.support.servers import PATIENCE, eventually

SHARES = {
    "kill the leader": 20,
    "kill a follower": 20,
    "kill a web process": 20,
    "pause the leader": 10,
    "pause a follower": 10,
    "restart PostgreSQL, fast": 10,
    "restart PostgreSQL, immediate": 10,
}
GAP_SECONDS = 0.5, 3
PAST_A_LEASE_SECONDS = 12


def plan(count, chance):
    """Every kind comes once before any comes again by its share."""
    more = chance.choices(list(SHARES), list(SHARES.values()), k=max(count - len(SHARES), 0))
    return chance.sample(list(SHARES), min(count, len(SHARES))) + more


class Faults:
    def __init__(self, cluster, seed, say):
        self.done = Counter()
        self.problems = []
        self.resumed_at = []
        self._cluster, self._chance, self._say = cluster, random.Random(seed), say
        self._healing = {}
        """By host that is down, what brings it back, and says so, once its time has come."""

    def inflict(self, count):
        for number, fault in enumerate(plan(count, self._chance), 1):
            # Drawn whatever happens next, so that a seed always gives the same plan.
            gap, luck = self._chance.uniform(*GAP_SECONDS), self._chance.random()
            self._pass(gap)
            if fault.startswith("restart"):
                self._cluster.postgres.stop(fault.split()[-1])
                time.sleep(2 * luck)
                self._cluster.postgres.start()
            else:
                host = eventually(lambda: self._victim(fault, luck), 2 * PATIENCE)  # noqa: B023
                self._pause(host) if fault.startswith("pause") else self._kill(host, luck)
            self.done[fault] += 1
            self._say(f"{time.strftime('%X')} {number:>3} {fault}")
        eventually(self._heal, 2 * PATIENCE)

    def _pass(self, seconds):
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            self._heal()

    def _heal(self):
        """Whether nothing is down any more."""
        time.sleep(0.1)
        self._healing = {host: heal for host, heal in self._healing.items() if not heal()}
        for host in self._cluster.webs + self._cluster.workers:
            if host not in self._healing and host.process.poll() is not None:
                # Or else it was started during an outage, and a service manager would try again.
                if "Cannot open the database" not in host.output.read_text()[-500:]:
                    self.problems.append(f"{host.output} ended, with {host.process.returncode}.")
                host.revive()
        return not self._healing

    def _victim(self, fault, luck):
        """One that is at work, if another of its kind is too."""
        self._heal()
        cluster = self._cluster
        if "web" in fault:
            able = [web for web in cluster.webs if web not in self._healing and web.is_up()]
            chosen = able
        else:
            up = (worker for worker in cluster.workers if worker not in self._healing)
            able, leader = list(filter(cluster.has_joined, up)), cluster.leader()
            chosen = [each for each in able if (each is leader) == ("leader" in fault)]
        return len(able) > 1 and chosen and chosen[int(luck * 1000) % len(chosen)]

    def _kill(self, host, luck):
        """A worker's machine mostly starts another at once. Sometimes its lease has to run out."""
        host.kill()
        stays_away = luck < 0.15 and host in self._cluster.workers
        due = time.monotonic() + (PAST_A_LEASE_SECONDS if stays_away else luck)
        self._healing[host] = lambda: time.monotonic() > due and not host.revive()

    def _pause(self, worker):
        """Until the others have taken it for dead, which they must, whatever locks it holds."""
        worker.process.send_signal(signal.SIGSTOP)
        deadline = time.monotonic() + PATIENCE

        def resume():
            if self._cluster.has_joined(worker):
                if time.monotonic() < deadline:
                    return False
                self.problems.append(f"Nobody took over from the paused {worker.output}.")
            worker.process.send_signal(signal.SIGCONT)
            self.resumed_at.append(time.time())
            return True

        self._healing[worker] = resume
