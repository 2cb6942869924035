"""The upgrade promise: what any release stored opens whole, and its Receipts still count.

If a change fails here, the change is wrong, or it lacks a migration. The samples stay as they are.
"""

import json
import os
import tarfile
from contextlib import closing

import httpx
import pytest

from artifactize.backups.archive import opened
from tests.support.checkouts import Checkout, by_eval
from tests.support.servers import Server, eventually
from tests.upgrades.opening import PROJECT, SAMPLES, asked

pytestmark = pytest.mark.slow
ALL = sorted([*SAMPLES.glob("*.tar.xz"), *SAMPLES.glob("*.backup")])
ON_SQLITE = {"DATABASE_URL": ""}
NOT_KEPT = ("django_migrations", "hosts_installation")
# Claims, logins, share links and Lanes all lapse, so a sample is moved to the present.
REJUVENATE = """
import json
from datetime import datetime
from django.apps import apps
from django.db.models import DateTimeField, F
from django.utils import timezone

age, rows = timezone.now() - datetime.fromisoformat({made_at!r}), {{}}
for model in apps.get_models(include_auto_created=True):
    times = [each.name for each in model._meta.fields if isinstance(each, DateTimeField)]
    if times:
        model._base_manager.update(**{{name: F(name) + age for name in times}})
    rows[model._meta.db_table] = model._base_manager.count()
print(json.dumps(rows))
"""


@pytest.mark.parametrize("sample", ALL, ids=lambda sample: sample.name)
def test_what_a_release_stored_opens_whole_and_is_reused(sample, tmp_path):
    old = tmp_path / "old"
    with tarfile.open(str(sample).replace(".backup", ".tar.xz")) as archive:
        archive.extractall(old, filter="data")
    facts = json.loads((old / "facts.json").read_text())
    # An older backup then meets the empty tables of a newer schema.
    with closing(Server(tmp_path, migrated=sample.suffix == ".backup")) as server:
        _install(server, sample, old / "state")
        script = REJUVENATE.format(made_at=facts["made_at"])
        rows = json.loads(_run(server, "manage", "shell", "--no-imports", "-c", script))
        fewer = {table for table, count in facts["rows"].items() if rows.get(table, 0) < count}
        assert fewer <= set(NOT_KEPT)

        server.start()
        with server.api(facts["token"]) as api:
            _shows_what_it_showed(server, api, facts)
            _reuses_receipts(Checkout(server, old / "checkout", PROJECT), api, facts)
            _reuses_cells(api, facts["answers"][facts["live"]])
        if sample == ALL[0]:
            _moves_to_sqlite_while_it_runs(server, tmp_path)
    assert "Traceback" not in server.output.read_text()


def _install(server, sample, folder):
    if sample.suffix == ".backup":
        _run(server, "restore", sample)
    elif os.environ.get("DATABASE_URL"):
        file = folder.with_name("move.backup")
        _run(server, "--state-dir", folder, "backup", file, env=ON_SQLITE)
        _run(server, "restore", file)
    else:
        folder.rename(server.state)


def _shows_what_it_showed(server, api, facts):
    pages = {"/", "/queue"}
    for path, before in facts["answers"].items():
        now = json.loads(json.dumps(asked(api, "GET", path)).replace(server.url, ""))
        assert _as_much_of(now, before) == _as_much_of(before, before), path
        pages.add(before.get("url", "/"))
    cookies = {"artifactize_session": facts["session"]}
    with httpx.Client(base_url=server.url, cookies=cookies, trust_env=False) as browser:
        assert {page: browser.get(page).status_code for page in pages} == dict.fromkeys(pages, 200)
    assert httpx.get(server.url + facts["share"], trust_env=False).status_code == 200


def _as_much_of(now, before):
    """Without the members that have been added since, or the times that were moved."""
    if isinstance(now, dict) and isinstance(before, dict):
        kept = [name for name in before if not name.endswith(("_at", "_until", "revision"))]
        return {name: _as_much_of(now.get(name, "is gone"), before[name]) for name in kept}
    if isinstance(now, list) and isinstance(before, list) and len(now) == len(before):
        return list(map(_as_much_of, now, before))
    return now


def _reuses_receipts(checkout, api, facts):
    asked(api, "POST", f"{facts['waiting']}/submit", verdict="GREEN")
    before = by_eval(facts["answers"][f"runs/{facts['run']}"])
    eventually(lambda: asked(api, "GET", facts["waiting"])["status"] == "GREEN")

    # The sample's provider is long gone, so no model may be called, whatever has broken.
    options = "--wait", "--reuse-only", "agent,converge,human"
    run = checkout.json("verify", "--all", *options, token=facts["token"])
    requests = by_eval(run)
    assert {name: each["key"] for name, each in requests.items()} == {
        name: each["key"] for name, each in before.items()
    }
    revoked = [name for name, each in requests.items() if not each["reused"]]
    assert (revoked, run["executions_started"]) == (["doubted/check"], 1)

    # It passes only with the secret's value, and all of the large file.
    again = {"snapshot": run["snapshot"], "selectors": ["guide/secret"], "force": True}
    forced = asked(api, "POST", f"projects/{PROJECT}/runs", **again)
    ended = asked(api, "GET", f"runs/{forced['run']}?wait=60")
    assert (ended["status"], ended["executions_started"]) == ("GREEN", 1)


def _reuses_cells(api, live):
    iterations = f"projects/{PROJECT}/iterations"
    forecast = asked(api, "POST", f"{iterations}/forecast", snapshot=live["snapshot"])
    assert (forecast["reused_cells"], forecast["new_samples"]) == (live["total"], 0)
    started = asked(api, "POST", iterations, snapshot=live["snapshot"])
    assert asked(api, "GET", f"iterations/{started['iteration']}?wait=60")["status"] == "PASSED"


def _moves_to_sqlite_while_it_runs(server, folder):
    first, second, moved = folder / "first", folder / "second", ("--state-dir", folder / "moved")
    _run(server, "backup", first)
    refused = server.run("restore", first)
    assert (refused.returncode, "running server" in refused.stderr) == (2, True)
    _run(server, *moved, "restore", first, env=ON_SQLITE)
    _run(server, *moved, "backup", second, env=ON_SQLITE)
    original, copy = _contents(first), _contents(second)
    assert set(original.pop("auditlog_entry")) < set(copy.pop("auditlog_entry"))
    assert original == copy


def _contents(file):
    with opened(file) as backup:
        tables = {
            name: sorted(repr(row) for batch in backup.batches(name) for row in batch)
            for name in backup.manifest.tables
        }
        files = {name: backup.file(name) for name in backup.manifest.files}
        return tables | files | {"key": backup.secret_key()}


def _run(server, *arguments, **options):
    done = server.run(*arguments, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout
