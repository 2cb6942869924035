"""Makes the samples of one release, which test_upgrades.py then opens with every later one.

    python -m tests.upgrades.make NAME [--code DIR]

Never make a committed sample anew: it stands for the state that people already have.
"""

import argparse
import json
import os
import re
import socket
import sqlite3
import tarfile
import tempfile
from contextlib import closing
from datetime import UTC, datetime
from io import BytesIO
from pathlib import Path
from urllib.parse import urlsplit
from zipfile import ZipFile

import django
import httpx

from tests.support.checkouts import Checkout, by_eval
from tests.support.declarations import artf, command, review, signoff
from tests.support.matrices import replays, transcript
from tests.support.models import FakeProvider, says, verdict
from tests.support.servers import Server, eventually
from tests.upgrades.opening import PROJECT, SAMPLES, asked

KEPT = ("artifactize.sqlite3", "content", "secret_key")
FILES = {
    "artifactize.toml": '[setup.tools]\ncommands = ["true"]\ntoolchain = ["echo 1"]\n',
    "words.txt": "Outside every Artifact, so reading it is traced.",
    "guide/page.md": "Wélcome.",
    "guide/faq.md": "Why?",
    "guide/large.txt": "A line of a large file.\n" * 50_000,
    "guide/index.artf": artf(
        "guide",
        {
            "build": command("sh", "-c", 'cp ../words.txt "$ARTIFACTIZE_OUTPUT_DIR"'),
            "pages": command("test", "-s", "{file}", each="*.md"),
            "tooled": command("true", profile={"setup": ["tools"]}),
            "secret": command(
                "sh",
                "-c",
                'test "$DEPLOY_KEY" = sample-secret && test "$(wc -l < large.txt)" = 50000',
                profile={"secrets": ["DEPLOY_KEY"]},
            ),
            "clarity": review(),
            "facts": signoff(),
        },
    ),
    "flaky/index.artf": artf("flaky", {"check": command("false")}),
    "doubted/index.artf": artf("doubted", {"check": command("true")}),
    "notes/index.artf": artf("notes", {"tone": signoff()}),
    "notes/a.md": "Waiting.",
}
REPLAYED = {"a.jsonl": transcript("read_checks"), "trial.json": replays("a.jsonl", id="replayed")}
LIVE = {
    "id": "live",
    "scenarios": [{"id": "ping", "input": "ping", "expect": [{"contains": "pong"}]}],
    "variants": [{"id": name, "model_route": f"fake/{name}"} for name in ("small", "large")],
    "repeats": 2,
}


def make(name, scratch, out):
    server = Server(scratch, migrated=False)
    server.env["PYTHONPATH"] = os.getcwd()
    with FakeProvider(_respond, key=None) as provider, closing(server):
        protocol = "--protocol", "openai-responses"
        _run(server, "provider", "add", "fake", *protocol, "--base-url", provider.base_url())
        server.start()
        facts = _fill(server, Checkout(server, scratch / "checkout", PROJECT))
        server.stop()
    with closing(sqlite3.connect(server.state / KEPT[0])) as database:
        database.execute("VACUUM")  # Or deleted rows, with their host's name, would be kept.
        listed = database.execute(
            "SELECT name FROM sqlite_master WHERE name NOT LIKE 'sqlite%' AND type = 'table'"
        ).fetchall()
        facts["rows"] = {
            table: database.execute(f"SELECT count(*) FROM {table}").fetchone()[0]
            for (table,) in listed
        }
    (scratch / "facts.json").write_text(json.dumps(facts))
    members = ["facts.json", "checkout", *(f"state/{each}" for each in KEPT)]
    stored = (scratch / "facts.json").read_text() + (server.state / KEPT[0]).read_text("latin-1")
    for private in (scratch, Path.cwd(), socket.gethostname()):
        found = re.findall(rf".{{0,60}}\b{re.escape(str(private))}\b.{{0,60}}", stored)
        assert not found, f"The sample tells of this machine: {found}"
    with tarfile.open(out / f"{name}.tar.xz", "x:xz") as archive:
        for member in members:
            archive.add(scratch / member, member, filter=_anonymous)
    if Path("artifactize/backups").is_dir():
        _run(server, "backup", out / f"{name}.backup")


def _respond(request):
    from tests.support import panel_models

    if "submit_verdict" in request.tool_names:
        return verdict("GREEN")
    return panel_models.attentive(request) if request.tool_names else says("pong")


def _fill(server, checkout):
    from tests.support import panel_models

    checkout.write(FILES | panel_models.app({"a.py": "NOISE"}))
    options = "--user", "reviewer", "--project", PROJECT, "--role", "maintainer", "--sign"
    token = _run(server, "token", "create", *options)
    here = f"projects/{PROJECT}"
    with server.api(token) as api, httpx.Client(trust_env=False) as browser:
        asked(api, "PATCH", f"{here}/limits", signoff_idle_grace_seconds=0)
        asked(api, "PUT", f"{here}/secrets/DEPLOY_KEY", value="sample-secret")
        run = checkout.json("verify", "--all", "--lane", "main")["run"]

        def settled():
            requests = by_eval(asked(api, "GET", f"runs/{run}"))
            done = {each["status"] for each in requests.values()} <= {"GREEN", "RED", "DEFERRED"}
            return done and requests

        requests = {name: f"requests/{each['id']}" for name, each in eventually(settled).items()}
        asked(api, "POST", f"{requests['flaky/check']}/waive", reason="It is known.")
        asked(api, "POST", f"{requests['guide/facts']}/claim")
        asked(api, "POST", f"{requests['guide/facts']}/submit", verdict="GREEN", comment="True.")
        receipts = asked(api, "GET", f"{here}/receipts")["items"]
        [doubted] = [each["id"] for each in receipts if each["eval"] == "doubted/check"]
        asked(api, "POST", f"receipts/{doubted}/revoke", reason="It checks nothing.")
        waiting = requests["notes/tone"]
        asked(api, "POST", f"{waiting}/claim")
        asked(api, "PATCH", f"{waiting}/draft", values={"comment": "Half wrítten."})
        earlier = checkout.json("verify", "app", "--wait", "--lane", "other")["run"]

        items = [{"path": "b.py", "content": "BUG\nNOISE"}]
        started = asked(api, "POST", f"{here}/convergences", items=items, model="fake/fake-1")
        convergence = f"convergences/{started['convergence']}"
        eventually(lambda: asked(api, "GET", convergence)["ended_at"])
        replayed = _iterate(api, REPLAYED)
        live = _iterate(api, {"trial.json": json.dumps(LIVE)})
        asked(api, "POST", f"{replayed}/pin")
        share = asked(api, "POST", f"{live}/shares")["url"]

        link = _run(server, "login-link", "reviewer")
        browser.get(link)
        if "artifactize_session" not in browser.cookies:
            browser.post(link, data={"csrfmiddlewaretoken": browser.cookies["artifactize_csrf"]})
        paths = [f"runs/{run}", f"runs/{earlier}", f"runs/{run}/gate", convergence, replayed, live]
        paths += [f"{each}/report" for each in (replayed, live)]
        paths += [f"{here}/{each}" for each in ("receipts", "secrets", "members", "baseline")]
        paths += [*requests.values(), f"{waiting}/draft", f"{requests['guide/build']}/evidence"]
        answers = {path: asked(api, "GET", path) for path in paths}
        return {
            "made_at": datetime.now(UTC).isoformat(),
            "token": token,
            "session": browser.cookies["artifactize_session"],
            "run": run,
            "waiting": waiting,
            "live": live,
            "share": urlsplit(share).path,
            "answers": json.loads(json.dumps(answers).replace(server.url, "")),
        }


def _iterate(api, files):
    snapshot = api.post(f"projects/{PROJECT}/snapshots", content=_zipped(files)).json()["snapshot"]
    started = asked(api, "POST", f"projects/{PROJECT}/iterations", snapshot=snapshot)
    path = f"iterations/{started['iteration']}"
    assert asked(api, "GET", f"{path}?wait=60")["status"] == "PASSED"
    return path


def _zipped(files):
    with ZipFile(body := BytesIO(), "w") as archive:
        for path, text in files.items():
            archive.writestr(path, text)
    return body.getvalue()


def _run(server, *arguments):
    done = server.run(*arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def _anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", help="the release's")
    parser.add_argument("--code", default=".", help="a checkout of the release, if not this one")
    parser.add_argument("--out", type=Path, default=SAMPLES)
    arguments = parser.parse_args()
    folder = arguments.out.resolve()
    os.environ.pop("DATABASE_URL", None)
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()  # For the scripted panel's imports alone.
    os.chdir(arguments.code)
    with tempfile.TemporaryDirectory() as temporary:
        make(arguments.name, Path(temporary), folder)
