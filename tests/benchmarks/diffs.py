"""How long the server takes to send a large diff."""

import re
import time

import httpx

from tests.support.checkouts import Checkout
from tests.support.declarations import artf, command

GOAL_SECONDS = 1


def source(name, lines, every, factor):
    return "".join(
        f"{name}_{at} = scale(grams, {factor if at % every == 0 else 1}, 'step {at}')  # Pour.\n"
        for at in range(lines)
    )


def diffs(server, scratch, artifacts):
    checkout = Checkout(server, scratch)
    runs = []
    for factor in (2, 3):
        checkout.write(
            {
                "index.artf": artf("all", {"check": command("true")}),
                **{f"many/{at}.py": source(f"f{at}", 200, 70, factor) for at in range(500)},
                "some.py": source("some", 20_000, 50, factor),
                "every.py": source("every", 20_000, 1, factor),
            }
        )
        runs.append(checkout.json("verify", "--all", "--wait"))
    old, new = runs
    pages = {
        "500 files, 3 changes in each": f"many?since={old['run']}",
        "20,000 lines, 400 changed": f"some.py?since={old['run']}",
        "20,000 lines, all changed": f"every.py?since={old['run']}",
        "20,000 lines, shown whole": "some.py",
    }
    print("\nDiffs, seconds, the slowest of 3")
    slowest = []
    with httpx.Client(follow_redirects=True, timeout=60, trust_env=False) as browser:
        browser.get(re.search(r"http\S+", server.run("login-link").stdout)[0])
        for name, address in pages.items():
            times = []
            for _ in range(3):
                started = time.perf_counter()
                page = browser.get(f"{new['url']}/files/{address}").raise_for_status()
                times.append(time.perf_counter() - started)
                assert "not all shown" not in page.text
            slowest.append(max(times))
            print(f"{name:<35}{max(times):>11.3f}")
    return max(slowest) < GOAL_SECONDS
