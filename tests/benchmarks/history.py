"""Gives a Project a long past, by copying one real Run. Run `lengthen` in `manage shell`."""

import json
from datetime import timedelta

from django.db import connection, transaction
from django.db.models import BooleanField, Case, ExpressionWrapper, F, Q, Value, When
from django.db.models.functions import Concat, Substr
from django.test import Client
from django.utils import timezone

from runs.actions.savings import tally_savings
from runs.database import insert_many
from runs.models import Execution, Receipt, Run
from runs.projects.actions import ensure_member, ensure_user
from runs.projects.models import Role

REUSING_RUNS = 10
"""After each Run that executed everything."""


def lengthen(run_id, receipts, logins, days=28):
    """Until it has `receipts` Receipts, Requests and Executions each, spread over `days`.

    Prints the keys of `logins` sessions, each of another member of the Project.
    """
    run = Run.objects.get(pk=run_id)
    copies = -(-receipts // run.receipts.count()) - 1
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("PRAGMA cache_size = -1000000")
        else:
            cursor.execute("SET session_replication_role = replica")  # No foreign keys are checked.
        # Requests and Executions name each other, which SQLite checks in quadratic time.
        with connection.constraint_checks_disabled(), transaction.atomic():
            for copy in range(copies):
                _copy(run, copy, run.created_at - timedelta(days=days) * (1 - copy / copies))
                if connection.vendor == "postgresql" and copy.bit_count() == 1:
                    cursor.execute("ANALYZE")  # Else it plans for the small tables that they were.
        if connection.vendor == "postgresql":
            cursor.execute("VACUUM ANALYZE")  # As its daemon would have done long since.
    while tally_savings(timezone.now()):
        pass
    with transaction.atomic():
        print(json.dumps([_log_in(run.project, f"member{number}") for number in range(logins)]))


def _log_in(project, name):
    ensure_member(project, person := ensure_user(name), Role.MEMBER)
    (client := Client()).force_login(person)
    return client.session.session_key


def _copy(run, copy, moment):
    """Under other Keys, as if every file had differed. A tenth are sign-offs, and a few flips."""
    name, times = f"run-past{copy}", {"created_at": moment, "ended_at": moment}

    def renamed(column, prefix):
        return Concat(Value(prefix), Substr(column, len(run.id) + 1), output_field=Run.id.field)

    def rekeyed(column, length):
        return Concat(Substr(column, 1, length - 8), Value(f"{copy:08x}"))

    key, work = rekeyed("key", 64), rekeyed("work", len(f"{run.project_id}:") + 64)
    original = Run.objects.filter(pk=run.pk).values().get() | times
    original |= {"lane_id": None, "request_key": ""}
    insert_many(Run, [original | {"id": name}])
    _insert_copies(
        run.requests.all(),
        id=renamed("id", name),
        run_id=Value(name),
        key=key,
        work=work,
        execution_id=renamed("id", f"exec-{copy}"),
    )
    _insert_copies(
        Execution.objects.filter(origin__run=run),
        id=renamed("origin", f"exec-{copy}"),
        origin_id=renamed("origin", name),
        work=work,
        started_at=Value(moment - timedelta(hours=1 + copy % 5)),
    )
    _insert_copies(
        Receipt.objects.filter(execution__origin__run=run).order_by("request__position"),
        run_id=Value(name),
        request_id=renamed("request", name),
        key=key,
        execution_id=renamed("request", f"exec-{copy}"),
        created_at=Value(moment),
        kind=Case(When(request__id__endswith="0", then=Value("human")), default=F("kind")),
        flip=ExpressionWrapper(Q(request=run.request_id(1 + copy % 7)), BooleanField()),
    )
    reused = sorted(Receipt.objects.order_by("-pk").values_list("pk", flat=True)[: run.eval_count])
    reusing = original | {"reused": reused, "reused_count": len(reused), "executions_started": 0}
    insert_many(Run, [reusing | {"id": f"{name}x{again}"} for again in range(REUSING_RUNS)])


def _insert_copies(rows, **changed):
    """Within the database, since a million rows would take minutes to pass through Python."""
    meta = rows.model._meta
    columns = [each.attname for each in meta.concrete_fields if each is not meta.auto_field]
    values = {f"new_{column}": changed.get(column, F(column)) for column in columns}
    select, parameters = rows.values(**values).query.sql_with_params()
    names = ", ".join(map(connection.ops.quote_name, columns))
    with connection.cursor() as cursor:
        cursor.execute(f"INSERT INTO {meta.db_table} ({names}) {select}", parameters)
