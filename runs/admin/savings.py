"""What the charts of a Project are drawn from."""

from django.contrib import admin

from runs.admin.common import RecordAdmin
from runs.models import Saving


@admin.register(Saving)
class SavingAdmin(RecordAdmin[Saving]):
    list_display = ["run_id", "day", "evals", "reused", "duration_ms", "known_usd"]
