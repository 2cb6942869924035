"""The pages of a live Iteration of 10,000 cells."""

import time

import httpx

from tests.support.checkouts import Checkout
from tests.support.models import FakeProvider, says

CELLS, GOAL = 10_000, 0.3
ANSWER = "You can return it within 30 days, and we pay the postage. " * 5
PAGES = {
    "report": "",
    "its last page of failures": "?show=failures&page=999",
    "a search of its answers": "?q=postage",
    "a cell": "/cells/5000",
}


def live_pages(server, scratch, artifacts):
    print(f"\n{'Live reports, seconds':<45}{'took':>8}{'goal':>8}")
    times = []
    with FakeProvider([says(ANSWER)], key=None) as provider:
        where = "--base-url", provider.base_url(), "--protocol", "openai-responses"
        server.run("provider", "add", "pages", *where)
        for variants in (1, 10):
            address = _played(Checkout(server, scratch / f"pages{variants}"), variants)
            with httpx.Client(trust_env=False) as browser:
                browser.get(server.run("login-link").stdout.strip(), follow_redirects=True)
                for name, below in PAGES.items():
                    started = time.perf_counter()
                    browser.get(address + below).raise_for_status()
                    times.append(time.perf_counter() - started)
                    label = f"{CELLS // variants:,} by {variants}: {name}"
                    print(f"{label:<45}{times[-1]:>8.3f}{GOAL:>8}")
    return max(times) <= GOAL


def _played(checkout, variants):
    rows = (
        f"May I return order {n}?,{'30' if n % 4 else '60'} days\n"
        for n in range(CELLS // variants)
    )
    tables = (
        f'[[variants]]\nmodel_route = "pages/m{n % 2}"\nprompt = "Style {n // 2}: {{input}}"\n'
        for n in range(variants)
    )
    manifest = 'min_pass_rate = 0.5\n[[datasets]]\npath = "cases.csv"\n' + "".join(tables)
    checkout.write({"cases.csv": "input,contains\n" + "".join(rows), "iteration.toml": manifest})
    done = checkout.cli("iterate", checkout.folder / "iteration.toml")
    assert done.returncode == 0, done.stdout[-1000:] + done.stderr
    with checkout.server.api() as api:
        [iteration] = api.get(f"projects/{checkout.project}/iterations").json()["items"]
    assert iteration["done"] == CELLS
    return iteration["url"]
