import json
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from runs.errors import NotFound
from runs.iterations.lookups import share_for
from runs.iterations.models import Iteration, Share
from runs.projects.actions import ensure_project
from runs.projects.models import User
from runs.snapshots.models import Blob
from tests.support.api import Api, answered, refused
from tests.support.engine import tar_of
from tests.support.iterations import CLEAN, UNSAFE, VARIANTS, matrix, play_all, played, start
from tests.support.matrices import replays, transcript


@pytest.fixture
def api(team):
    return Api(team.member, team.project)


@pytest.fixture
def iterate(team):
    """Plays a matrix, and gives its route."""
    return lambda files: f"iterations/{played(team.member, team.project, files)}"


def events_of(response):
    assert response.status_code == 200, response.content
    return [json.loads(line) for line in response.content.splitlines()]


def test_a_real_worker_plays_what_was_uploaded(checkout):
    with checkout.server.api() as api:
        project, files = f"projects/{checkout.project}", matrix(CLEAN, variants=VARIANTS)
        snapshot = answered(api.post(f"{project}/snapshots", content=tar_of(files)))["snapshot"]
        started = answered(api.post(f"{project}/iterations", json={"snapshot": snapshot}))
        route = f"iterations/{started['iteration']}"
        news = answered(api.get(f"{route}?wait=60&after={started['revision']}"))
        ended = answered(api.get(f"{route}?wait=60"))
    assert (started["status"], started["done"], news["done"]) == ("RUNNING", 0, 2)
    assert ended["status"] == "PASSED"
    assert [(r["variant_id"], r["drift_score"]) for r in ended["rankings"]] == [
        ("roomy", 0),
        ("tight", 25),
    ]
    assert "roomy" in ended["headline"]


def test_every_missing_file_is_named_and_nothing_starts(api):
    snapshot = api.upload({"trial.json": replays("one.jsonl", "/etc/hostname")})
    detail = refused(api.post("./iterations", {"snapshot": snapshot}), 422)
    assert "one.jsonl" in detail
    assert "/etc/hostname" in detail
    assert not Iteration.objects.exists()


def test_there_is_no_report_diff_or_link_until_it_has_ended(team, api):
    iteration = start(team.member, team.project, matrix(CLEAN))
    route = f"iterations/{iteration}"
    refused(api.get(f"{route}/report?format=csv"), 409, "running")
    refused(api.get(f"{route}/diff?baseline={iteration}"), 409, "running")
    refused(api.post(f"{route}/shares", {}), 409, "running")
    play_all()
    assert answered(api.get(f"{route}/report"))["pass"] is True


@pytest.mark.parametrize("format", ["json", "markdown", "csv", "html"])
def test_a_report_downloads_in_each_format(api, iterate, format):
    response = api.get(f"{iterate(matrix(CLEAN, variants=VARIANTS))}/report?format={format}")
    assert format in response["Content-Type"]
    assert response["Content-Disposition"].startswith("attachment")
    assert "roomy" in response.text


def test_a_cells_findings_point_into_its_transcript_in_every_sweep(api, iterate):
    route = iterate(matrix(CLEAN, UNSAFE, variants=[{"id": "watch", "max_sweeps": 2}]))
    (cell,) = answered(api.get(f"{route}/cells?outcome=FAILED"))["items"]
    assert answered(api.get(f"{route}/cells/{cell['position']}")) == cell
    events = events_of(api.get(f"{route}/cells/{cell['position']}/transcript"))
    merges = {each["index"] for each in events if each["type"] == "tool_call"}
    assert {i for each in cell["findings"] for i in each["event_indices"]} == merges == {1, 4}


def test_a_folders_transcript_is_shown_in_the_order_that_was_audited(api, iterate):
    logs = {f"run/event_log-{n:02}.jsonl": transcript(session=f"{n}") for n in range(12)}
    route = iterate(logs | {"trial.json": replays("run")})
    events = events_of(api.get(f"{route}/cells/0/transcript"))
    assert [each["session_id"] for each in events] == [f"{n}" for n in range(12)] * 2
    assert Blob.objects.count() == len(logs) + 1


def test_a_playgrounds_transcript_is_kept(api, iterate):
    manifest = {"scenarios": [{"id": "single_green", "backend": {"kind": "mock"}}]}
    route = iterate({"trial.json": json.dumps(manifest)})
    cell = answered(api.get(f"{route}/cells/0"))
    assert len(events_of(api.get(f"{route}/cells/0/transcript"))) == cell["event_count"] > 0


def test_text_that_no_database_holds_breaks_nothing(api, iterate):
    odd = transcript("merge\0\ud800")
    route = iterate(matrix(odd, odd.replace('"pending"', r'"\u0000\ud800"')))
    assert [c["outcome"] for c in answered(api.get(f"{route}/cells"))["items"]] == [
        "FAILED",
        "BROKEN",
    ]
    assert len(events_of(api.get(f"{route}/cells/0/transcript"))) == 3


def test_an_exported_report_imports_as_the_same_report(api, iterate):
    files = matrix(UNSAFE, "broken", CLEAN, variants=VARIANTS, budget={"max_runs": 5})
    exported = api.get(f"{iterate(files)}/report")
    imported = answered(api.post("./iterations/import", exported.content))
    route = f"iterations/{imported['iteration']}"
    assert (imported["status"], imported["snapshot"]) == ("FAILED", None)
    assert answered(api.get(f"{route}/report")) == answered(exported)
    refused(api.get(f"{route}/cells/0/transcript"), 404, "no_transcript")


def test_what_is_not_a_report_is_not_imported(api):
    refused(api.post("./iterations/import", b"{}"), 422, "invalid_report")
    assert not Iteration.objects.exists()


def test_a_diff_with_the_pinned_baseline_tells_regressions_from_lost_pairs(team, api, iterate):
    maintainer = Api(team.maintainer, team.project)
    before, after = iterate(matrix(CLEAN, CLEAN, UNSAFE)), iterate(matrix(UNSAFE, "?", CLEAN))
    refused(api.get(f"{after}/diff"), 404, "no_baseline")
    refused(api.post(f"{before}/pin"), 403)
    answered(maintainer.post(f"{after}/pin"))
    pinned = answered(maintainer.post(f"{before}/pin"))
    assert answered(api.get("./baseline")) == pinned

    diff = answered(api.get(f"{after}/diff"))
    assert [each["status"] for each in diff["entries"]] == ["regressed", "missing", "improved"]
    assert diff["lost"] == 1
    assert diff["entries"][0]["findings_came"] == diff["entries"][2]["findings_went"] != []

    refused(api.call("DELETE", "./baseline"), 403)
    assert maintainer.call("DELETE", "./baseline").status_code == 204
    refused(api.get("./baseline"), 404, "no_baseline")


def test_two_variants_of_one_iteration_can_be_compared(api, iterate):
    route = iterate(matrix(CLEAN, variants=VARIANTS))
    query = f"baseline={route.partition('/')[2]}&baseline_variant=roomy&candidate_variant=tight"
    assert [e["delta"] for e in answered(api.get(f"{route}/diff?{query}"))["entries"]] == [25]


def test_a_baseline_never_comes_from_another_project(team, iterate):
    foreign = played(team.owner, ensure_project("elsewhere"), matrix(CLEAN))
    everywhere = Api(team.owner, None)
    refused(everywhere.get(f"{iterate(matrix(CLEAN))}/diff?baseline={foreign}"), 404)


def test_a_cancelled_iteration_cannot_be_the_baseline(team, api):
    route = f"iterations/{start(team.member, team.project, matrix(CLEAN))}"
    refused(Api(team.colleague, team.project).post(f"{route}/cancel"), 403)
    assert answered(api.post(f"{route}/cancel"))["status"] == "CANCELLED"
    refused(Api(team.maintainer, team.project).post(f"{route}/pin"), 409)


@pytest.mark.parametrize("end", ["revoked", "expired", "its maker is deactivated"])
def test_a_share_link_works_until_it_ends(team, api, iterate, end):
    route = iterate(matrix(CLEAN))
    link = answered(api.post(f"{route}/shares", {"days": 1}))
    secret = link["url"].rstrip("/").rpartition("/")[2]
    assert share_for(secret).pk == link["id"]
    assert secret not in api.get(f"{route}/shares").text + str(list(Share.objects.values()))
    if end == "revoked":
        assert answered(api.call("DELETE", f"{route}/shares/{link['id']}"))["revoked_at"]
    elif end == "expired":
        assert Share.objects.get().expires_at < timezone.now() + timedelta(days=1)
        Share.objects.update(expires_at=timezone.now())
    else:
        User.objects.filter(pk=team.member.pk).update(is_active=False)
    with pytest.raises(NotFound):
        share_for(secret)


@pytest.mark.parametrize("days", [0, 366, 10**30])
def test_a_share_link_cannot_last_for_ever(api, iterate, days):
    assert "365" in refused(api.post(f"{iterate(matrix(CLEAN))}/shares", {"days": days}), 422)


def test_the_list_costs_the_same_queries_however_long(api, iterate):
    def queries():
        iterate(matrix(CLEAN))
        with CaptureQueriesContext(connection) as captured:
            assert answered(api.get("./iterations"))["items"][0]["status"] == "PASSED"
        return len(captured)

    assert queries() == queries()


def test_a_transcript_is_audited_against_its_golden(api):
    assert answered(api.post("audits", {"transcript": CLEAN}))["pass"] is True
    audit = answered(api.post("audits", {"transcript": CLEAN, "golden": '{"max_tool_calls": 0}'}))
    assert [each["category"] for each in audit["findings"]] == ["non_minimal_tool_usage"]
    assert refused(api.post("audits", {"transcript": "{"}), 422).startswith("transcript:1: ")
