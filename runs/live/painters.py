"""Pages that are drawn once for all who have them open, instead of once for each."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Concatenate, TypeVar
from urllib.parse import unquote

from django.http import HttpRequest, QueryDict
from django.template.loader import render_to_string
from django.urls import Resolver404, resolve

from runs.live.listeners import Listener, Onlooker

Painter = Callable[Concatenate[HttpRequest, Sequence[Onlooker], ...], list[list[str]]]
"""Takes its page's parameters. Returns the parts that it draws, each with a text per onlooker."""
P = TypeVar("P", bound=Painter)

EVERY_PAGE = ""
_painters: dict[str, tuple[Painter, Callable[[QueryDict], bool]]] = {}


def paints(page: str, *, unless: Callable[[QueryDict], bool] = lambda _: False) -> Callable[[P], P]:
    """`page` is the name of an address. Under a query that `unless` accepts, it fetches itself."""

    def register(painter: P) -> P:
        _painters[page] = painter, unless
        return painter

    return register


@dataclass(frozen=True)
class Scene:
    """An address that has a painter."""

    page: str
    parameters: tuple[tuple[str, str], ...]
    query: str

    def paint(self, onlookers: Sequence[Onlooker]) -> list[tuple[str, ...]]:
        """For each onlooker, the parts of the page."""
        request = HttpRequest()  # Nobody's, so that nothing personal can slip into a shared part.
        request.GET = QueryDict(self.query)
        parts = _painters[self.page][0](request, onlookers, **dict(self.parameters))
        parts += _painters[EVERY_PAGE][0](request, onlookers, self.page)
        return list(zip(*parts, strict=True))


def scene_at(address: str, listener: Listener) -> Scene | None:
    """Only one about the very thing to which the listener has been admitted."""
    path, _, query = address.partition("?")
    with suppress(Resolver404):
        match = resolve(unquote(path))
        if match.url_name and match.url_name in _painters and match.kwargs == listener.subject:
            _, unless = _painters[match.url_name]
            if not unless(QueryDict(query)):
                return Scene(match.url_name, tuple(match.kwargs.items()), query)
    return None


def draw(request: HttpRequest, template: str, context: Mapping[str, object]) -> str:
    """Each page puts its own CSRF token into the forms that it is sent."""
    painted = {"csrf_token": "-", "frame": "painted.html"}
    return render_to_string(template, {**context, **painted}, request)


class Viewpoints:
    """Sorts onlookers by `viewpoint`, which has to tell apart any two whose part could differ."""

    def __init__(
        self, onlookers: Sequence[Onlooker], viewpoint: Callable[[Onlooker], Hashable]
    ) -> None:
        self._viewpoints = list(map(viewpoint, onlookers))
        self._samples = dict(zip(self._viewpoints, onlookers, strict=True))
        self.samples = list(self._samples.values())

    def spread(self, texts: Iterable[str]) -> list[str]:
        """From a text for each of the samples, one for each onlooker."""
        drawn = dict(zip(self._samples, texts, strict=True))
        return [drawn[each] for each in self._viewpoints]
