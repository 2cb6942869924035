import re
from datetime import timedelta

from django.urls import reverse
from django.utils import timezone
from django.utils.html import strip_tags

from runs.models import Worker
from tests.support.declarations import artf, command


def test_the_page_shows_workers_their_load_and_what_waits(client, engine, team, holds):
    evals = {
        "a": holds.command("a", mutex=["db"]),
        "b": command("true", mutex=["db"]),
        "c": command("true", profile={"runs_on": "gpu"}),
        "d": command("false", profile={"runs_on": "gpu"}),
    }
    files = {"index.artf": artf("app", evals)}
    first, second = (engine.submit(team.member, team.project, files) for _ in range(2))
    engine.step_until(lambda: holds.started and second.requests.exclude(execution=None).exists())
    silent = {"draining": True, "heartbeat_at": timezone.now() - timedelta(hours=1)}
    Worker.objects.create(id="worker-b", host="far", pid=7, slots=4, labels=["<gpu>"], **silent)
    client.force_login(team.owner)
    url = reverse("admin:runs_worker_changelist")
    Worker.objects.filter(leads=True).renew()

    page = client.get(url).text

    text = " ".join(strip_tags(re.sub("<t[dh]", r" \g<0>", page)).split())
    assert re.search(r"worker-test here 1 - Leads 1 of 2 0 \d+ s ago", text)
    assert re.search(r"far 7 &lt;gpu&gt; Follows, draining 0 of 4 0 3,6\d\d s ago: silent", text)
    assert (
        f"Any worker 2 2 Waiting for the mutex db, which app/a holds. {first} of handbook" in text
    )
    assert f"Any worker 1 1 Waiting for Executions that they joined. {second}" in text
    assert "Label gpu 4 2 Waiting for a worker labelled gpu. None is running" in text
    assert "Notices that the scheduler has yet to read 0" in text
