"""The socket, with the real relay. Each scenario runs on an event loop of its own."""

import random
import re
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from urllib.parse import quote

import pytest
from asgiref.sync import async_to_sync, sync_to_async
from channels.testing import WebsocketCommunicator
from django.db import InterfaceError

from artifactize.asgi import application
from runs.live import audiences
from runs.live.listeners import Listener, hearings
from runs.live.patches import patch
from runs.models import Topic
from runs.projects.actions import ensure_project
from runs.projects.models import Project, Role, User
from runs.relay import relay
from tests.runs.views.pages import client_of, guide
from tests.support.patches import Held, patched
from tests.support.servers import PATIENCE
from tests.support.signers import Signer
from tests.support.signers import guide as signed_guide

pytestmark = pytest.mark.django_db(transaction=True)
CHANGED = {"type": "websocket.send", "text": "changed"}


@pytest.fixture(autouse=True)
def prompt_relay(monkeypatch):
    monkeypatch.setattr(audiences, "PAUSE_SECONDS", 0)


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
async def heard_after(change, client, path):
    async with socket_of(client, path) as socket:
        await socket.receive_from(PATIENCE)
        await socket.send_to("fetched")
        await sync_to_async(change)()
        return await socket.receive_output(PATIENCE)


@pytest.mark.parametrize("origin", ["http://localhost:8001", "https://example.com", "null", ""])
def test_a_page_of_another_origin_may_not_listen(team, origin):
    assert not is_accepted(client_of(team.viewer), "/live", origin=origin)


@pytest.mark.parametrize("path", ["/live", "/live/projects/handbook"])
def test_a_page_without_a_painter_is_told_to_fetch_itself(team, path):
    topic = Topic.of_project(team.project.pk)
    assert heard_after(lambda: Topic.touch([topic]), client_of(team.viewer), path) == CHANGED


def test_a_request_hears_its_log(team, engine):
    request = engine.verify(team.member, team.project, guide()).requests.get()
    topic, path = Topic.of_log(request.execution_id), f"/live/requests/{request.id}"
    assert heard_after(lambda: Topic.touch([topic]), client_of(team.viewer), path) == CHANGED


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


def test_a_page_is_dismissed_while_the_database_is_out_of_reach(team, monkeypatch):
    def fail(_):
        monkeypatch.delattr(relay, "_poll")
        raise InterfaceError("the connection is closed")

    def cut_off():
        monkeypatch.setattr("runs.relay.RETRY_SECONDS", 0)
        monkeypatch.setattr(relay, "_poll", fail)
        Topic.touch(["another"])  # So that it looks at once.

    client, path = client_of(team.viewer), "/live/projects/handbook"
    touch = partial(Topic.touch, [Topic.of_project(team.project.pk)])
    assert heard_after(cut_off, client, path)["type"] == "websocket.close"
    assert heard_after(touch, client, path) == CHANGED


@pytest.mark.parametrize("size", [1, 6])
def test_open_pages_are_checked_together(team, django_assert_num_queries, size):
    sessions = [client_of(team.viewer).session.session_key for _ in range(size)]
    listeners = [Listener(session, name="handbook") for session in sessions]
    hearings(listeners)
    with django_assert_num_queries(5):
        heard = hearings(listeners)
    assert [set(each.revisions) for each in heard.values()] == [
        {Topic.of_project(team.project.pk)}
    ] * size


def test_a_patch_makes_the_new_text_and_is_small():
    chance = random.Random(3)
    for _ in range(500):
        old, new = ("\n".join(chance.choices(["", *"abcd"], k=chance.randrange(9))) for _ in "12")
        assert "\n".join(patched(old.split("\n"), patch(old, new))) == new
    long = "\n".join(map(str, range(1000)))
    assert patch(long, long.replace("\n500\n", "\nx\n")) == [[0, 500], "x", [501, 1000]]


def gist(page):
    """Without what differs between two drawings of it."""
    return re.sub(r'<time.*?</time>|<input type="hidden" name="csrf[^>]*>|\s', "", page)


def elements_of(held):
    return re.split(r"(?=<[^>]*hx-swap-oob)", gist(held.text))


@async_to_sync
async def held_after(change, pages):
    """What each of these open pages holds, once that is what it would fetch."""
    held = [Held() for _ in pages]
    async with AsyncExitStack() as stack:
        sockets = [
            await stack.enter_async_context(socket_of(client, f"{path}?page={quote(address)}"))
            for client, path, address in pages
        ]
        for socket, page in zip(sockets, held, strict=True):
            page.apply(await socket.receive_from(PATIENCE))
        await sync_to_async(change)()
        for socket, page, (client, _, address) in zip(sockets, held, pages, strict=True):
            wanted = gist((await sync_to_async(client.get)(address)).text)
            while not all(each in wanted for each in elements_of(page)):
                page.apply(await socket.receive_from(PATIENCE))
    return held


def test_each_person_is_sent_the_page_that_they_would_fetch(team, engine):
    """However their Projects, roles, groups, claims and answers differ."""
    Project.objects.update(forbid_self_approval=True)
    names = "author", "claimant", "approver", "named", "grouped", "plain"
    author, claimant, approver, _, grouped, _ = people = [Signer(team.project, n) for n in names]
    grouped.user.groups.create(name="editors")
    people += [
        Signer(team.project, "boss", Role.MAINTAINER),
        Signer(team.project, "v", Role.VIEWER),
    ]
    people.append(stranger := Signer(ensure_project("secret"), "stranger"))
    stranger.ask(engine, signed_guide(name="hidden"))
    files = signed_guide(name="pair", approvals=2) | signed_guide(name="free")
    files |= signed_guide(name="chosen", reviewers=["named", "@editors", "@maintainers"])
    asked = author.ask(engine, files)
    run = asked["free/tone"].rpartition("-")[0]
    clients = [client_of(each.user) for each in people]
    pages = [(each, "/live", "/queue") for each in clients]
    pages += [(each, f"/live/runs/{run}", f"/runs/{run}?q=e") for each in clients[:-1]]

    def change():
        approver.answer(asked["pair/tone"], comment="Blind words.")
        claimant.do("claim", asked["free/tone"])
        engine.settle()

    held = held_after(change, pages)
    *members, outsider = (each.text for each in held[: len(people)])
    assert ["claimed by you" in each for each in members] == [e is claimant for e in people[:-1]]
    assert "hidden" in outsider
    assert not re.search("handbook|claimed", outsider)
    assert not any(re.search("hidden/|secret|Blind words", each) for each in members)
    assert all("Claimed by claimant" in each.text for each in held[len(people) :])


@pytest.mark.parametrize("tab", ["", "/runs", "/runs?status=GREEN", "/receipts"])
def test_a_tab_of_a_project_is_sent_a_new_run(team, engine, tab):
    path, address = "/live/projects/handbook", f"/projects/handbook{tab}"
    pages = [(client_of(each), path, address) for each in (team.viewer, team.member)]
    held = held_after(lambda: engine.verify(team.member, team.project, guide()), pages)
    assert all(team.project.runs.get().id in each.text for each in held)


def test_each_list_of_projects_is_sent_its_own(team, engine):
    stranger = Signer(ensure_project("secret"), "stranger")
    admin = User.objects.create(username="root", is_superuser=True)
    people = team.member, stranger.user, admin, User.objects.create(username="newcomer")

    def change():
        engine.verify(team.member, team.project, guide())
        stranger.ask(engine, signed_guide())

    held = held_after(change, [(client_of(each), "/live", "/") for each in people])
    names = [re.findall(r'class="name"[^>]*>(\w+)', each.text) for each in held]
    assert names == [["handbook"], ["secret"], ["handbook", "secret"], []]
    assert [each.text.count("Last Run") for each in held] == [1, 1, 2, 0]


def test_a_page_is_not_sent_the_project_that_has_taken_its_name(team, caplog):
    def change():
        Project.objects.filter(pk=team.project.pk).update(name="manual")
        ensure_project("handbook")
        Topic.touch([Topic.of_project(team.project.pk)])

    path = "/live/projects/handbook?page=/projects/handbook"
    assert heard_after(change, client_of(team.viewer), path)["type"] == "websocket.close"
    assert not caplog.records


def test_a_socket_is_not_sent_a_page_about_something_else(team, engine):
    run = engine.verify(team.member, team.project, guide())
    stranger = client_of(Signer(secret := ensure_project("secret"), "stranger").user)
    for path in ("/live", "/live/projects/secret"):
        heard = heard_after(
            lambda: Topic.touch([Topic.of_project(secret.pk)]), stranger, f"{path}?page=/runs/{run}"
        )
        assert heard == CHANGED
