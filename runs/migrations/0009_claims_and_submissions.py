from datetime import timedelta
from itertools import islice
from typing import Any

from django.db import migrations


def move_claims(apps: Any, schema_editor: Any) -> None:
    executions, claims = (apps.get_model("runs", name).objects for name in ("Execution", "Claim"))
    claimed = executions.filter(state="WAITING_HUMAN", claimant__isnull=False)
    for execution in claimed.select_related("project"):
        # When it was last renewed is all that is known of when it began.
        lapse = timedelta(seconds=execution.project.claim_lapse_seconds)
        claims.get_or_create(
            execution=execution,
            user_id=execution.claimant_id,
            defaults={
                "since": execution.claim_lapses_at - lapse,
                "lapses_at": execution.claim_lapses_at,
            },
        )


def record_submissions(apps: Any, schema_editor: Any) -> None:
    """A person's Receipt had one signer, its author."""
    receipts, submission = apps.get_model("runs", "Receipt"), apps.get_model("runs", "Submission")
    signed = receipts.objects.filter(kind="human", waiver=False, submissions=None).order_by("pk")
    copied = "project_id", "request_id", "author_id", "verdict", "fields", "comment", "created_at"
    ids = iter(list(signed.values_list("pk", flat=True)))
    while batch := list(islice(ids, 1000)):
        submission.objects.bulk_create(
            submission(receipt_id=row.pop("pk"), work=row.pop("request__work"), **row)
            for row in signed.filter(pk__in=batch).values("pk", "request__work", *copied)
        )


class Migration(migrations.Migration):
    dependencies = [("runs", "0008_signoffs_by_work")]

    operations = [
        migrations.RunPython(move_claims, migrations.RunPython.noop),
        migrations.RunPython(record_submissions, migrations.RunPython.noop),
    ]
