from datetime import timedelta

import pytest
from django.utils import timezone

from runs.actions.savings import tally_savings
from runs.models import Call, Execution, Receipt, Run, Saving
from runs.reports.trends import trends_of
from tests.runs.views.pages import guide, read
from tests.support.declarations import command, review


def test_a_project_adds_up_what_reuse_saved(team, engine, provider):
    files = guide(spelling=command("true"), tone=review())
    runs = [engine.verify(team.member, team.project, files, lane="main") for _ in range(4)]
    now = timezone.now()
    Run.objects.filter(pk=runs[1].pk).update(created_at=now - timedelta(days=31))
    Run.objects.filter(pk=runs[2].pk).update(created_at=now - timedelta(days=1))
    Execution.objects.update(duration_ms=45_000)
    Call.objects.update(cost_usd=1.25)
    for _ in range(2):
        tally_savings(now)

    *_, yesterday, today = trends_of(team.project, now)["days"]
    assert (yesterday["reused"], yesterday["evals"], yesterday["saved_ms"]) == (2, 2, 90_000)
    assert (today["reused"], today["evals"], today["saved"]["usd"]) == (2, 4, 1.25)
    page = read(team.viewer, team.project)
    for figure in ("Reuse 66%", "Money saved $2.50", "Time saved 3 min", "Review wait none"):
        assert figure in page
    assert "GREEN main" in page

    Saving.objects.filter(run=runs[3]).delete()
    Call.objects.update(cost_usd=None)
    tally_savings(now)
    assert "Money saved unknown (at least $1.25)" in read(team.viewer, team.project)


def test_review_wait_is_the_median_of_sign_offs(team, engine):
    engine.verify(team.member, team.project, guide(**{n: command("echo", n) for n in "abcd"}))
    for name, hours in zip("abc", (1, 2, 30), strict=True):
        receipt = Receipt.objects.filter(eval=f"guide/{name}")
        receipt.update(kind="human")
        asked = receipt.get().created_at - timedelta(hours=hours)
        Execution.objects.filter(receipt__in=receipt).update(started_at=asked)
    total = trends_of(team.project, timezone.now())["total"]
    assert total["review_wait_seconds"] == pytest.approx(7200)
    assert "Review wait 2 h The median, of 3 sign-offs" in read(team.viewer, team.project)
