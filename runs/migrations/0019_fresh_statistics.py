"""By default PostgreSQL looks at a table again once a tenth of it has changed.

In a long history that takes weeks, and meanwhile it plans for the open work that it last saw.
"""

from typing import Any

from django.db import migrations

SETTINGS = "autovacuum_analyze_scale_factor = 0, autovacuum_analyze_threshold = 2000"


def analyze_sooner(apps: Any, editor: Any) -> None:
    if editor.connection.vendor == "postgresql":
        for table in ("runs_request", "runs_execution"):
            editor.execute(f"ALTER TABLE {table} SET ({SETTINGS})")


class Migration(migrations.Migration):
    dependencies = [("runs", "0018_newest_executions")]

    operations = [migrations.RunPython(analyze_sooner, migrations.RunPython.noop)]
