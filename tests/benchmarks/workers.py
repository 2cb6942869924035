"""Whether three workers on PostgreSQL, which share no disk, do three times the work of one."""

from contextlib import closing

from tests.benchmarks.timing import executions_in_last_run, seconds
from tests.support.checkouts import Checkout
from tests.support.cluster import Cluster
from tests.support.declarations import artf, command

EVALS = 600
SLEEP_SECONDS = 0.2
SLOTS = 2
LEAST_GAIN = 2.7


def workers(server, scratch, artifacts):
    print(f"\n{EVALS} Evals that sleep {SLEEP_SECONDS} s, on workers with {SLOTS} slots each")
    with closing(Cluster(scratch / "hosts")) as cluster:
        web = cluster.add_web()
        checkout = Checkout(web, scratch / "waits")
        for number in range(EVALS):
            evals = {"wait": command("sleep", str(SLEEP_SECONDS))}
            checkout.write({f"a{number}/index.artf": artf(f"a{number}", evals)})

        def verify(*selectors):
            words = "--project", checkout.project, "verify", "--force", *selectors
            return seconds([*web.program, *words], checkout.folder, web.env)

        def with_more(count):
            cluster.add_workers(count, "--slots", str(SLOTS))
            total = len(cluster.workers)
            # Uploads, and gives each slot its workspace. These hosts would share cores for that.
            verify(*(f"a{number}" for number in range(total * SLOTS)))
            elapsed = verify("--all")
            assert executions_in_last_run(web, checkout.project) == EVALS
            ideal = EVALS * SLEEP_SECONDS / SLOTS / total
            print(f"{total} of them: {elapsed:.1f} s, of which {ideal:.0f} s are sleep", flush=True)
            return elapsed

        gain = with_more(1) / with_more(2)
    print(f"{gain:.2f} times as fast; the goal is {LEAST_GAIN}")
    return gain >= LEAST_GAIN
