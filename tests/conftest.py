import gc
from types import SimpleNamespace

import pytest

from tests.support.checkouts import Checkout
from tests.support.holds import Holds
from tests.support.mailbox import mailbox  # noqa: F401
from tests.support.servers import Server

SLOW_FOLDERS = ("browser", "end_to_end")
APART = ("packaging", "real_model", "toolchains")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="count a skipped test as failed")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        is_slow = item.path.parent.name in SLOW_FOLDERS or "own_server" in item.fixturenames
        if is_slow and not any(map(item.get_closest_marker, APART)):
            item.add_marker(pytest.mark.slow)


def pytest_collection_finish():
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(scope="session")
def django_db_setup(django_db_setup):
    """Permissions go unused, and making them anew after each flush takes longer than most tests."""
    from django.contrib.contenttypes.models import ContentType
    from django.db.models.signals import post_migrate

    post_migrate.receivers.clear()
    post_migrate.sender_receivers_cache.clear()
    post_migrate.connect(lambda **_: ContentType.objects.clear_cache(), weak=False)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"No skips are allowed: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """Shared by many tests, each in a Project of its own."""
    shared = Server(tmp_path_factory.mktemp("server"))
    try:
        yield shared.start("--slots", "6")
    finally:
        shared.close()
    assert "Traceback" not in shared.output.read_text(), shared.output.read_text()


@pytest.fixture
def own_server(tmp_path):
    """Not yet started, for a test that stops, kills or configures it."""
    private = Server(tmp_path)
    yield private
    private.close()


@pytest.fixture(scope="session")
def signer(server):
    """The token of `reviewer0`, who can sign in every Project of the shared server."""
    return server.signers(1)[0]


@pytest.fixture
def checkout(server, tmp_path):
    """An empty folder whose Project has no idle grace."""
    checkout = Checkout(server, tmp_path / "checkout")
    with server.api() as api:
        api.post("projects", json={"name": checkout.project}).raise_for_status()
        limits = {"signoff_idle_grace_seconds": 0}
        api.patch(f"projects/{checkout.project}/limits", json=limits).raise_for_status()
    return checkout


@pytest.fixture
def holds():
    holding = Holds()
    yield holding
    holding.close()


@pytest.fixture
def team(db):
    """A trusted Project with no idle grace, one person in each role, and an outsider."""
    from runs.projects.actions import ensure_member, ensure_owner, ensure_user
    from runs.projects.models import Project, Role

    project = Project.objects.create(name="handbook", trusted=True, signoff_idle_grace_seconds=0)
    people = {name: ensure_user(name) for name in (*Role.labels, "colleague", "outsider")}
    for name, role in [*zip(Role.labels, Role, strict=True), ("colleague", Role.MEMBER)]:
        ensure_member(project, people[name], role)
    return SimpleNamespace(project=project, owner=ensure_owner(), **people)


@pytest.fixture
def engine(transactional_db, tmp_path):
    from tests.support.engine import Engine

    running = Engine(tmp_path / "workspaces")
    yield running
    running.close()


@pytest.fixture
def things(team, engine, provider):
    from tests.support.specimens import specimens

    return specimens(engine, provider, team.project, team.member, team.maintainer)


@pytest.fixture
def provider(db):
    """A fake that is registered as `fake`, and says GREEN until it is told otherwise."""
    from runs.actions.providers import save_provider
    from runs.models import Provider
    from tests.support.models import KEY, FakeProvider, verdict

    with FakeProvider([verdict("GREEN")]) as fake:
        save_provider(
            Provider(name="fake", protocol="openai-responses", base_url=fake.base_url()), KEY
        )
        yield fake
