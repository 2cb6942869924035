"""What the admin's pages share: read-only records, and buttons that call the named actions."""

import json
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, TypeVar

from django.contrib import admin, messages
from django.contrib.admin.utils import model_ngettext
from django.contrib.admin.views.main import PAGE_VAR
from django.db import models
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.utils.html import format_html

from runs.auditlog.recording import act_and_record, actor_of
from runs.database import JsonField
from runs.errors import Refusal
from runs.paging import ShortsightedPaginator
from runs.projects.access import Actor

M = TypeVar("M", bound=models.Model)

MOST_CHARACTERS = 20_000
_TEXTS = (JsonField, models.TextField)


class ActionAdmin(admin.ModelAdmin[M]):
    """An object's own page has a button for each action of its list."""

    change_form_template = "admin/with_actions.html"
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER

    def has_delete_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return False

    def offers_actions(self, obj: M) -> bool:
        return True

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        if (obj := context["original"]) and self.offers_actions(obj):
            context["buttons"] = self.get_action_choices(request, default_choices=[])
        return super().render_change_form(request, context, *args, **kwargs)

    def act_on_each(
        self, request: HttpRequest, chosen: Iterable[M], act: Callable[[Actor, M], None], deed: str
    ) -> None:
        """One that is refused does not stop the rest. `deed` is a verb in the past tense."""
        done = 0
        for each in chosen:
            try:
                act_and_record(actor_of(request), each, act, deed)
            except Refusal as refusal:
                self.message_user(request, f"{each}: {refusal.detail}", messages.ERROR)
            else:
                self.log_change(request, each, f"{deed} this {self.opts.verbose_name}.")
                done += 1
        level = messages.SUCCESS if done else messages.WARNING
        self.message_user(request, f"{deed} {done} {model_ngettext(self.opts, done)}.", level)

    def page(self, request: HttpRequest, template: str, **context: object) -> TemplateResponse:
        shared = {**self.admin_site.each_context(request), "opts": self.opts}
        return TemplateResponse(request, template, shared | context)


class RecordAdmin(ActionAdmin[M]):
    """Read-only. A list loads no long column that it does not show, and no page a file's bytes."""

    ordering = ["-pk"]
    sortable_by = ()

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return False

    def get_paginator(
        self, request: HttpRequest, queryset: Any, per_page: int, *_: Any, **__: Any
    ) -> ShortsightedPaginator[M]:
        return ShortsightedPaginator(queryset, per_page, request.GET.get(PAGE_VAR))

    def get_queryset(self, request: HttpRequest) -> models.QuerySet[M]:
        unbounded = (*_TEXTS, models.BinaryField)
        heavy = {field.name for field in self.opts.fields if isinstance(field, unbounded)}
        return super().get_queryset(request).defer(*heavy.difference(self.list_display))

    def get_fields(self, request: HttpRequest, obj: M | None = None) -> list[Any]:
        return [*self._columns, *self.readonly_fields]

    @cached_property
    def _columns(self) -> list[str | Callable[[M], str]]:
        return [
            _preformatted(field) if isinstance(field, _TEXTS) else field.name
            for field in self.opts.fields
            if not isinstance(field, models.BinaryField)
        ]


def _preformatted(field: "models.Field[Any, Any]") -> Callable[[models.Model], str]:
    @admin.display(description=field.verbose_name)
    def show(record: models.Model) -> str:
        text = getattr(record, field.name)
        if text in (None, ""):
            return "-"
        if isinstance(field, JsonField):
            text = json.dumps(text, indent=2)
        if (cut := len(text) - MOST_CHARACTERS) > 0:
            text = f"{text[:MOST_CHARACTERS]}\n… and {cut:,} more characters"
        return format_html('<pre class="record">{}</pre>', text)

    show.__name__ = field.name  # By which the admin finds the field's help text.
    return show
