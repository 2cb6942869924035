"""axe-core, on every page that the site has, in both colour schemes."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from django.contrib.auth.tokens import default_token_generator
from django.urls import get_resolver, reverse
from django.utils.http import urlsafe_base64_encode

from runs.accounts.members import invite
from runs.iterations.sharing import share_iteration
from runs.models import Request
from runs.projects.access import Actor
from runs.projects.models import Role
from tests.runs.views.pages import client_of
from tests.support.routes import private_routes
from tests.support.specimens import page_address

pytestmark = pytest.mark.browser
FIND = """async (options) => {
  const { violations } = await axe.run({ resultTypes: ["violations"], ...options });
  return violations
    .filter(({ impact }) => ["serious", "critical"].includes(impact))
    .map(({ id, nodes }) => `${id}: ${nodes[0].html.slice(0, 200)}`);
}"""
CRAMPED = """() => [...document.querySelectorAll(".rows:not(.compact) > li > .body")]
  .filter((each) => each.checkVisibility() && each.offsetWidth < 150)
  .map((each) => `cramped on a phone: ${each.innerText}`)"""


@pytest.fixture(scope="module", autouse=True)
def database_beside_playwright():
    """Playwright's event loop runs no code of ours, so Django's guard has nothing to protect."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
        yield


def public_addresses(team, things):
    name = urlsafe_base64_encode(str(team.viewer.pk).encode())
    shared = share_iteration(Actor(team.member), things.iteration).url
    links = [invite(Actor(team.maintainer), team.project, Role.MEMBER).url, shared]
    return [
        *("/login", "/login/spent", "/password/forgotten", "/nowhere", "/invitations/spent"),
        reverse("reset-password", args=[name, default_token_generator.make_token(team.viewer)]),
        *("/" + link.split("/", 3)[3] for link in [*links, f"{shared}/cells/0"]),
    ]


def violations_at(page, addresses):
    for address in addresses:
        page.emulate_media(color_scheme="light")
        assert page.goto(address).status in (200, 404, 410), address
        found = page.evaluate(FIND, {})
        page.emulate_media(color_scheme="dark")
        found += page.evaluate(FIND, {"runOnly": ["color-contrast", "link-in-text-block"]})
        page.set_viewport_size({"width": 390, "height": 720})
        found += page.evaluate(CRAMPED)
        page.set_viewport_size({"width": 1280, "height": 720})
        yield from (f"{address} {each}" for each in found)


def is_a_page(answer):
    assert answer.status in (200, 404, 405), answer.url
    is_html = answer.headers["content-type"].startswith("text/html")
    return answer.ok and is_html and "content-disposition" not in answer.headers


def test_no_page_has_a_serious_violation(team, things, live_server, new_page, settings):
    settings.MAIL_IS_ON = True
    page = new_page(base_url=live_server.url)
    page.add_init_script(Axe().axe_script)
    found = [*violations_at(page, public_addresses(team, things))]

    session = client_of(team.maintainer).cookies[settings.SESSION_COOKIE_NAME]
    page.context.add_cookies(
        [{"name": session.key, "value": session.value, "url": live_server.url}]
    )
    private = {page_address(things, route) for route in private_routes(get_resolver())}
    private.add("/queue?show=done")
    private |= {each.get_absolute_url() for each in Request.objects.all()}
    pages = [each for each in sorted(private) if is_a_page(page.request.get(each))]
    found += violations_at(page, pages)

    assert len(pages) > 25
    assert not found, "\n".join(found)
