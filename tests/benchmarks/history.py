"""Gives a Project a long past, by copying one real Run. `pages.py` runs it in `manage shell`."""

import json
from datetime import timedelta

from django.db import connection, transaction
from django.test import Client
from django.utils import timezone

from runs.actions.savings import tally_savings
from runs.database import insert_many
from runs.models import Execution, Receipt, Request, Run, Saving
from runs.projects.actions import ensure_member, ensure_user
from runs.projects.models import Role
from runs.trees.tree import digest_of

DAYS = 28
REUSING_RUNS = 10
"""After each Run that executed everything."""
PEOPLE = 50


def lengthen(run_id, receipts, logins):
    """Prints the keys of `logins` sessions, of members of the Project."""
    run = Run.objects.get(pk=run_id)
    copies = -(-receipts // run.receipts.count()) - 1
    for copy in range(copies):
        # Requests and Executions name each other, which SQLite checks in quadratic time.
        with connection.constraint_checks_disabled(), transaction.atomic():
            _copy(run, copy, run.created_at - timedelta(days=DAYS) * (1 - copy / copies))
    ended = run.project.runs.exclude(ended_at=None)
    while Saving.objects.filter(project=run.project).count() < ended.count():
        tally_savings(timezone.now())
    people = [ensure_user(f"member{number}") for number in range(PEOPLE)]
    for person in people:
        ensure_member(run.project, person, Role.MEMBER)
    sessions = []
    for number in range(logins):
        (client := Client()).force_login(people[number % PEOPLE])
        sessions.append(client.session.session_key)
    print(json.dumps(sessions))


def _copy(run, copy, moment):
    """Under other Keys, as if every file had differed. A tenth are sign-offs, and a few flips."""
    name, times = f"run-past{copy}", {"created_at": moment, "ended_at": moment}

    def key(row):
        return digest_of(f"{copy} {row['key']}".encode())

    def request(original):
        return original.replace(run.id, name)

    def execution(original):
        return f"exec-{copy}-{original.rpartition('-')[2]}"

    original = Run.objects.filter(pk=run.pk).values().get() | times | {"lane_id": None}
    insert_many(Run, [original | {"id": name}])
    requests = [
        row
        | {"id": request(row["id"]), "run_id": name, "key": key(row)}
        | {"execution_id": execution(row["id"])}
        for row in run.requests.values()
    ]
    insert_many(Request, requests)
    executions = [
        row
        | {"id": execution(row["origin_id"]), "origin_id": request(row["origin_id"])}
        | {"started_at": moment - timedelta(hours=1 + copy % 5)}
        for row in Execution.objects.filter(origin__run=run).values()
    ]
    insert_many(Execution, executions)
    rows = [
        {column: value for column, value in row.items() if column != "id"}
        | {"run_id": name, "request_id": request(row["request_id"]), "key": key(row)}
        | {"execution_id": execution(row["request_id"]), "created_at": moment}
        | {"kind": "human" if at % 10 == 0 else row["kind"], "flip": at == 1 + copy % 7}
        for at, row in enumerate(run.receipts.values())
    ]
    insert_many(Receipt, rows)
    copied = Receipt.objects.filter(pk__gt=Receipt.objects.latest("pk").pk - len(rows))
    reused = list(copied.order_by("request__position").values_list("pk", flat=True))
    reusing = original | {"reused": reused, "reused_count": len(reused), "executions_started": 0}
    insert_many(Run, [reusing | {"id": f"{name}x{again}"} for again in range(REUSING_RUNS)])
