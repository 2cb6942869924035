from django.contrib import admin
from django.db import connection
from django.http import HttpRequest, HttpResponse
from django.urls import include, path, re_path

from artifactize.api import api, unknown_route


def healthz(request: HttpRequest) -> HttpResponse:
    connection.ensure_connection()
    return HttpResponse("ok\n", content_type="text/plain")


urlpatterns = [
    path("api/v1/", api.urls),
    re_path(r"^api/", unknown_route),
    path("healthz", healthz),
    path("admin/", admin.site.urls),
    path("", include("reviews.urls")),
    path("", include("runs.urls")),
]
