"""The admin site. It shows every Project, so only superusers enter, whatever else a user holds."""

from typing import Any

from django.contrib import admin
from django.contrib.admin import apps
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.decorators import method_decorator
from django.views.decorators.cache import never_cache

from runs.errors import Forbidden


class AdminConfig(apps.AdminConfig):
    default_site = "artifactize.admin.AdminSite"


class AdminSite(admin.AdminSite):
    site_header = site_title = "artifactize admin"
    index_title = "Accounts, Projects and records"

    def register(self, model_or_iterable: Any, admin_class: Any = None, **options: Any) -> None:
        """So that no page of the admin can be left out of the audit log."""
        from runs.auditlog.recording import Recorded

        given = admin_class or admin.ModelAdmin
        recorded = type(given.__name__, (Recorded, given), {"__module__": given.__module__})
        super().register(model_or_iterable, recorded, **options)

    def has_permission(self, request: HttpRequest) -> bool:
        return request.user.is_active and request.user.is_superuser

    @method_decorator(never_cache)
    def login(
        self, request: HttpRequest, extra_context: dict[str, Any] | None = None
    ) -> HttpResponse:
        """The portal has one login page, and this leads to it."""
        if self.has_permission(request):
            return redirect("admin:index")
        if request.user.is_authenticated:
            raise Forbidden("Only an admin may enter the admin site.")
        wanted = request.GET.get("next") or reverse("admin:index")
        return redirect(reverse("login", query={"next": wanted}))
