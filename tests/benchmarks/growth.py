"""Whether a cold Run's time grows in step with its size, and survives great depth."""

from statistics import median

from tests.benchmarks.timing import executions_in_last_run, generate, ours
from tests.support.checkouts import Checkout
from tests.support.declarations import artf, command

ROUNDS = 3
MOST_GROWTH = 12


def growth(server, scratch, artifacts):
    def cold(folder, project, evals):
        elapsed = ours(server, folder, project, "verify")
        assert executions_in_last_run(server, project) == evals
        return elapsed

    def layered(evals):
        tiny = "--files-per-artifact", "1", "--file-bytes", "32"
        folders = [generate(scratch / f"{evals}-{n}", "artf", evals, *tiny) for n in range(ROUNDS)]
        elapsed = median(cold(folder, folder.name, evals) for folder in folders)
        print(f"{f'{evals:,} trivial Evals':<35}{elapsed:>11.3f}", flush=True)
        return elapsed

    print("\nCold verify, seconds")
    small, large = layered(artifacts), layered(10 * artifacts)
    print(f"{'Ten times the Evals, times as long':<35}{large / small:>11.1f}")

    depth = 5 * artifacts
    chain = Checkout(server, scratch / "chain")
    for link in range(depth):
        check = command("true", needs=[f"link{link - 1}"] if link else [])
        chain.write({f"link{link}/index.artf": artf(f"link{link}", {"check": check})})
    print(f"{f'A chain {depth:,} deep':<35}{cold(chain.folder, 'chain', depth):>11.3f}")
    return large / small <= MOST_GROWTH
