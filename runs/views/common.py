"""What every view shares: who is asking, and long lists."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, Concatenate, TypeVar

from django.contrib.auth.decorators import login_required
from django.core.paginator import Page
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponseBase
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_http_methods, require_POST, require_safe
from django.views.decorators.vary import vary_on_headers

from runs.paging import ShortsightedPaginator
from runs.projects.access import Actor
from runs.projects.models import User

T = TypeVar("T")
View = Callable[..., HttpResponseBase]
ActorView = Callable[Concatenate[HttpRequest, Actor, ...], HttpResponseBase]

PAGE_SIZE = 50


def page(view: ActorView) -> View:
    return require_safe(_personal(view))


def form_page(view: ActorView) -> View:
    """A page whose form posts to its own address."""
    return require_http_methods(["GET", "HEAD", "POST"])(_personal(view))


def action(view: ActorView) -> View:
    # There is no page at an action's address to come back to after logging in.
    return require_POST(login_required(_with_actor(view), redirect_field_name=None))


def paginate(
    request: HttpRequest, items: Sequence[T] | QuerySet[Any, T], parameter: str = "page"
) -> Page[T]:
    asked = request.GET.get(parameter)
    return ShortsightedPaginator[T](items, PAGE_SIZE, asked).get_page(asked)


def _personal(view: ActorView) -> View:
    # A live update leaves out what never changes, so Back must not show one as the page.
    varied = vary_on_headers("HX-Request")(login_required(_with_actor(view)))
    return cache_control(private=True, no_cache=True)(varied)


def _with_actor(view: ActorView) -> View:
    @wraps(view)
    def with_actor(request: HttpRequest, /, **parameters: object) -> HttpResponseBase:
        assert isinstance(request.user, User)
        return view(request, Actor(request.user), **parameters)

    return with_actor
