from datetime import timedelta

from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

from runs.models import Submission
from tests.support.api import answered, refused
from tests.support.signers import Signer, guide

ONE_CLAIM_EACH = ("runs", "0008_signoffs_by_work")


def test_stored_claims_and_signed_receipts_survive(team, engine):
    first, second = (Signer(team.project, name) for name in ("first", "second"))
    claimed, signed = first.ask(engine, guide(name="a") | guide(name="b")).values()
    before = second.answer(signed, "RED", comment="Too curt.")["result"]["signers"]
    Submission.objects.all().delete()

    executor = MigrationExecutor(connection)
    try:
        old = executor.migrate([ONE_CLAIM_EACH]).apps
        waiting = old.get_model("runs", "Execution").objects.filter(state="WAITING_HUMAN")
        waiting.update(claimant=first.user.pk, claim_lapses_at=timezone.now() + timedelta(hours=1))
    finally:
        executor.loader.build_graph()
        executor.migrate(executor.loader.graph.leaf_nodes())

    [after] = answered(first.get(f"requests/{signed}"))["result"]["signers"]
    assert [after | {"created_at": before[0]["created_at"]}] == before
    refused(second.do("claim", claimed), 409, "claimed")
    assert answered(first.do("submit", claimed, verdict="GREEN"))["status"] == "GREEN"
