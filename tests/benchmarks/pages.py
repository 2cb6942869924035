"""Every page of a Project with a long past and a long queue, and how soon open pages change."""

import asyncio
import json
import random
import time
from statistics import median, quantiles

import httpx

from tests.benchmarks.pasts import rewrite_history
from tests.support.checkouts import Checkout
from tests.support.declarations import artf, command, signoff
from tests.support.patches import Held
from tests.support.servers import PATIENCE

RECEIPTS, SIGNOFFS, OPEN_PAGES = 100_000, 5000, 500
PAGE_GOAL_MS, NEWS_GOAL_MS = 100, 200
VIEWS, CHANGES = 40, 10
QUIET_SECONDS = 0.7
PING, PONG, MASKED = 0x89, 0x8A, 0x80


def pages(server, scratch, artifacts):
    checkout = Checkout(server, scratch)
    addresses, signoff_id, sessions = fill(checkout, artifacts)
    print(f"\nPages with {RECEIPTS:,} Receipts and {SIGNOFFS:,} waiting sign-offs, milliseconds")
    print(f"{'':<35}{'median':>11}{'p95':>11}")
    slowest = max(_time_page(server, sessions[0], *each) for each in addresses.items())
    run = signoff_id.rpartition("-")[0]
    queues, runs = ("/live", addresses["Queue"]), (f"/live/runs/{run}", f"/runs/{run}")

    overviews = f"/live/projects/{checkout.project}", addresses["Project"]
    homes = "/live", addresses["Projects"]

    def claim(api, number):
        api.post(f"requests/{signoff_id}/{'un' * (number % 2)}claim").raise_for_status()
        return "reviewer0", number % 2 == 0

    with server.api() as api:
        reused = api.get(f"runs/{addresses['Run, all reused'].rpartition('/')[2]}").json()

    def start_run(api, _):
        body = {"snapshot": reused["snapshot"]}
        return api.post(f"projects/{checkout.project}/runs", json=body).json()["run"], True

    news = {
        f"a claim, on {OPEN_PAGES} Queue pages": (claim, [queues]),
        f"a claim, on {OPEN_PAGES} Run pages": (claim, [runs]),
        f"a claim, on {OPEN_PAGES} pages of both": (claim, [queues, runs]),
        f"a Run, on {OPEN_PAGES} Project pages": (start_run, [overviews]),
        f"a Run, on {OPEN_PAGES} lists of Projects": (start_run, [homes]),
    }
    latest = max(
        _report(name, asyncio.run(_time_news(server, sessions, *each)))
        for name, each in news.items()
    )
    return slowest < PAGE_GOAL_MS and latest < NEWS_GOAL_MS


def fill(checkout, artifacts, receipts=RECEIPTS, days=28):
    """The Runs that are looked at are real ones. Only those before them are copies."""
    server, project = checkout.server, checkout.project
    with server.api() as api:
        api.post("projects", json={"name": project}).raise_for_status()
        limits = {"signoff_idle_grace_seconds": 0}
        api.patch(f"projects/{project}/limits", json=limits).raise_for_status()

    def verify(lane, each, exits):
        chance = random.Random(0)
        for number in range(artifacts):
            needs = [f"part{other}" for other in chance.sample(range(number), min(number, 2))]
            evals, text = each(number, needs)
            declaration = artf(f"part{number}", evals)
            checkout.write({f"{number}/index.artf": declaration, f"{number}/page.md": text})
        return checkout.json("verify", "--all", "--wait", "--lane", lane, exits=exits)

    def passing(number, needs):
        return {"check": command("true", needs=needs)}, f"Page {number}."

    def troubled(number, needs):
        if number == artifacts // 5:
            return {"check": command("false")}, ""
        evals, text = passing(number, needs)
        return evals | ({"review": signoff()} if number % 100 == 99 else {}), text

    executed, reused = verify("main", passing, 0), verify("main", passing, 0)
    script = f"lengthen({executed['run']!r}, {receipts}, {OPEN_PAGES}, {days})"
    sessions = json.loads(rewrite_history(server, script))
    server.start()
    for lane in range(-(-SIGNOFFS // artifacts)):
        waiting = verify(
            f"draft{lane}", lambda n, _, lane=lane: ({"review": signoff()}, f"{n}: {lane}"), 5
        )
    red = verify("trouble", troubled, 1)

    last, signoff_id = executed["requests"][-1], waiting["requests"][0]["id"]
    addresses = {
        "Projects": "/",
        "Project": f"/projects/{project}",
        "Runs": f"/projects/{project}/runs",
        "Lanes": f"/projects/{project}/lanes",
        "Receipts": f"/projects/{project}/receipts",
        "Receipts, last page": f"/projects/{project}/receipts?page={receipts}",
        "Run, all executed": executed["url"],
        "Run, all reused": reused["url"],
        "Run, RED": red["url"],
        "Run, all sign-offs": waiting["url"],
        "Artifact": f"{red['url']}/artifacts/part{artifacts // 5}",
        "Request": last["url"],
        "Receipt": f"/receipts/{last['receipt']['id']}",
        "Snapshot": f"{red['url']}/files",
        "Queue": "/queue",
        "Queue, searched": "/queue?q=part99",
        "Review": f"/requests/{signoff_id}",
    }
    return addresses, signoff_id, sessions


def browser_of(server, session=None):
    cookies = {"artifactize_session": session} if session else {}
    return httpx.Client(base_url=server.url, cookies=cookies, trust_env=False)


def seconds_to_get(client, address, views):
    for _ in range(views):
        started = time.perf_counter()
        client.get(address, timeout=PATIENCE).raise_for_status()
        yield time.perf_counter() - started


def _time_page(server, session, name, address):
    with browser_of(server, session) as browser:
        return _report(name, list(seconds_to_get(browser, address, VIEWS)))


async def _time_news(server, sessions, change, kinds):
    """From the start of the API call until the last page holds the text that shows it.

    Each page is another member's. `change` returns some words, and whether they come or go.
    """
    delays, pages = [], [OpenPage() for _ in sessions]
    for number, (page, session) in enumerate(zip(pages, sessions, strict=True)):
        await page.open(server, session, *kinds[number % len(kinds)])
    with server.api(server.signers(1)[0]) as api:
        for number in range(CHANGES):
            await asyncio.sleep(QUIET_SECONDS)
            for page in pages:
                page.catch_up()
            started = time.perf_counter()
            words, are_there = await asyncio.to_thread(change, api, number)
            await asyncio.sleep(QUIET_SECONDS)  # Reading sooner would take the server's CPU.
            arrivals = [await page.arrival(words, are_there) for page in pages]
            delays.append(max(arrivals) - started)
    for page in pages:
        page.transport.close()
    return delays


class OpenPage(asyncio.Protocol):
    """As much of a browser as it takes to hold a page's text. It notes when each patch came."""

    def __init__(self):
        self.held, self.patches, self.unread = Held(), asyncio.Queue(), b""
        self.accepted = asyncio.Event()

    async def open(self, server, session, path, address):
        loop = asyncio.get_running_loop()
        self.transport, _ = await loop.create_connection(lambda: self, "127.0.0.1", server.port)
        lines = [
            f"GET {path}?page={address} HTTP/1.1",
            f"Host: 127.0.0.1:{server.port}",
            f"Origin: http://127.0.0.1:{server.port}",
            f"Cookie: artifactize_session={session}",
            "Connection: Upgrade",
            "Upgrade: websocket",
            "Sec-WebSocket-Version: 13",
            f"Sec-WebSocket-Key: {'A' * 22}==",
        ]
        self.transport.write("\r\n".join([*lines, "", ""]).encode())
        await asyncio.wait_for(self.accepted.wait(), PATIENCE)

    def data_received(self, data):
        self.unread += data
        if not self.accepted.is_set():
            head, _, self.unread = self.unread.partition(b"\r\n\r\n")
            assert head.startswith(b"HTTP/1.1 101"), head
            self.accepted.set()
        while len(self.unread) >= 2:
            kind, size = self.unread[:2]
            start = 2 + {126: 2, 127: 8}.get(size, 0)
            end = start + (int.from_bytes(self.unread[2:start]) or size)
            if len(self.unread) < end:
                return
            body, self.unread = self.unread[start:end], self.unread[end:]
            if kind == PING:
                self.transport.write(bytes([PONG, MASKED | size, 0, 0, 0, 0]) + body)
            else:
                self.patches.put_nowait((time.perf_counter(), body))

    def catch_up(self):
        while not self.patches.empty():
            self.held.apply(self.patches.get_nowait()[1])

    async def arrival(self, words, are_there):
        """When the patch came after which its text had the words, or had them no more."""
        while True:
            moment, patch = await asyncio.wait_for(self.patches.get(), PATIENCE)
            self.held.apply(patch)
            if (words in self.held.text) == are_there:
                return moment


def _report(name, seconds):
    p95 = quantiles(seconds, n=20, method="inclusive")[-1] * 1000
    print(f"{name:<35}{median(seconds) * 1000:>11.0f}{p95:>11.0f}")
    return p95
