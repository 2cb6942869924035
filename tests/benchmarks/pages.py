"""Every page of a Project with a long past and a long queue, and how soon open pages hear."""

import asyncio
import json
import random
import subprocess
import time
from pathlib import Path
from statistics import median, quantiles

import httpx

from tests.support.checkouts import Checkout
from tests.support.declarations import artf, command, signoff
from tests.support.servers import PATIENCE

RECEIPTS, SIGNOFFS, OPEN_PAGES = 100_000, 5000, 500
PAGE_GOAL_MS, NEWS_GOAL_MS = 100, 200
VIEWS, CHANGES = 40, 10
QUIET_SECONDS = 1


def pages(server, scratch, artifacts):
    checkout = Checkout(server, scratch)
    addresses, signoff_id, sessions = fill(checkout, artifacts)
    print(f"\nPages with {RECEIPTS:,} Receipts and {SIGNOFFS:,} waiting sign-offs, milliseconds")
    print(f"{'':<35}{'median':>11}{'p95':>11}")
    slowest = max(_time_page(server, sessions[0], *each) for each in addresses.items())
    delays = asyncio.run(_time_news(checkout, sessions, signoff_id))
    latest = _report(f"a claim, told to {OPEN_PAGES} open pages", delays)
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
    source = f"{Path(__file__).with_name('history.py').read_text()}\n{script}"
    shell = [*server.program, "manage", "shell", "--no-imports", "-c", source]
    server.stop()  # Its worker would lose its lease while SQLite is being filled.
    sessions = json.loads(subprocess.check_output(shell, env=server.env))
    server.start()
    for lane in range(-(-SIGNOFFS // artifacts)):
        waiting = verify(
            f"draft{lane}", lambda n, _, lane=lane: ({"review": signoff()}, f"{n}: {lane}"), 5
        )
    red = verify("trouble", troubled, 1)

    last, signoff_id = executed["requests"][-1], waiting["requests"][-1]["id"]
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


def _time_page(server, session, name, address):
    cookies, times = {"artifactize_session": session}, []
    with httpx.Client(base_url=server.url, cookies=cookies, trust_env=False) as browser:
        for _ in range(VIEWS):
            started = time.perf_counter()
            browser.get(address, timeout=PATIENCE).raise_for_status()
            times.append(time.perf_counter() - started)
    return _report(name, times)


async def _time_news(checkout, sessions, signoff_id):
    """From the start of the API call to the last socket. Each page then fetches itself."""
    server, delays = checkout.server, []
    sockets = [await _open_socket(checkout, session) for session in sessions]
    heard = {}

    async def listen(reader):
        while await reader.readuntil(b"changed"):
            heard.setdefault(reader, time.perf_counter())

    listening = [asyncio.create_task(listen(reader)) for reader, _ in sockets]
    with server.api(server.signers(1)[0]) as api:
        for step in ["claim", "unclaim"] * (CHANGES // 2):
            await asyncio.sleep(QUIET_SECONDS)
            heard.clear()
            started = time.perf_counter()
            (await asyncio.to_thread(api.post, f"requests/{signoff_id}/{step}")).raise_for_status()
            while len(heard) < len(sockets):
                assert time.perf_counter() - started < PATIENCE, "Some pages never heard."
                await asyncio.sleep(0.01)
            delays.append(max(heard.values()) - started)
    for task, (_, writer) in zip(listening, sockets, strict=True):
        task.cancel()
        writer.close()
    return delays


async def _open_socket(checkout, session):
    server = checkout.server
    reader, writer = await asyncio.open_connection("127.0.0.1", server.port)
    lines = [
        f"GET /live/projects/{checkout.project} HTTP/1.1",
        f"Host: 127.0.0.1:{server.port}",
        f"Origin: http://127.0.0.1:{server.port}",
        f"Cookie: artifactize_session={session}",
        "Connection: Upgrade",
        "Upgrade: websocket",
        "Sec-WebSocket-Version: 13",
        f"Sec-WebSocket-Key: {'A' * 22}==",
    ]
    writer.write("\r\n".join([*lines, "", ""]).encode())
    await reader.readuntil(b"changed")
    return reader, writer


def _report(name, seconds):
    p95 = quantiles(seconds, n=20, method="inclusive")[-1] * 1000
    print(f"{name:<35}{median(seconds) * 1000:>11.0f}{p95:>11.0f}")
    return p95
