"""The socket, with the real relay. Each scenario runs on an event loop of its own."""

from contextlib import asynccontextmanager

import pytest
from asgiref.sync import async_to_sync, sync_to_async
from channels.testing import WebsocketCommunicator

from artifactize.asgi import application
from runs import consumers
from runs.listeners import Listener, audible_topics
from runs.models import Topic
from runs.projects.models import User
from tests.runs.views.pages import client_of, guide
from tests.support.servers import PATIENCE

pytestmark = pytest.mark.django_db(transaction=True)
CHANGED = {"type": "websocket.send", "text": "changed"}


@pytest.fixture(autouse=True)
def prompt_relay(monkeypatch):
    monkeypatch.setattr(consumers, "POLL_SECONDS", 0.02)
    monkeypatch.setattr(consumers, "PAUSE_SECONDS", 0)


@asynccontextmanager
async def socket_of(client, path, origin="http://localhost:8000"):
    """None if it is refused."""
    cookies = "; ".join(f"{name}={cookie.value}" for name, cookie in client.cookies.items())
    headers = {b"host": "localhost:8000", b"origin": origin, b"cookie": cookies}
    socket = WebsocketCommunicator(application, path, [(n, v.encode()) for n, v in headers.items()])
    accepted, _ = await socket.connect(PATIENCE)
    yield socket if accepted else None
    await socket.disconnect(timeout=PATIENCE)


@async_to_sync
async def is_accepted(client, path, **options):
    async with socket_of(client, path, **options) as socket:
        return socket is not None


@async_to_sync
async def heard_after(change, client, path, topics=1):
    async with socket_of(client, path) as socket:
        # Once for connecting, and once as each Topic's watch starts.
        for _ in range(1 + topics):
            assert await socket.receive_output(PATIENCE) == CHANGED
        await sync_to_async(change)()
        return await socket.receive_output(PATIENCE)


@pytest.mark.parametrize("origin", ["http://localhost:8001", "https://example.com", "null", ""])
def test_a_page_of_another_origin_may_not_listen(team, origin):
    assert not is_accepted(client_of(team.viewer), "/live", origin=origin)


@pytest.mark.parametrize("path", ["/live", "/live/projects/handbook"])
def test_a_change_is_told_without_data(team, path):
    topic = Topic.of_project(team.project.pk)
    assert heard_after(lambda: Topic.touch([topic]), client_of(team.viewer), path) == CHANGED


def test_a_request_hears_its_log(team, engine):
    request = engine.verify(team.member, team.project, guide()).requests.get()
    topic, path = Topic.of_log(request.execution_id), f"/live/requests/{request.id}"
    assert heard_after(lambda: Topic.touch([topic]), client_of(team.viewer), path, 2) == CHANGED


@pytest.mark.parametrize("ending", ["removed", "deactivated", "logged out", "new password"])
def test_someone_who_has_lost_access_stops_hearing(team, ending):
    client = client_of(team.member)
    endings = {
        "removed": team.member.memberships.all().delete,
        "deactivated": lambda: User.objects.filter(pk=team.member.pk).update(is_active=False),
        "new password": lambda: User.objects.filter(pk=team.member.pk).update(password="other"),
        "logged out": lambda: client.post("/logout"),
    }

    def change():
        endings[ending]()
        Topic.touch([Topic.of_project(team.project.pk)])

    assert heard_after(change, client, "/live/projects/handbook")["type"] == "websocket.close"


@pytest.mark.parametrize("size", [1, 6])
def test_open_pages_are_checked_together(team, django_assert_num_queries, size):
    sessions = [client_of(team.viewer).session.session_key for _ in range(size)]
    listeners = [Listener(session, name="handbook") for session in sessions]
    audible_topics(listeners)
    with django_assert_num_queries(3):
        audible = audible_topics(listeners)
    assert list(audible.values()) == [{Topic.of_project(team.project.pk)}] * size
