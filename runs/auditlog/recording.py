"""What is done in Django admin, as entries of the audit log."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from django import forms
from django.contrib import admin
from django.db import models
from django.http import HttpRequest
from django.utils import timezone

from runs.auditlog.entries import Event, record
from runs.auditlog.models import Entry
from runs.projects.access import Actor
from runs.projects.models import Membership, Project, User

M = TypeVar("M", bound=models.Model)

_OF_MEMBERS = {
    Event.ADMIN_ADDED: Event.MEMBER_ADDED,
    Event.ADMIN_CHANGED: Event.MEMBER_CHANGED,
    Event.ADMIN_DELETED: Event.MEMBER_REMOVED,
}


class Recorded(admin.ModelAdmin[Any]):
    """Django calls both methods in the transaction of the change."""

    def construct_change_message(
        self, request: HttpRequest, form: Any, formsets: Any, add: bool = False
    ) -> Any:
        actor = actor_of(request)
        if not hasattr(form, "instance"):  # Only the password's form has none.
            record(Event.PASSWORD_SET, actor, None, form.user)
        elif add or form.has_changed():
            _record_form(actor, form, added=add)
        for formset in formsets or ():
            for row in formset.forms:
                if row.instance in formset.deleted_objects:
                    _record(Event.ADMIN_DELETED, actor, row.instance)
                elif row.has_changed() and row.instance.pk:
                    _record_form(actor, row, added=row.instance in formset.new_objects)
        return super().construct_change_message(request, form, formsets, add)

    def log_deletions(self, request: HttpRequest, queryset: Any) -> Any:
        for each in queryset:
            _record(Event.ADMIN_DELETED, actor_of(request), each)
        return super().log_deletions(request, queryset)


def actor_of(request: HttpRequest) -> Actor:
    assert isinstance(request.user, User)
    return Actor(request.user)


def act_and_record(actor: Actor, target: M, act: Callable[[Actor, M], None], deed: str) -> None:
    """Most named actions record themselves. Those that do not, such as cancelling, are here."""
    began = timezone.now()
    act(actor, target)
    if not Entry.objects.filter(user=actor.user, at__gte=began).exists():
        _record(Event.ADMIN_ACTED, actor, target, action=deed)


def _record_form(actor: Actor, form: forms.ModelForm[Any], *, added: bool) -> None:
    event = Event.ADMIN_ADDED if added else Event.ADMIN_CHANGED
    _record(event, actor, form.instance, **dict(_changed_fields(form, added=added)))


def _changed_fields(form: forms.ModelForm[Any], *, added: bool) -> Iterator[tuple[str, object]]:
    for name in form.changed_data:
        field, new = form.fields[name], form.cleaned_data.get(name)
        if isinstance(field.widget, forms.PasswordInput):
            yield name, "set"
        elif added:
            yield name, _shown(field, new)
        else:
            yield name, {"from": _shown(field, form[name].initial), "to": _shown(field, new)}


def _shown(field: forms.Field, value: object) -> object:
    if isinstance(field, forms.ModelChoiceField) and isinstance(value, int):
        return field.to_python(value)
    if isinstance(field, forms.TypedChoiceField):
        return dict(field.choices).get(value, value)  # type: ignore[arg-type]
    return value


def _record(event: Event, actor: Actor, target: models.Model, /, **details: object) -> None:
    if isinstance(target, Membership):  # Whoever reviews access looks under that topic.
        role = details.get("role", target.get_role_display())
        record(_OF_MEMBERS[event], actor, target.project, target.user, role=role)
        return
    project = target if isinstance(target, Project) else getattr(target, "project", None)
    is_automatic = target._meta.auto_created  # A row that joins two others has no name.
    ends = (getattr(target, field.name) for field in target._meta.fields if field.is_relation)
    name = " and ".join(map(str, ends)) if is_automatic else target
    record(event, actor, project, f"the {target._meta.verbose_name} {name}", **details)
