from datetime import timedelta

import pytest
from django.utils import timezone

from runs.forge.posting import SUBSCRIBER, due_statuses, post_status
from runs.lookout import look_out, stirred_watches
from tests.support.api import Api, answered
from tests.support.github import FakeGitHub


@pytest.fixture
def github(settings):
    settings.ALLOWED_TARGETS = "127.0.0.1"
    with FakeGitHub() as fake:
        yield fake


@pytest.fixture
def maintainer(team, github):
    """With statuses turned on."""
    api = Api(team.maintainer, team.project, can_sign=True)
    answered(api.call("PUT", "./github", github.settings))
    return api


@pytest.fixture
def ci(team, maintainer):
    return Api(team.member, team.project, ci=True)


@pytest.fixture
def catch_up():
    """What the leader does in passing, now or some seconds on."""

    def do(seconds=0):
        for watch in stirred_watches([SUBSCRIBER]):
            look_out(watch, [SUBSCRIBER], timezone.now() + timedelta(seconds=seconds))
        at = timezone.now() + timedelta(seconds=seconds)
        for status in due_statuses(at, 100):
            post_status(status, at)

    return do
