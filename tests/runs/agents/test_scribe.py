import asyncio
from contextlib import closing

import pytest
from django.db import OperationalError
from django.db.backends.base.base import BaseDatabaseWrapper
from django.utils import timezone

from runs.agents.conversation import Usage
from runs.agents.scribe import Scribe
from runs.models import Call


def a_call(project, model):
    whose = {"project_id": project.pk, "execution_id": None, "job": "", "attempt": 1}
    what = {"provider": "fake", "model": model, "counted_usd": 1, **Usage()._asdict()}
    return whose | what | {"created_at": timezone.now()}


@pytest.mark.parametrize("is_committed", [False, True])
def test_a_call_counts_once_if_a_commit_gets_no_answer(
    transactional_db, team, monkeypatch, is_committed
):
    commit = BaseDatabaseWrapper.commit

    def hang_up(connection):
        monkeypatch.undo()
        if is_committed:
            commit(connection)
        scribe.add_call(a_call(team.project, "later"))
        raise OperationalError("server closed the connection unexpectedly")

    with closing(Scribe()) as scribe:
        scribe.add_call(a_call(team.project, "first"))
        monkeypatch.setattr(BaseDatabaseWrapper, "commit", hang_up)
        asyncio.run(scribe.flush())

    assert sorted(Call.objects.values_list("model", flat=True)) == ["first", "later"]
