from django.contrib import admin
from django.templatetags.static import static
from django.urls import include, path, re_path
from django.views.generic import RedirectView

from artifactize.api import api, unknown_route
from artifactize.schemas.views import schema

urlpatterns = [
    path("api/v1/", unknown_route),  # Ninja would answer its own root with a page.
    path("api/v1/", api.urls),
    re_path(r"^api/", unknown_route),
    path("schemas/<slug:name>.json", schema, name="schema"),
    path("favicon.ico", RedirectView.as_view(url=static("favicon.svg"))),
    path("admin/", admin.site.urls),
    path("", include("reviews.urls")),
    path("", include("runs.urls")),
    path("", include("runs.accounts.urls")),
    path("", include("runs.convergence.urls")),
    path("", include("runs.iterations.urls")),
    path("", include("runs.webhooks.urls")),
    path("", include("runs.forge.urls")),
    path("", include("runs.auditlog.urls")),
]
