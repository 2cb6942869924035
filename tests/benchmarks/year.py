"""Every page, list of the API and page of the admin, after a year: a million Requests."""

import re
import time
from html import unescape
from statistics import median

from tests.benchmarks.pages import browser_of, fill, seconds_to_get
from tests.support.checkouts import Checkout

REQUESTS, DAYS = 1_000_000, 365
GOAL_MS, ADMIN_GOAL_MS = 200, 1000
"""For the median. The admin's filters have no indexes, which would slow down every Run."""
VIEWS, LISTED = 5, 5
LISTS = [
    *("projects", "queue", "queue/done", "P/runs", "P/runs?status=RED", "P/receipts"),
    *("P/receipts?eval=part7/check", "P/lanes", "P/signoffs", "P/trends", "P/members"),
    *("P/iterations", "P/convergences", "P/webhooks"),
]
COMMANDS = "status --all", "run list", "cache list", "request list", "request queue", "lane list"


def year(server, scratch, artifacts):
    checkout = Checkout(server, scratch)
    addresses, _, sessions = fill(checkout, artifacts, REQUESTS, DAYS)
    print(f"\nThe slowest with {REQUESTS:,} Requests, median milliseconds")
    with (
        browser_of(server, sessions[0]) as member,
        browser_of(server) as owner,
        server.api() as api,
    ):
        owner.follow_redirects = True  # A list of one setting leads to its form.
        owner.get(re.search(r"http\S+", server.run("login-link").stdout)[0])
        lists = [each.replace("P/", f"projects/{checkout.project}/") for each in LISTS]
        slowest = max(_report("Pages", member, addresses.values()), _report("API", api, lists))
        admin = _report("Admin", owner, admin_addresses(lambda address: owner.get(address).text))
    print("Commands")
    for words in COMMANDS:
        seconds = median(_seconds(checkout, words) for _ in range(VIEWS))
        print(f"  {words:<70}{seconds * 1000:>8.0f}")
    return slowest < GOAL_MS and admin < ADMIN_GOAL_MS


def _seconds(checkout, words):
    started = time.perf_counter()
    assert (done := checkout.cli(*words.split())).returncode in (0, 1), done
    return time.perf_counter() - started


def admin_addresses(read):
    """Each list, under each of its filters and a search, and its first row's page."""
    for address in sorted(set(re.findall(r'href="(/admin/\w+/\w+/)"', read("/admin/")))):
        page = read(address)
        yield address
        filters = page.partition('id="changelist-filter"')[2].partition("</nav>")[0]
        yield from (address + unescape(each) for each in re.findall(r'href="(\?[^"]+)"', filters))
        if 'id="searchbar"' in page:
            yield f"{address}?q=nothing"
        yield from re.findall(rf'href="({address}[^"]+/change/)"', page)[:1]


def _report(name, client, addresses):
    times = {each: median(seconds_to_get(client, each, VIEWS)) * 1000 for each in addresses}
    print(f"{name}, of {len(times)}")
    for address in sorted(times, key=times.get, reverse=True)[:LISTED]:
        print(f"  {address[-70:]:<70}{times[address]:>8.0f}")
    return max(times.values())
